"""The known mistakes of a PPO. Each spelling is the reference with some of its text replaced."""

from grader.authoring import AgentTask

task = AgentTask(forbid=["stable_baselines3"])

# The lines of the reference that several mistakes change.
DRAW = "torch.normal(mean_of(torch.as_tensor(state)), log_std.exp())"
MEAN = "mean_of(torch.as_tensor(state))"
STORED = "(state, action, np.float32(reward), next_state, terminated, truncated)"
ADVANCE = "            state = next_state\n"
ENDED = "if terminated or truncated:"
RESET = "state, _ = env.reset()"
ROLLOUTS = "    for _ in range(settings.steps // settings.rollout):\n"
NEW_ROLLOUT = "        rollout: list[tuple[Any, ...]] = []\n"
NETWORKS = "perceptron(action_size), perceptron(1)"
LOG_STD = "nn.Parameter(torch.zeros(action_size))"
PARAMETERS = "[*mean_of.parameters(), log_std, *critic.parameters()]"
OPTIMISER = "optimiser = torch.optim.Adam(parameters, lr=settings.learning_rate)"
FUTURE = "gamma * next_values * ~terminated - values"
CONTINUES = "continues = ~(terminated | truncated)"
BACKWARDS = "reversed(range(len(rewards))):\n        later = errors"
CARRY = "gamma * lam * later"
ADVANTAGES = "        advantages = gae_advantages("
RATES = "settings.gamma, settings.lam"
TARGETS = "targets = advantages + values"
NORMALISED = "advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)"
PASSES = "for _ in range(settings.epochs):"
MINIBATCHES = "torch.randperm(len(rollout)).split(settings.batch_size)"
OLD = "old_log_probs[rows]"
OWN_ADVANTAGES = "advantages[rows]"
MINIMUM = "torch.minimum(plain, held)"
CLAMP = "clamp(1 - clip, 1 + clip)"
SUM = "log_densities.sum(dim=1)"
CRITIC_LOSS = "critic(states[rows]).squeeze(1), targets[rows]"
POLICY = "return mean_of(observations), log_std.exp()"


def before_advantages(line: str) -> dict[str, str]:
    return {ADVANTAGES: f"        {line}\n{ADVANTAGES}"}


def ending_in(actor: str = "nn.Identity()", critic: str = "nn.Identity()") -> dict[str, str]:
    return {NETWORKS: f"nn.Sequential(perceptron(action_size), {actor}), nn.Sequential(perceptron(1), {critic})"}


# The loop and the optimiser.

task.spell("no_reset_after_truncation", {ENDED: "if terminated:"})
task.spell("past_the_budget", {"settings.steps // settings.rollout": "settings.steps"})
task.spell("resets_mid_episode", {NEW_ROLLOUT: f"{NEW_ROLLOUT}        {RESET}\n"})
task.spell("same_seed_every_episode", {RESET: "state, _ = env.reset(seed=settings.seed)"})
task.spell("gradients_not_cleared", {"optimiser.zero_grad()": "pass"})
task.spell("never_updates", {"optimiser.step()": "pass"})
task.spell("optimiser_rebuilt", {NEW_ROLLOUT: f"{NEW_ROLLOUT}        {OPTIMISER}\n"})
task.spell("returns_none", {"    return actor, critic\n": ""})
task.spell("wrong_type", {POLICY: "return mean_of(observations)"})
task.wrong(
    "too_few_updates",
    "You make fewer updates than the settings ask for. Does every rollout get all `epochs` passes?",
    {PASSES: "for _ in range(1):"},
    {PASSES: "for _ in range(10):"},
)
task.wrong(
    "last_rollout_unused",
    "You do not learn from the last rollout. Does the update come before your loop ends?",
    {ROLLOUTS: "    for left in reversed(range(settings.steps // settings.rollout)):\n"}
    | {PASSES: "for _ in range(settings.epochs if left else 0):"},
)
task.wrong(
    "learning_rate_ignored",
    "Your actor does not learn at `settings.learning_rate`. Which rate does its optimiser get?",
    {"lr=settings.learning_rate": "lr=3e-4"},
)

# Acting.

