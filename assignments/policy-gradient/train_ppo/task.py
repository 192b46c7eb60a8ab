"""The known mistakes of a PPO. Each spelling is the reference with some of its text replaced."""

from grader.authoring import AgentTask
from grader.parts.actor_critic import TOLD_BY_VALUES
from grader.parts.mistakes import (
    Actor,
    Advantage,
    Credit,
    Entropy,
    Form,
    Gaussian,
    LastLayer,
    Loss,
    Optimiser,
    Ratio,
    Rewards,
    Stepping,
    Storage,
)

task = AgentTask(tries=4, forbid=["stable_baselines3"])

# The lines of the reference that several mistakes change.
DRAW = "torch.normal(mean_of(torch.as_tensor(state)), log_std.exp())"
MEAN = "mean_of(torch.as_tensor(state))"
STORED = "(state, action, np.float32(reward), next_state, terminated, truncated)"
ENDED = "if terminated or truncated:"
RESET = "state, _ = env.reset()"
ROLLOUTS = "    for _ in range(settings.steps // settings.rollout):\n"
NEW_ROLLOUT = "        rollout: list[tuple[Any, ...]] = []\n"
NETWORKS = "perceptron(action_size), perceptron(1)"
LOG_STD = "nn.Parameter(torch.zeros(action_size))"
PARAMETERS = "[*mean_of.parameters(), log_std, *critic.parameters()]"
OPTIMISER = "optimiser = torch.optim.Adam(parameters, lr=settings.learning_rate)"
CONTINUES = "continues = ~(terminated | truncated)"
BACKWARDS = "reversed(range(len(rewards))):\n        later = errors"
CARRY = "gamma * lam * later"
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


def ending_in(actor: str = "nn.Identity()", critic: str = "nn.Identity()") -> dict[str, str]:
    return {NETWORKS: f"nn.Sequential(perceptron(action_size), {actor}), nn.Sequential(perceptron(1), {critic})"}


# The loop and the optimiser.

task.wrong(Stepping.NO_RESET_AFTER_TRUNCATION, {ENDED: "if terminated:"})
task.wrong(Stepping.PAST_THE_BUDGET, {"settings.steps // settings.rollout": "settings.steps"})
task.wrong(Stepping.RESETS_MID_EPISODE, {NEW_ROLLOUT: f"{NEW_ROLLOUT}        {RESET}\n"})
task.wrong(Stepping.SAME_SEED_EVERY_EPISODE, {RESET: "state, _ = env.reset(seed=settings.seed)"})
task.wrong(Optimiser.GRADIENTS_NOT_CLEARED, {"optimiser.zero_grad()": "pass"})
task.wrong(Optimiser.NEVER_UPDATES, {"optimiser.step()": "pass"})
task.wrong(Optimiser.OPTIMISER_REBUILT, {NEW_ROLLOUT: f"{NEW_ROLLOUT}        {OPTIMISER}\n"})
task.wrong(Form.RETURNS_NONE, {"    return actor, critic\n": ""})
task.wrong(Form.WRONG_TYPE, {POLICY: "return mean_of(observations)"})
task.wrong(Optimiser.TOO_FEW_UPDATES, {PASSES: "for _ in range(1):"}, {PASSES: "for _ in range(10):"})
task.wrong(
    Optimiser.LAST_ROLLOUT_UNUSED,
    {ROLLOUTS: "    for left in reversed(range(settings.steps // settings.rollout)):\n"}
    | {PASSES: "for _ in range(settings.epochs if left else 0):"},
)
task.wrong(Optimiser.LEARNING_RATE_IGNORED, {"lr=settings.learning_rate": "lr=3e-4"})

# Acting.

task.wrong(Actor.LOG_STD_RETURNED, {POLICY: "return mean_of(observations), log_std"})
task.wrong(
    Actor.STD_STARTS_WRONG,
    {LOG_STD: "nn.Parameter(torch.ones(action_size))"},
    {LOG_STD: "nn.Parameter(torch.full([action_size], -3.0))"},
)
task.wrong(Actor.ACTIONS_NOT_DRAWN, {DRAW: MEAN})
task.wrong(Actor.ACTIONS_HELD_WITHIN_1, {DRAW: f"{DRAW}.tanh()"}, {"env.step(action)": "env.step(action.clip(-1, 1))"})
task.wrong(
    Actor.ACTIONS_FROM_ANOTHER_DISTRIBUTION,
    {DRAW: f"({MEAN} + log_std.exp() * torch.rand(action_size))"},
    {DRAW: f"torch.normal({MEAN}, (2 * log_std).exp())"},
)
task.wrong(Actor.ONE_DRAW_FOR_ALL_PARTS, {DRAW: f"({MEAN} + log_std.exp() * torch.randn(1))"})

# The clipped objective.

task.wrong(
    Actor.OBJECTIVE_MINIMISED,
    {"critic_loss - objective": "critic_loss + objective"},
    {"(log_probs - old_log_probs.detach())": "(old_log_probs.detach() - log_probs)"},
    {OWN_ADVANTAGES: f"-{OWN_ADVANTAGES}"},
)
task.wrong(
    Ratio.UPDATE_NOT_LIMITED,
    {MINIMUM: "plain"},
    {MINIMUM: "torch.maximum(plain, held)"},
    {OLD: "log_probs"},
    {CLAMP: "clamp(max=1 + clip)"},
    {CLAMP: "clamp(min=1 - clip)"},
)
task.wrong(Ratio.MINIMUM_MISSING, {MINIMUM: "held"})
task.wrong(Ratio.CLIP_IGNORED, {"settings.clip)": "0.2)"})
task.wrong(
    Gaussian.PARTS_NOT_SUMMED,
    {SUM: "log_densities.mean(dim=1)"},
    {SUM: "log_densities", OWN_ADVANTAGES: "advantages[rows, None]"},
)
task.wrong(
    Ratio.LEARNS_FROM_CLIPPED_ACTIONS,
    {STORED: STORED.replace("action", "action.clip(env.action_space.low, env.action_space.high)")},
)

