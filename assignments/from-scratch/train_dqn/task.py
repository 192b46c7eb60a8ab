"""The known mistakes of a DQN. Each spelling is the reference with some of its text replaced."""

from grader.authoring import AgentTask

task = AgentTask(forbid=["stable_baselines3"])

# The lines of the reference that several mistakes change.
EPSILON = "settings.epsilon_start + progress * (settings.epsilon_end - settings.epsilon_start)"
PROGRESS = "min(1.0, step / max(1.0, settings.exploration * settings.steps))"
GREEDY = "int(online(torch.as_tensor(state)).argmax())"
STORED = "(state, action, reward, next_state, terminated)"
STORE = f"memory.append({STORED})"
ADVANCE = "        state = next_state\n"
ENDED = "if terminated or truncated:"
RESET = "state, _ = env.reset()"
MEMORY = "deque(maxlen=settings.memory)"
SAMPLE = "rng.choices(memory, k=settings.batch_size)"
FUTURE = "target(next_states).amax(dim=1)"
TARGETS = "rewards.float() + settings.gamma * future * ~terminals"
PREDICTIONS = "online(states).gather(1, actions.unsqueeze(1)).squeeze(1)"
LOSS = "nn.functional.mse_loss(predictions, targets)"
OUTPUT = "nn.Linear(settings.hidden, action_count),"
COPY = "copy.deepcopy(online)"
FOLLOW = "follower.lerp_(leader, settings.tau)"
WITH_GRADIENT = {"with torch.no_grad():\n            future": "with torch.enable_grad():\n            future"}

# Episodes and the budget.

task.spell("no_reset_after_truncation", {ENDED: "if terminated:"})
task.spell("no_reset_after_termination", {ENDED: "if truncated:"})
task.spell("past_the_budget", {"in range(settings.steps)": "in range(2 * settings.steps)"})
task.spell("invalid_action", {"rng.randrange(action_count)": "rng.randint(0, action_count)"})
task.spell("returns_none", {"    return online\n": ""})
task.spell("wrong_shape", {"return online\n": "return lambda states: online(states).argmax(dim=1)\n"})
task.spell(
    "stops_early",
    {RESET: "break"},
)
task.spell(
    "resets_mid_episode",
    {ENDED: "if terminated or not truncated:", ADVANCE: ADVANCE + "        truncated = False\n"},
)
task.spell(
    "same_seed_every_episode",
    {RESET: "state, _ = env.reset(seed=settings.seed)"},
)

# The end of an episode.

task.wrong(
    "termination_ignored",
    "You add the next state's value even when the step terminated the episode. What follows a terminal step?",
    {"future * ~terminals": "future"},
)
task.wrong(
    "termination_inverted",
    "You add the future only where the episode ended, and drop it everywhere else. Is your mask the right way round?",
    {"future * ~terminals": "future * terminals"},
)
task.wrong(
    "truncation_as_termination",
    "You treat a truncated step as terminal. If only the clock ran out, is the next state worth nothing?",
    {STORED: "(state, action, reward, next_state, terminated or truncated)"},
)
task.wrong(
    "flags_swapped",
    "You drop the future after a truncated step and keep it after a terminated one. Which flag is which?",
    {STORED: "(state, action, reward, next_state, truncated)"},
)
task.wrong(
    "terminated_steps_wrong",
    "Your values fit your targets everywhere but at steps that terminate. Is such a step stored, with its own "
    "reward, and is that reward its whole target?",
    {STORE: f"if not terminated:\n            {STORE}"},
    {TARGETS: "(rewards.float() + settings.gamma * future) * ~terminals"},
    {STORED: "(state, action, -10.0 if terminated else reward, next_state, terminated)"},
)
task.wrong(
    "truncated_steps_wrong",
    "Your values fit your targets everywhere but at steps that are truncated. Is such a step stored and valued "
    "like any other?",
    {STORE: f"if not truncated:\n            {STORE}"},
)
task.wrong(
    "last_steps_wrong",
    "Your values fit your targets everywhere but at the last step of an episode. Is that step stored, as it "
    "happened, before you start the next episode?",
    {STORE: f"if not (terminated or truncated):\n            {STORE}"},
)

# What is stored.