task.wrong(
    "log_std_returned",
    "Your actor returns the logarithm of its standard deviation. Is an `exp` missing?",
    {POLICY: "return mean_of(observations), log_std"},
)
task.wrong(
    "std_starts_wrong",
    "Your standard deviation does not start between 0.4 and 1.2. What does its logarithm start at?",
    {LOG_STD: "nn.Parameter(torch.ones(action_size))"},
    {LOG_STD: "nn.Parameter(torch.full([action_size], -3.0))"},
)
task.wrong(
    "actions_not_drawn",
    "You take the same action every time, so there are no better and worse ones to learn from. Where is it drawn?",
    {DRAW: MEAN},
)
task.wrong(
    "actions_held_within_1",
    "Your actions never leave -1 to 1, though the Box is wider. Do you squash them, or clip them to fixed bounds?",
    {DRAW: f"{DRAW}.tanh()"},
    {"env.step(action)": "env.step(action.clip(-1, 1))"},
)
task.wrong(
    "actions_from_another_distribution",
    "Your actions do not follow the Gaussian that your actor returns. Is each one the mean plus the standard "
    "deviation, not the variance, times normal noise?",
    {DRAW: f"({MEAN} + log_std.exp() * torch.rand(action_size))"},
    {DRAW: f"torch.normal({MEAN}, (2 * log_std).exp())"},
)
task.wrong(
    "one_draw_for_all_parts",
    "All the parts of your action get the same noise. Does each have a draw of its own?",
    {DRAW: f"({MEAN} + log_std.exp() * torch.randn(1))"},
)

# The clipped objective.

task.wrong(
    "objective_minimised",
    "Your updates make the better actions less likely. Check the signs of the loss and of the advantage, and which "
    "way up the ratio is.",
    {"critic_loss - objective": "critic_loss + objective"},
    {"(log_probs - old_log_probs.detach())": "(old_log_probs.detach() - log_probs)"},
    {OWN_ADVANTAGES: f"-{OWN_ADVANTAGES}"},
)
task.wrong(
    "update_not_limited",
    "The clip does not stop your policy from moving on. Do the old log-probabilities stay fixed through all the "
    "passes, and do you take the smaller of the plain term and the one clipped at both ends?",
    {MINIMUM: "plain"},
    {MINIMUM: "torch.maximum(plain, held)"},
    {OLD: "log_probs"},
    {CLAMP: "clamp(max=1 + clip)"},
    {CLAMP: "clamp(min=1 - clip)"},
)
task.wrong(
    "minimum_missing",
    "Your policy overshoots the clip and is never pulled back. Do you take the smaller of the clipped term and the "
    "plain one?",
    {MINIMUM: "held"},
)
task.wrong(
    "clip_ignored",
    "Your policy is held, but by a wider clip than `settings.clip`. Where does your clip come from?",
    {"settings.clip)": "0.2)"},
)
task.wrong(
    "parts_not_summed",
    "The more parts an action has, the further your policy moves. Is the ratio that of the whole action, whose "
    "log-density is the sum over its parts?",
    {SUM: "log_densities.mean(dim=1)"},
    {SUM: "log_densities", OWN_ADVANTAGES: "advantages[rows, None]"},
)
task.wrong(
    "learns_from_clipped_actions",
    "Your update goes wrong when actions fall outside the Box. Do you store each action as it was drawn, or clipped?",
    {STORED: STORED.replace("action", "action.clip(env.action_space.low, env.action_space.high)")},
)

# The ends of episodes and of rollouts.

