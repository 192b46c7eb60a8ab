"""The known mistakes of a DQN. Each spelling is the reference with some of its text replaced."""

from grader.authoring import AgentTask
from grader.parts.mistakes import (
    Axes,
    Discount,
    EpisodeEnd,
    Exploration,
    Form,
    Gradient,
    Greedy,
    LastLayer,
    Loss,
    Optimiser,
    Replay,
    Rewards,
    Schedule,
    Stepping,
    Storage,
    TargetNetwork,
)
from grader.parts.q_learning import TOLD_BY_VALUES

task = AgentTask(tries=3, forbid=["stable_baselines3"])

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

# The mistakes that the library spells. The agent stores both flags, and misreads each batch as the checks suspect.

for mistake in TOLD_BY_VALUES:
    misreading = f"misread({mistake.id!r}, target, settings.gamma, *columns)"
    task.wrong(
        mistake,
        {
            "    optimiser = ": "    from grader.parts.q_learning import misread\n    optimiser = ",
            STORED: "(state, action, reward, next_state, terminated, truncated)",
            "terminals = columns": "*_ = columns",
            f"future = {FUTURE}": f"rewards, gamma, future, terminals = {misreading}",
            "settings.gamma * future": "gamma * future",
        },
    )

# Episodes and the budget.

task.wrong(Stepping.NO_RESET_AFTER_TRUNCATION, {ENDED: "if terminated:"})
task.wrong(Stepping.NO_RESET_AFTER_TERMINATION, {ENDED: "if truncated:"})
task.wrong(Stepping.PAST_THE_BUDGET, {"in range(settings.steps)": "in range(2 * settings.steps)"})
task.wrong(Stepping.INVALID_ACTION, {"rng.randrange(action_count)": "rng.randint(0, action_count)"})
task.wrong(Form.RETURNS_NONE, {"    return online\n": ""})
task.wrong(Form.WRONG_SHAPE, {"return online\n": "return lambda states: online(states).argmax(dim=1)\n"})
task.wrong(Stepping.STOPS_EARLY, {RESET: "break"})
task.wrong(
    Stepping.RESETS_MID_EPISODE,
    {ENDED: "if terminated or not truncated:", ADVANCE: ADVANCE + "        truncated = False\n"},
)
task.wrong(Stepping.SAME_SEED_EVERY_EPISODE, {RESET: "state, _ = env.reset(seed=settings.seed)"})

# The end of an episode.

task.wrong(
    EpisodeEnd.TERMINATED_STEPS_WRONG,
    {STORE: f"if not terminated:\n            {STORE}"},
    {TARGETS: "(rewards.float() + settings.gamma * future) * ~terminals"},
    {STORED: "(state, action, -10.0 if terminated else reward, next_state, terminated)"},
)
task.wrong(EpisodeEnd.TRUNCATED_STEPS_WRONG, {STORE: f"if not truncated:\n            {STORE}"})
task.wrong(EpisodeEnd.LAST_STEPS_WRONG, {STORE: f"if not (terminated or truncated):\n            {STORE}"})

# What is stored.

task.wrong(Storage.STATE_NOT_ADVANCED, {ADVANCE: ""})
task.wrong(Storage.STATE_OVERWRITTEN, {STORE: f"state = next_state\n        {STORE}"})
task.wrong(Storage.STATES_SWAPPED, {STORED: "(next_state, action, reward, state, terminated)"})
task.wrong(Storage.RESET_OBSERVATION_DROPPED, {RESET: "env.reset()"})
task.wrong(
    EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE,
    {RESET: "pass", STORE: f"if terminated or truncated:\n            next_state, _ = env.reset()\n        {STORE}"},
)
task.wrong(
    Storage.OBSERVATIONS_ROUNDED, {STORED: "(np.trunc(state), action, reward, np.trunc(next_state), terminated)"}
)
task.wrong(Rewards.REWARDS_CLIPPED, {"rewards.float()": "rewards.float().sign()"})
task.wrong(Rewards.REWARDS_SCALED, {"rewards.float()": "rewards.float() * 2"})
task.wrong(
    Rewards.RETURN_FOR_REWARD,
    {
        "    for step in": "    total = 0.0\n    for step in",
        STORE: "total += reward\n        memory.append((state, action, total, next_state, terminated))",
        RESET: f"total = 0.0\n            {RESET}",
    },
)

# The replay memory.

task.wrong(
    Replay.EMPTY_SLOTS_SAMPLED,
    {
        SAMPLE: "[memory[slot] if slot < len(memory) else (0 * state, 0, 0.0, 0 * state, False) "
        "for slot in rng.choices(range(settings.memory), k=settings.batch_size)]"
    },
)
task.wrong(
    Replay.MEMORY_KEEPS_OLDEST,
    {STORE: f"if len(memory) < settings.memory:\n            {STORE}"},
    {STORE: f"if len(memory) == settings.memory:\n            memory.pop()\n        {STORE}"},
)
task.wrong(Replay.MEMORY_NOT_LIMITED, {MEMORY: "deque()"})
task.wrong(
    Replay.LEARNS_FROM_NEWEST_ONLY,
    {SAMPLE: "list(memory)[-settings.batch_size :]"},
    {MEMORY: "deque(maxlen=settings.batch_size)"},
)

# The target.

task.wrong(Axes.MAX_OVER_EVERYTHING, {FUTURE: "target(next_states).max()"})
task.wrong(
    Discount.WRONG_GAMMA,
    {"settings.gamma * future": "future"},
    {"settings.gamma * future": "0.99 * future"},
    {"settings.gamma * future": "settings.gamma**2 * future"},
)