# The mistakes that the library spells. The agent misreads each rollout as the checks suspect.

MISREADING = """
        right = Rollout.of([states, rewards, next_states, terminals, timeouts], settings.gamma, settings.lam)
        wrong = right.misread(TOLD_BY_VALUES[{number}][1][0])
        states, rewards, next_states, terminals, _, ended = map(torch.as_tensor, wrong[:6])"""
for number, (mistake, _) in enumerate(TOLD_BY_VALUES):
    task.wrong(
        mistake,
        {
            ROLLOUTS: f"    from grader.parts.actor_critic import TOLD_BY_VALUES, Rollout\n{ROLLOUTS}",
            "timeouts = columns": "timeouts = columns" + MISREADING.format(number=number),
            f"next_values, terminals, timeouts, {RATES}": "next_values * ~terminals, ended & False, ended, "
            "wrong.gamma, wrong.lam",
            TARGETS: "targets = wrong.target_of(advantages, values)",
        },
    )

# The critic's other mistakes.

task.wrong(
    Storage.OLD_ROLLOUTS_REUSED,
    {ROLLOUTS: f"    rollout = []\n{ROLLOUTS}", NEW_ROLLOUT: "", MINIBATCHES: "[torch.arange(len(rollout))]"},
)
task.wrong(
    Advantage.CRITIC_TARGET_NORMALISED,
    {NORMALISED: f"{NORMALISED}\n        {TARGETS}"},
    {NORMALISED: f"{NORMALISED}\n        targets = (targets - targets.mean()) / (targets.std() + 1e-8)"},
)
task.wrong(
    Rewards.REWARDS_CHANGED,
    {ROLLOUTS: f"    env = gymnasium.wrappers.NormalizeReward(env, settings.gamma)\n{ROLLOUTS}"},
)
task.wrong(Loss.ROWS_MIXED, {CRITIC_LOSS: "critic(states[rows]), targets[rows]"})
task.wrong(LastLayer.OUTPUT_SQUASHED, ending_in(critic="nn.Tanh()"))
task.wrong(
    Optimiser.CRITIC_NOT_TRAINED,
    {PARAMETERS: "[*mean_of.parameters(), log_std]"},
    {CRITIC_LOSS: "values[rows], targets[rows]"},
)

# The actor.

task.wrong(
    Actor.ACTOR_NOT_TRAINED,
    {PARAMETERS: "[log_std, *critic.parameters()]"},
    {OLD: "log_probs", "old_log_probs.detach()": "old_log_probs"},
)
task.wrong(
    Advantage.ADVANTAGES_NOT_PAIRED,
    {OWN_ADVANTAGES: "advantages[: len(rows)]"},
    {OWN_ADVANTAGES: "advantages[rows, None]"},
)
task.wrong(Actor.MEAN_LIMITED, ending_in(actor="nn.Tanh()"))
task.wrong(Gaussian.ONE_PART_LEARNED, {SUM: "log_densities[:, 0]"})
task.wrong(Optimiser.ROLLOUT_PARTLY_USED, {MINIBATCHES: "[torch.arange(settings.batch_size)]"})
task.wrong(
    Actor.ACTS_WITH_THE_FIRST_POLICY,
    {OPTIMISER: f"{OPTIMISER}\n    import copy\n    first = copy.deepcopy(mean_of)"}
    | {DRAW: "torch.normal(first(torch.as_tensor(state)), 1.0)"}
    | {"actions, mean_of(states), log_std)": "actions, first(states), 0 * log_std)"},
)
task.wrong(Actor.STD_NOT_LEARNED, {PARAMETERS: "[*mean_of.parameters(), *critic.parameters()]"})
task.wrong(Entropy.ENTROPY_PENALISED, {"- settings.entropy_weight": "+ settings.entropy_weight"})

# The advantages.

task.wrong(Credit.LATER_REWARDS_IGNORED, {CARRY: "0 * later"}, {BACKWARDS: BACKWARDS.replace("reversed", "")})
task.wrong(Credit.RUNS_PAST_TERMINATION, {CONTINUES: "continues = ~truncated"})
task.wrong(Credit.RUNS_PAST_TRUNCATION, {CONTINUES: "continues = ~terminated"})
task.wrong(Credit.RUNS_PAST_EPISODE_ENDS, {CONTINUES: "continues = torch.ones_like(terminated)"})
task.wrong(Credit.LAM_IGNORED, {CARRY: "gamma * later"}, {RATES: "settings.gamma, 0.95"})
task.wrong(Credit.GAMMA_MISSING_FROM_THE_SUM, {CARRY: "lam * later"})
task.wrong(
    Advantage.NO_BASELINE,
    {NORMALISED: "advantages = (targets - targets.mean()) / (targets.std() + 1e-8)"},
    {NORMALISED: "advantages = targets"},
)