task.wrong(
    "state_not_advanced",
    "Every step of an episode is learned as if it began in the episode's first state. Where does `state` move on?",
    {ADVANCE: ""},
)
task.wrong(
    "state_overwritten",
    "Your transitions begin in the state that they led to. Is `state` replaced before it is stored, or do you "
    "predict from the next states?",
    {STORE: f"state = next_state\n        {STORE}"},
)
task.wrong(
    "states_swapped",
    "The state and the next state have changed places. Do you unpack a transition in the order that you stored it?",
    {STORED: "(next_state, action, reward, state, terminated)"},
)
task.wrong(
    "future_from_state",
    "Your target values the state that the step began in. Which state do you store as the next, and which does "
    "the target network see?",
    {FUTURE: "target(states).amax(dim=1)"},
)
task.wrong(
    "reset_observation_dropped",
    "A new episode begins, for your agent, in the state where the last one ended. Where does the observation "
    "from `env.reset` go?",
    {RESET: "env.reset()"},
)
task.wrong(
    "reset_observation_stored",
    "A truncated step is stored as leading to the first state of the next episode. Do you reset before you store?",
    {RESET: "pass", STORE: f"if terminated or truncated:\n            next_state, _ = env.reset()\n        {STORE}"},
)
task.wrong(
    "observations_rounded",
    "Your agent learns only when the observations are whole numbers. What is the dtype of the array that holds them?",
    {STORED: "(np.trunc(state), action, reward, np.trunc(next_state), terminated)"},
)
task.wrong(
    "rewards_rounded",
    "Your rewards lose their fractions. What is the dtype of the array or tensor that holds them?",
    {"rewards.float()": "rewards.long()"},
)
task.wrong(
    "rewards_clipped",
    "Your rewards are cut off at -1 and +1. Does the target use the reward as `env` gave it?",
    {"rewards.float()": "rewards.float().clamp(-1, 1)"},
    {"rewards.float()": "rewards.float().sign()"},
)
task.wrong(
    "rewards_scaled",
    "Your values are in proportion to the true ones, but of another size. Is the reward or the target rescaled?",
    {"rewards.float()": "rewards.float() * 2"},
)
task.wrong(
    "reward_negated",
    "Your agent takes rewards for costs. What sign does the reward have in your target and your loss?",
    {"rewards.float()": "-rewards.float()"},
)
task.wrong(
    "return_for_reward",
    "You store the episode's total so far as the reward. What did this one step pay?",
    {
        "    for step in": "    total = 0.0\n    for step in",
        STORE: "total += reward\n        memory.append((state, action, total, next_state, terminated))",
        RESET: f"total = 0.0\n            {RESET}",
    },
)

# The replay memory.

task.wrong(
    "empty_slots_sampled",
    "Only action 0 in the state whose observation is all zeros is wrong, and that is what an unfilled slot looks "
    "like. Do you sample beyond what you have stored?",
    {
        SAMPLE: "[memory[slot] if slot < len(memory) else (0 * state, 0, 0.0, 0 * state, False) "
        "for slot in rng.choices(range(settings.memory), k=settings.batch_size)]"
    },
)
task.wrong(
    "memory_keeps_oldest",
    "You go on learning from your first transitions, and not from later ones. When the memory is full, which "
    "transition makes room, and which slots do you sample?",
    {STORE: f"if len(memory) < settings.memory:\n            {STORE}"},
    {STORE: f"if len(memory) == settings.memory:\n            memory.pop()\n        {STORE}"},
)
task.wrong(
    "memory_not_limited",
    "You still learn from transitions that are older than `memory` steps. What limits the size of your memory?",
    {MEMORY: "deque()"},
)
task.wrong(
    "learns_from_newest_only",
    "You learn only from your newest transitions. Is each batch drawn at random from all of the last `memory`?",
    {SAMPLE: "list(memory)[-settings.batch_size :]"},
    {MEMORY: "deque(maxlen=settings.batch_size)"},
)

# The target.