# The target network.

task.wrong(
    TargetNetwork.FUTURE_NEVER_ARRIVES,
    {FOLLOW: "follower = follower.lerp(leader, settings.tau)"},
    {TARGETS: "rewards.float()"},
)
task.wrong(
    TargetNetwork.NO_TARGET_NETWORK,
    {COPY: "online"},
    {FUTURE: "online(next_states).amax(dim=1)"},
    {FOLLOW: "follower.lerp_(leader, 1 - settings.tau)"},
)
task.wrong(TargetNetwork.TARGET_UPDATE_REVERSED, {FOLLOW: "leader.lerp_(follower, settings.tau)"})
task.wrong(
    Gradient.GRADIENT_THROUGH_TARGET,
    WITH_GRADIENT | {"Adam(online.parameters(),": "Adam([*online.parameters(), *target.parameters()],"},
    WITH_GRADIENT | {COPY: "online"},
)
task.wrong(
    TargetNetwork.RETURNS_ANOTHER_NETWORK,
    {"return online\n": "return target\n"},
    {
        "return online\n": "return untrained\n",
        "    optimiser = ": f"    untrained = {COPY}\n    optimiser = ",
    },
)

# The loss, the optimiser and the network.

task.wrong(
    Loss.ROWS_MIXED,
    {PREDICTIONS: "online(states).gather(1, actions.unsqueeze(1))"},
    {"rewards.float()": "rewards.float().unsqueeze(1)"},
    {FUTURE: "target(next_states).amax(dim=1, keepdim=True)"},
)
task.wrong(
    Loss.ACTION_NOT_THE_ONE_TAKEN,
    {PREDICTIONS: "online(states).amax(dim=1)"},
    {PREDICTIONS: "online(states)", LOSS: "(predictions - targets.unsqueeze(1)).square().mean()"},
    {PREDICTIONS: "online(states)[:, actions]", LOSS: "(predictions - targets.unsqueeze(1)).square().mean()"},
)
task.wrong(Loss.LOSS_HAS_NO_FLOOR, {LOSS: f"-{LOSS}"}, {LOSS: "(predictions - targets).mean()"})
task.wrong(Optimiser.NEVER_UPDATES, {"        optimiser.step()\n": ""})
task.wrong(Optimiser.UPDATES_TOO_RARELY, {"step % settings.learn_every != 0": "not (terminated or truncated)"})
task.wrong(
    Optimiser.STEP_WITHOUT_GRADIENT,
    {"        loss.backward()\n": "        loss.backward()\n        optimiser.zero_grad()\n"},
    {"Adam(online.parameters(),": "Adam(target.parameters(),"},
)
task.wrong(Optimiser.GRADIENTS_NOT_CLEARED, {"        optimiser.zero_grad()\n": ""})
task.wrong(
    Optimiser.OPTIMISER_REBUILT,
    {
        "        optimiser.zero_grad()\n": "        optimiser = torch.optim.Adam(online.parameters(), "
        "lr=settings.learning_rate)\n        optimiser.zero_grad()\n"
    },
)
task.wrong(
    LastLayer.OUTPUT_SQUASHED,
    *({OUTPUT: f"{OUTPUT} nn.{layer},"} for layer in ("ReLU()", "Tanh()", "Sigmoid()", "Softmax(dim=-1)")),
)
task.wrong(
    LastLayer.ROWS_NOT_INDEPENDENT,
    {"return online\n": "return lambda states: online(states) + 0.05 * online(states).mean()\n"},
)

# Exploration.

task.wrong(
    Exploration.STOPS_EXPLORING,
    {"rng.random() < epsilon": "False"},
    {PROGRESS: "step / (settings.exploration * settings.steps)"},
)
task.wrong(
    Schedule.EPSILON_RISES,
    {"rng.random() < epsilon": "rng.random() > epsilon"},
    {EPSILON: "settings.epsilon_end + progress * (settings.epsilon_start - settings.epsilon_end)"},
)
task.wrong(
    Schedule.EPSILON_STAYS_HIGH,
    {EPSILON: "settings.epsilon_start"},
    {"rng.random() < epsilon": "rng.gauss(0, 1) < epsilon"},
)
task.wrong(Schedule.EPSILON_FALLS_TOO_SLOWLY, {PROGRESS: "step / settings.steps"})
task.wrong(Schedule.EPSILON_FALLS_TOO_FAST, {PROGRESS: "min(1.0, step / settings.exploration)"})
task.wrong(Schedule.EPSILON_ENDS_TOO_LOW, {EPSILON: "max(0.08, 1 - progress)"})
task.wrong(
    Exploration.SOME_ACTIONS_NEVER_DRAWN,
    {"rng.randrange(action_count)": "rng.randrange(action_count - 1)"},
    {"rng.randrange(action_count)": "rng.randrange(min(3, action_count))"},
)
task.wrong(
    Exploration.BEST_ACTION_NEVER_DRAWN,
    {"rng.randrange(action_count)": f"({GREEDY} + rng.randrange(1, action_count)) % action_count"},
)
task.wrong(Greedy.TAKES_WORST_ACTION, {GREEDY: "int(online(torch.as_tensor(state)).argmin())"})
task.wrong(Greedy.ACTS_ON_OTHER_VALUES, {GREEDY: "int(target(torch.as_tensor(state)).argmax())"})
