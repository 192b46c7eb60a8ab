"""Right scripts with one more habit each, and wrong ones with several faults."""

import pytest

from scripts import edited, lines_with, right, variants

DQN, A2C = right("cartpole_flat"), right("gaussian_a2c")
STEP = "        done = terminated or truncated\n"
MAKE = 'env = gym.make("CartPole-v1")\n'
TARGET = "y = r + GAMMA * q_next * (1 - d)"
SYNC = "            target_net.load_state_dict(q_net.state_dict())"
RUNNING_SCALE = """
class Scaler:
    def __init__(self):
        self.seen = [np.zeros(4), np.ones(4)]

    def __call__(self, x):
        return ((x - torch.tensor(np.mean(self.seen, 0))) / torch.tensor(np.std(self.seen, 0))).float()


scale = Scaler()
"""

HABITS = {
    "shaped rewards": [(STEP, STEP + "        reward += 0.3 * abs(next_state[1])\n")],
    "a penalty for falling": [(STEP, STEP + "        reward = -0.9 if terminated else reward\n")],
    "normalising wrappers": [
        (MAKE, MAKE + "env = gym.wrappers.NormalizeReward(gym.wrappers.NormalizeObservation(env))\n")
    ],
    "stacked frames": [
        (MAKE, MAKE + "env = gym.wrappers.FlattenObservation(gym.wrappers.FrameStackObservation(env, 2))\n"),
        ("nn.Linear(4, 128)", "nn.Linear(8, 128)"),
    ],
    "a running scale at the time of use": [
        (MAKE, MAKE + RUNNING_SCALE),
        (STEP, STEP + "        scale.seen.append(next_state)\n"),
        ("q_net(torch.tensor(state))", "q_net(scale(torch.tensor(state)))"),
        ("q_net(s)", "q_net(scale(s))"),
        ("target_net(s2)", "target_net(scale(s2))"),
    ],
    "a warm-up that needs long episodes": [("EPISODES = 400", "EPISODES = 30")],
    "a new copy for a target network": [(SYNC, "            target_net = __import__('copy').deepcopy(q_net)")],
    "dropout and layer norm": [
        ("nn.Linear(4, 128), nn.ReLU(),", "nn.Linear(4, 128), nn.LayerNorm(128), nn.Dropout(0.1),")
    ],
    "its own count of steps": [(STEP, "        done = terminated or score > 1e9 or steps % 500 == 499\n")],
    "a loss with weights": [("criterion(q, y)", "(torch.rand(BATCH) * (q - y) ** 2).sum()")],
    "no no_grad around the target network": [
        ("            with torch.no_grad():\n                q_next", "            if True:\n                q_next")
    ],
    "a world of its own class": [
        (MAKE, "from gymnasium.envs.classic_control import CartPoleEnv\nenv = type('Mine', (CartPoleEnv,), {})()\n")
    ],
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_is_read_and_not_blamed(diagnose, habit):
    diagnosis = diagnose(edited(DQN, *HABITS[habit]))
    assert (diagnosis.verdict, diagnosis.findings, diagnosis.unread) == ("sound", [], [])
    assert diagnosis.settings["gamma"] == 0.99


def test_a_double_dqn_with_dropout_is_read_as_one(diagnose):
    double = ("target_net(s2).max(1)[0]", "target_net(s2).gather(1, q_net(s2).argmax(1, True))[:, 0]")
    diagnosis = diagnose(edited(DQN, double, *HABITS["dropout and layer norm"]))
    assert (diagnosis.verdict, diagnosis.algorithm) == ("sound", diagnose(DQN).algorithm)


# These reach most of the recorder, and are quick.
QUICK = {
    "a world of its own that never terminates",
    "a mask of legal actions in info",
    "no reward for the step that falls",
    "one-hot observations",
    "a dueling network with one last layer",
    "an optimiser that holds the target network too",
    "twin critics in one last layer, and the higher",
}


@pytest.mark.parametrize(
    "script",
    [pytest.param(each, id=each.name, marks=[] if each.name in QUICK else pytest.mark.thorough) for each in variants()],
)
def test_a_variant_is_blamed_only_for_a_mistake_that_it_has(diagnose, script):
    diagnosis = diagnose(script.source)
    assert [fault.mistake for fault in diagnosis.findings] == ([script.mistake] if script.mistake else [])
    if not (script.mistake or script.is_unread):
        assert (diagnosis.verdict, diagnosis.settings["gamma"]) == ("sound", script.gamma), diagnosis.unread


def test_every_fault_is_told_with_its_own_line(diagnose):
    faults = {
        "mean_for_max": ("target_net(s2).max(1)[0]", "target_net(s2).mean(1)"),
        "termination_ignored": (TARGET, "y = r + GAMMA * q_next"),
        "gradients_not_cleared": ("optimizer.zero_grad()\n            loss.backward()", "loss.backward()"),
        "same_seed_every_episode": ("state, _ = env.reset()", "state, _ = env.reset(seed=3)"),
    }
    source = edited(DQN, *faults.values())
    told = {fault.mistake: {fault.line} for fault in diagnose(source).findings}
    assert told == {mistake: lines_with(source, new) for mistake, (_, new) in faults.items()}


def test_a_fault_shows_the_programs_own_rows_beside_the_right_ones(diagnose):
    (fault,) = diagnose(edited(DQN, (TARGET, "y = r + GAMMA * q_next"))).findings
    rows = fault.rows
    assert rows["right"] == rows["reward"]
    wrong = [reward + 0.99 * value for reward, value in zip(rows["reward"], rows["next value"], strict=True)]
    assert rows["yours"] == pytest.approx(wrong, abs=2e-4)


def test_a_target_that_fits_nothing_is_unread_and_not_blamed(diagnose):
    diagnosis = diagnose(edited(DQN, (TARGET, "y = torch.asinh(r + GAMMA * torch.sinh(q_next) * (1 - d))")))
    assert (diagnosis.verdict, diagnosis.findings) == ("unread", [])
    assert "targets" not in diagnosis.checked


def test_a_discount_of_one_is_a_choice_unless_the_program_has_a_gamma(diagnose):
    undiscounted = edited(DQN, (TARGET, "y = r + q_next * (1 - d)"))
    assert [fault.mistake for fault in diagnose(undiscounted).findings] == ["gamma_omitted"]
    assert diagnose(edited(undiscounted, ("GAMMA = 0.99\n", ""))).verdict == "sound"


def test_torchs_warning_is_passed_on_with_its_line(diagnose):
    source = edited(DQN, ("a.unsqueeze(1)).squeeze(1)", "a.unsqueeze(1))"))
    diagnosis = diagnose(source)
    (line,) = lines_with(source, "loss = criterion")
    assert [(fault.mistake, fault.line) for fault in diagnosis.findings] == [("broadcast", line)]
    assert diagnosis.warnings[0].startswith(f"torch warns (train.py, line {line}): Using a target size")