task.wrong(
    "termination_ignored",
    "You add the next state's value even when the step terminated the episode. What follows a terminal step?",
    {FUTURE: "gamma * next_values - values"},
)
task.wrong(
    "termination_inverted",
    "You add the next state's value only where the episode terminated. Is your mask the right way round?",
    {FUTURE: "gamma * next_values * terminated - values"},
)
task.wrong(
    "truncation_as_termination",
    "Your critic's target treats a truncated episode as if it had no future. The clock ran out, but is the next "
    "state worthless?",
    {FUTURE: "gamma * next_values * ~(terminated | truncated) - values"},
    {TARGETS: "targets = returns_to_go(rewards, terminals, timeouts, settings.gamma)"},
)
task.wrong(
    "flags_swapped",
    "You drop the future after a truncated step and keep it after a terminated one. Are the two flags swapped?",
    {"terminals, timeouts = columns": "timeouts, terminals = columns"},
)
task.wrong(
    "flags_one_step_off",
    "You cut off the future one step away from the end of the episode. Which step does each stored flag belong to?",
    before_advantages("terminals, timeouts = terminals.roll(1), timeouts.roll(1)"),
)
task.wrong(
    "future_of_the_next_episode",
    "After a truncated step you add the value of the next episode's first state. Which observation did that step "
    "return?",
    before_advantages("next_values = torch.cat([values[1:], next_values[-1:]])"),
)
task.wrong(
    "episode_ends_ignored",
    "Your values run on past the ends of episodes. Do the two flags reach your advantages?",
    before_advantages("terminals, next_values = terminals & False, torch.cat([values[1:], next_values[-1:]])"),
)
task.wrong(
    "rollout_end_as_termination",
    "You treat the last step of a rollout as if it had no future. Its episode goes on: what is the next state worth?",
    before_advantages("next_values[-1] = 0"),
)
task.wrong(
    "rollout_end_wrong_state",
    "At the last step of a rollout you add the value of that step's own state. Which state comes after it?",
    before_advantages("next_values[-1] = values[-1]"),
)
task.wrong(
    "rollout_end_ignores_flags",
    "At the last step of a rollout you add a next state's value even if that step terminated. Is it masked too?",
    before_advantages("terminals[-1] = False"),
)

# What is stored.

task.wrong(
    "reset_observation_dropped",
    "You start each episode from the last observation of the one before. What does `env.reset` return?",
    {RESET: "env.reset()"},
)
task.wrong(
    "state_not_advanced",
    "You keep an episode's first observation for all of its steps. Where does the next state become the state?",
    {ADVANCE: ""},
)
task.wrong(
    "next_state_stored_as_state",
    "You store each step under the observation that came after it. Is the state replaced before you store it?",
    {STORED: STORED.replace("(state", "(next_state")},
)
task.wrong(
    "future_of_the_same_state",
    "You add the value of the state that a step began in, not of the one that it led to. Which observations does "
    "the critic get for the future?",
    {"critic(next_states)": "critic(states)"},
)
task.wrong(
    "old_rollouts_reused",
    "You go on learning from earlier rollouts. Is your storage emptied after each update?",
    {ROLLOUTS: f"    rollout = []\n{ROLLOUTS}", NEW_ROLLOUT: "", MINIBATCHES: "[torch.arange(len(rollout))]"},
)
task.wrong(
    "rewards_changed",
    "Your critic learns from other rewards than `env` gave. Are they clipped, negated or stored as whole numbers?",
    {"np.float32(reward)": "np.float32(reward).clip(-1, 1)"},
    {"np.float32(reward)": "np.float32(int(reward))"},
)

# The critic.

task.wrong(
    "wrong_gamma",
    "Your values are discounted less than `settings.gamma` says. Where does your discount come from?",
    {RATES: "0.99, settings.lam"},
    {FUTURE: "next_values * ~terminated - values"},
)
task.wrong(
    "lam_as_the_discount",
    "`lam` discounts your values, which only `gamma` should. Are the two swapped, or is `lam` in the TD error?",
    {RATES: "settings.lam, settings.gamma"},
)
task.wrong(
    "future_missing",
    "Your critic learns each state's next reward and nothing beyond it. What is its target?",
    {TARGETS: "targets = rewards"},
)
task.wrong(
    "critic_learns_advantages",
    "Your critic's target is the advantage alone. What must be added to an advantage to make it a return?",
    {TARGETS: "targets = advantages"},
)
task.wrong(
    "critic_target_normalised",
    "Your critic learns which states are better than others, but not what they are worth. Is its target made from "
    "normalised numbers?",
    {NORMALISED: f"{NORMALISED}\n        {TARGETS}"},
    {NORMALISED: f"{NORMALISED}\n        targets = (targets - targets.mean()) / (targets.std() + 1e-8)"},
)
task.wrong(
    "critic_rows_mixed",
    "Your critic gives every state the average value. Does each value meet its own target, or does a [B, 1] tensor "
    "stand beside a [B] one?",
    {CRITIC_LOSS: "critic(states[rows]), targets[rows]"},
)
task.wrong(
    "critic_output_limited",
    "Your critic cannot give every value. Does its last layer have an activation?",
    ending_in(critic="nn.Tanh()"),
)
task.wrong(
    "critic_not_trained",
    "Your critic never changes. Does an optimiser hold its parameters, and does its loss carry their gradient?",
    {PARAMETERS: "[*mean_of.parameters(), log_std]"},
    {CRITIC_LOSS: "values[rows], targets[rows]"},
)