task.wrong(
    "mean_for_max",
    "You value the next state by the average of its actions, or by whichever was taken next. Which action does "
    "Q-learning assume?",
    {FUTURE: "target(next_states).mean(dim=1)"},
)
task.wrong(
    "min_for_max",
    "You value the next state by its worst action. Which action does Q-learning assume?",
    {FUTURE: "target(next_states).amin(dim=1)"},
)
task.wrong(
    "index_for_value",
    "You add the number of the best next action, not its value. Which part of `max(dim=...)` do you take?",
    {FUTURE: "target(next_states).max(dim=1)[1]"},
)
task.wrong(
    "max_clamped",
    "The value of your next state never goes below 0. What is the best of several bad actions worth?",
    {FUTURE: f"{FUTURE}.clamp(min=0)"},
)
task.wrong(
    "max_over_batch",
    "Every next state gets the value of the best one in the batch. Over which axis is your maximum?",
    {FUTURE: "target(next_states).max()"},
)
task.wrong(
    "action_taken_for_max",
    "You value the next state by the action just taken. Which of its actions does Q-learning assume?",
    {FUTURE: "target(next_states).gather(1, actions.unsqueeze(1)).squeeze(1)"},
)
task.wrong(
    "wrong_gamma",
    "Your values fit another discount than `settings.gamma`. Is it left out, applied twice, or a number of your own?",
    {"settings.gamma * future": "future"},
    {"settings.gamma * future": "0.99 * future"},
    {"settings.gamma * future": "settings.gamma**2 * future"},
)
task.wrong(
    "reward_discounted",
    "You discount the reward as well as the future. Which part of the target does gamma multiply?",
    {TARGETS: "settings.gamma * (rewards.float() + future * ~terminals)"},
)
task.wrong(
    "future_subtracted",
    "You take the next state's value away from the reward. What sign does it have in the target?",
    {"+ settings.gamma * future": "- settings.gamma * future"},
)

# The target network.

task.wrong(
    "future_never_arrives",
    "Your values are little more than the rewards, so what is learned about a state never reaches the steps that "
    "lead to it. Does the target network really change, and is its value added to the target?",
    {FOLLOW: "follower = follower.lerp(leader, settings.tau)"},
    {TARGETS: "rewards.float()"},
)
task.wrong(
    "no_target_network",
    "Your targets follow the online network with no lag. Do they come from a separate copy, which is updated only "
    "now and then, or which keeps 1 - tau of itself?",
    {COPY: "online"},
    {FUTURE: "online(next_states).amax(dim=1)"},
    {FOLLOW: "follower.lerp_(leader, 1 - settings.tau)"},
)
task.wrong(
    "target_update_reversed",
    "Your agent learns only when the target network is hardly ever updated. Which way does that update copy?",
    {FOLLOW: "leader.lerp_(follower, settings.tau)"},
)
task.wrong(
    "gradient_through_target",
    "Your updates move the target towards the prediction, and not only the prediction towards the target. Is the "
    "target a constant to the optimiser?",
    WITH_GRADIENT | {"Adam(online.parameters(),": "Adam([*online.parameters(), *target.parameters()],"},
    WITH_GRADIENT | {COPY: "online"},
)
task.wrong(
    "returns_another_network",
    "Your agent acts on what it has learned, but what you return has not learned it. Is it the online network?",
    {"return online\n": "return target\n"},
    {
        "return online\n": "return untrained\n",
        "    optimiser = ": f"    untrained = {COPY}\n    optimiser = ",
    },
)

# The loss, the optimiser and the network.