# The actor.

task.wrong(
    "actor_not_trained",
    "The objective does not train your actor. Does an optimiser hold its parameters, and do the new "
    "log-probabilities carry a gradient while the old ones carry none?",
    {PARAMETERS: "[log_std, *critic.parameters()]"},
    {OLD: "log_probs", "old_log_probs.detach()": "old_log_probs"},
)
task.wrong(
    "advantages_not_paired",
    "Your actor changes, but not towards the better actions. Does each stored action meet its own advantage, with "
    "both in the same order and of the same shape?",
    {OWN_ADVANTAGES: "advantages[: len(rows)]"},
    {OWN_ADVANTAGES: "advantages[rows, None]"},
)
task.wrong(
    "mean_limited",
    "Your mean cannot reach every action of the Box. Does its last layer have an activation?",
    ending_in(actor="nn.Tanh()"),
)
task.wrong(
    "one_part_learned",
    "Only one part of your action is learned. Does the log-probability count all K parts?",
    {SUM: "log_densities[:, 0]"},
)
task.wrong(
    "rollout_partly_used",
    "You learn only from the first steps of each rollout. Does a pass visit every minibatch?",
    {MINIBATCHES: "[torch.arange(settings.batch_size)]"},
)
task.wrong(
    "acts_with_the_first_policy",
    "Your actor learns, but your actions still come from the policy that you began with. Is there a copy of it that "
    "is never brought up to date?",
    {OPTIMISER: f"{OPTIMISER}\n    import copy\n    first = copy.deepcopy(mean_of)"}
    | {DRAW: "torch.normal(first(torch.as_tensor(state)), 1.0)"}
    | {"actions, mean_of(states), log_std)": "actions, first(states), 0 * log_std)"},
)
task.wrong(
    "std_not_learned",
    "The rewards have no effect on your standard deviation. Is it a parameter that an optimiser holds?",
    {PARAMETERS: "[*mean_of.parameters(), *critic.parameters()]"},
)
task.wrong(
    "entropy_penalised",
    "A larger `entropy_weight` makes your policy narrower. Entropy is a bonus: should it raise the loss or lower it?",
    {"- settings.entropy_weight": "+ settings.entropy_weight"},
)

# The advantages.

task.wrong(
    "later_rewards_ignored",
    "An action gets no credit for a reward that comes a few steps later. Does each advantage take in the whole "
    "advantage of the step after it?",
    {CARRY: "0 * later"},
    {BACKWARDS: BACKWARDS.replace("reversed", "")},
)
task.wrong(
    "advantage_runs_past_termination",
    "An action that terminated its episode is credited with the next episode's rewards. Where does your sum of TD "
    "errors stop?",
    {CONTINUES: "continues = ~truncated"},
)
task.wrong(
    "advantage_runs_past_truncation",
    "An action whose episode was truncated is credited with the next episode's rewards. Does your sum of TD errors "
    "stop at both flags?",
    {CONTINUES: "continues = ~terminated"},
)
task.wrong(
    "advantage_runs_past_episode_ends",
    "An episode's last action is credited with the next episode's rewards. Where does your sum of TD errors stop?",
    {CONTINUES: "continues = torch.ones_like(terminated)"},
)
task.wrong(
    "lam_ignored",
    "Later rewards weigh on an action even when `lam` is 0. Do the actor's advantages use `settings.lam`?",
    {CARRY: "gamma * later"},
    {RATES: "settings.gamma, 0.95"},
)
task.wrong(
    "gamma_missing_from_the_sum",
    "Later TD errors weigh too much in your advantages, though `lam` does count. Is each step weighted by gamma too?",
    {CARRY: "lam * later"},
)
task.wrong(
    "no_baseline",
    "Your actor is swayed by how good a state is, which no action changes. Does it learn from advantages, or from "
    "returns?",
    {NORMALISED: "advantages = (targets - targets.mean()) / (targets.std() + 1e-8)"},
    {NORMALISED: "advantages = targets"},
)