task.wrong(
    "rows_mixed",
    "Your values are averages over unrelated transitions. Does a [B, 1] tensor meet a [B] one in your target or "
    "loss, or are the fields of a batch drawn separately?",
    {PREDICTIONS: "online(states).gather(1, actions.unsqueeze(1))"},
    {"rewards.float()": "rewards.float().unsqueeze(1)"},
    {FUTURE: "target(next_states).amax(dim=1, keepdim=True)"},
)
task.wrong(
    "action_not_the_one_taken",
    "A state's value is the average over all its actions, so a target does not train the action that earned it. "
    "Which action do you store, and do you pick its Q-value, row by row, for the loss?",
    {PREDICTIONS: "online(states).amax(dim=1)"},
    {PREDICTIONS: "online(states)", LOSS: "(predictions - targets.unsqueeze(1)).square().mean()"},
    {PREDICTIONS: "online(states)[:, actions]", LOSS: "(predictions - targets.unsqueeze(1)).square().mean()"},
)
task.wrong(
    "loss_has_no_floor",
    "Your values run away even when the target is just the reward. Is your loss smallest where prediction and "
    "target agree?",
    {LOSS: f"-{LOSS}"},
    {LOSS: "(predictions - targets).mean()"},
)
task.spell(
    "never_updates",
    {"        optimiser.step()\n": ""},
)
task.wrong(
    "updates_too_rarely",
    "You update far less often than once for every `learn_every` steps. What does the condition around it count?",
    {"step % settings.learn_every != 0": "not (terminated or truncated)"},
)
task.spell(
    "step_without_gradient",
    {"        loss.backward()\n": "        loss.backward()\n        optimiser.zero_grad()\n"},
    {"Adam(online.parameters(),": "Adam(target.parameters(),"},
)
task.spell(
    "gradients_not_cleared",
    {"        optimiser.zero_grad()\n": ""},
)
task.spell(
    "optimiser_rebuilt",
    {
        "        optimiser.zero_grad()\n": "        optimiser = torch.optim.Adam(online.parameters(), "
        "lr=settings.learning_rate)\n        optimiser.zero_grad()\n"
    },
)
task.wrong(
    "output_squashed",
    "Your values are confined to a range, but a Q-value can be any number. Does an activation follow your last layer?",
    *({OUTPUT: f"{OUTPUT} nn.{layer},"} for layer in ("ReLU()", "Tanh()", "Sigmoid()", "Softmax(dim=-1)")),
)
task.wrong(
    "rows_not_independent",
    "The values that you give one state change from call to call. Does your network average over the batch, or "
    "is it still in training mode?",
    {"return online\n": "return lambda states: online(states) + 0.05 * online(states).mean()\n"},
)

# Exploration.

task.wrong(
    "stops_exploring",
    "Late in the run you never take a random action. Is one drawn with probability epsilon, and what stops epsilon "
    "from falling below `epsilon_end`?",
    {"rng.random() < epsilon": "False"},
    {PROGRESS: "step / (settings.exploration * settings.steps)"},
)
task.wrong(
    "epsilon_rises",
    "You explore more as the run goes on. Is the comparison with epsilon the right way round, and does epsilon "
    "go from `epsilon_start` to `epsilon_end`?",
    {"rng.random() < epsilon": "rng.random() > epsilon"},
    {EPSILON: "settings.epsilon_end + progress * (settings.epsilon_start - settings.epsilon_end)"},
)
task.wrong(
    "epsilon_stays_high",
    "You still act at random far more often than `epsilon_end` says. Does epsilon fall with the steps of the whole "
    "run, and is it compared with a uniform number?",
    {EPSILON: "settings.epsilon_start"},
    {"rng.random() < epsilon": "rng.gauss(0, 1) < epsilon"},
)
task.wrong(
    "epsilon_falls_too_slowly",
    "Your epsilon is still falling long after the `exploration` share of the run. Over how many steps does it fall?",
    {PROGRESS: "step / settings.steps"},
)
task.wrong(
    "epsilon_falls_too_fast",
    "Your epsilon is at its floor almost from the start. Does it take `exploration * steps` steps to get there?",
    {PROGRESS: "min(1.0, step / settings.exploration)"},
)
task.wrong(
    "epsilon_ends_too_low",
    "Late in the run you explore less than `epsilon_end` says. Where does your epsilon stop falling?",
    {EPSILON: "max(0.08, 1 - progress)"},
)
task.wrong(
    "some_actions_never_drawn",
    "Your random choice leaves out an action. Can it give every number from 0 to A - 1, in a world of any size?",
    {"rng.randrange(action_count)": "rng.randrange(action_count - 1)"},
    {"rng.randrange(action_count)": "rng.randrange(min(3, action_count))"},
)
task.wrong(
    "best_action_never_drawn",
    "Your random choice leaves out the best action. From which actions does the docstring draw?",
    {"rng.randrange(action_count)": f"({GREEDY} + rng.randrange(1, action_count)) % action_count"},
)
task.wrong(
    "takes_worst_action",
    "When you do not explore, you take the action with the lowest value. Which one is the best?",
    {GREEDY: "int(online(torch.as_tensor(state)).argmin())"},
)
task.wrong(
    "acts_on_other_values",
    "When you do not explore, you do not take the action that your online network values most. Which network "
    "chooses, and from which state?",
    {GREEDY: "int(target(torch.as_tensor(state)).argmax())"},
)
