"""Any Gymnasium environment is a world: by id, or from a module of the course."""

import re

import gymnasium
import msgspec
import numpy as np
import pytest
from PIL import Image

from grader.authoring.bundling import worlds
from grader.authoring.bundling.assembly import assemble, public_part
from grader.authoring.sources.course import Course
from grader.classroom import judges
from grader.errors import Refusal
from grader.formats.bundle import Bundle
from grader.formats.worlds import Declared
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.lab import playing
from grader.lab.runner import opened
from grader.worlds import catalogue, make_many
from synthetic import ROOT, write

DIAL = '''
from dataclasses import dataclass
import gymnasium
import numpy as np
from limits import STEPS

class Dial(gymnasium.Env):
    """Turn a dial to `gain` times the number shown."""
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Box(-2, 2, (1,))

    def __init__(self, gain=1.0):
        self.gain = gain

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown, self.steps = self.np_random.uniform(-1, 1, 1).astype(np.float32), 0
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        return self.shown, -abs(float(action[0] - self.gain * self.shown[0])), self.steps == STEPS, False, {}
'''
CLIMBER = '''
from dataclasses import dataclass
import gymnasium
import numpy as np

@dataclass
class Settings:
    world: str = "dial"
    seed: int = 0
    steps: int = 60

SETTINGS = Settings()

def better(first: float, second: float) -> bool:
    """Whether the first return is the higher."""
    # BEGIN SOLUTION
    return first > second
    # END SOLUTION

class Line:
    slope = 0.0
    def scores(self, observations): return self.slope * observations
    def weights(self): return {"slope": np.array(self.slope)}
    def restore(self, weights): self.slope = float(weights["slope"])

def build(settings): return Line()

def train(line, settings, log):
    env, best = gymnasium.make(settings.world), -np.inf
    for slope in np.linspace(-1.9, 1.9, settings.steps):
        shown, _ = env.reset(seed=1)
        reward = env.step(np.float32(slope) * shown)[1]
        log.episodes([reward])
        if better(reward, best):
            line.slope, best = slope, reward
'''
COURSE = {
    "course.toml": """standalone = true
[worlds]
dial = { entry_point = "dial:Dial", kwargs = { gain = 1.5 }, episodes = 20 }
backward = { entry_point = "dial:Dial", kwargs = { gain = -1.0 } }
""",
    "reference/dial.py": DIAL,
    "reference/limits.py": "STEPS = 3\n",
    "reference/climber.py": CLIMBER,
    "assignments/climb/better/task.py": "from grader.authoring import Task\n"
    "task = Task({'they differ': lambda rng: dict(first=rng.random(), second=rng.random())}, draws=8)\n",
    "assignments/climb/assignment.toml": """[tasks]
better = 1
[rewards]
climber = { points = 2, threshold = -0.1 }
backward = { agent = "climber", world = "backward", points = 4, threshold = -0.1 }
hasty = { agent = "climber", settings = { steps = 2 }, points = 8, threshold = -0.1 }
""",
}


def assembled(folder, changes=None):
    course = Course(write(folder, COURSE | (changes or {})))
    return assemble(course, course.assignments["climb"], "secret")


def bundle_with(worlds=None, **modules):
    empty = {"tasks": [], "agents": {}, "presets": {}, "preload": [], "packages": [], "elsewhere": {}}
    return Bundle(assignment="a", modules=modules, worlds=worlds or {}, **empty)


def test_a_courses_own_continuous_world_travels_in_the_bundle(tmp_path):
    bundle = assembled(tmp_path / "course")
    with Judge.for_the_record(bundle, [tmp_path]) as judge:
        result = judge.grade(of_sources({"mine": "def better(first, second): return first > second"}))
    assert [task.score for task in result.tasks] == [1, 2, 4, 0]
    assert "greedy" not in result.tasks[1].measured and "grade train reward_hasty" in result.tasks[3].checks[0].message


def test_a_world_may_be_a_package_with_a_data_file(tmp_path, tmp_path_factory, monkeypatch):
    limits = "from pathlib import Path\nSTEPS = int((Path(__file__).parent / 'steps.txt').read_text())"
    files = {
        "course.toml": COURSE["course.toml"].replace("dial:Dial", "toys.dial:Dial"),
        "reference/toys/__init__.py": "",
        "reference/toys/dial.py": DIAL.replace("from limits", "from .limits"),
        "reference/toys/limits.py": limits,
        "reference/toys/steps.txt": "2",
    }
    brief = judges.Brief("toys", msgspec.json.encode(assembled(tmp_path, files)), False, [])
    temporary = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(temporary))
    result = judges.grade(brief, of_sources({"mine": "def better(first, second): return first > second"}))
    judges.dismiss(brief.batch)
    assert [task.score for task in result.tasks] == [1, 2, 4, 0] and not list(temporary.iterdir())


def test_a_shipped_world_is_found_from_an_instructors_own_course(tmp_path):
    course = Course(write(tmp_path, {"reference/mine.py": "", "assignments/mine/notes.md": ""}))
    tuning = course.assignments["tuning"]
    agent, rung = tuning.manifest.reward_tasks()["reward_tuned_dqn_1"]
    with course.importable():
        assert worlds.of_reward(course, tuning, agent, rung).name == "errands"
    assert "errands" not in gymnasium.registry


def test_the_engine_names_no_grid_and_no_assignment():
    words = re.compile(
        r"ballfind|\bpits\b|four (moves|actions)|\barticle\b|tuned_(dqn|settings)|soft_dqn", re.IGNORECASE
    )
    files = [path for path in (ROOT / "grader").rglob("*") if path.suffix in (".py", ".jinja")]
    assert [path for path in files if path.parent.name != "worlds" and words.search(path.read_text())] == []


def test_the_lab_trains_and_shows_a_world_that_cannot_draw_itself(tmp_path):
    bundle = public_part(assembled(tmp_path / "course"))
    handout = write(tmp_path / "handout", {"mine.py": "def better(first, second): return first > second"})
    with opened(bundle, handout) as bench:
        run = bench.train(bench.plan("reward_backward"), lambda fraction: None)
        with bench.policy(run) as policy:
            frames = list(bench.arena(run.world).watch(policy, 2, seed=0, pictures=True))
    assert run.world == "backward" and run.weights["slope"] == pytest.approx(-1, abs=0.04)
    assert [(frame.episode, frame.step) for frame in frames] == [(e, s) for e in (1, 2) for s in range(4)]
    playing.save_gif(frames, tmp_path / "a.gif")
    assert Image.open(tmp_path / "a.gif").n_frames == 8


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("assignments/climb/assignment.toml", 'world = "backward"', 'world = "CartPole-v7"', "Did you mean CartPole-v"),
        ("assignments/climb/assignment.toml", "steps = 2", "stpes = 2", "Did you mean steps"),
        ("course.toml", '"dial:Dial", kwargs = { gain = 1.5 }', '"dial:Dail"', "dial cannot be made.*Dail"),
        ("course.toml", 'entry_point = "dial:Dial", kwargs = { gain = 1.5 }, ', "", "needs either"),
        ("reference/limits.py", "STEPS", "import torch\nSTEPS", "must not import torch"),
        ("reference/dial.py", "self.steps += 1", "self.stops += 1", r"dial.py, line \d+: AttributeError"),
        ("reference/dial.py", "self.np_random.uniform", "np.random.uniform", "does not do the same twice"),
        ("reference/dial.py", "Box(-2, 2, (1,))", "MultiBinary(2)", "must be Discrete or Box"),
    ],
)
def test_an_authors_slip_is_refused_with_its_cause(tmp_path, file, old, new, said):
    with pytest.raises(Refusal, match=said):
        assembled(tmp_path, {file: COURSE[file].replace(old, new)})


def test_two_bundles_may_have_different_worlds_of_one_name():
    worlds = {"dial": Declared(entry_point="dial:Dial", episodes=1)}
    arenas = [catalogue.arena(bundle_with(worlds, dial=DIAL, limits=f"STEPS = {n}"), "dial") for n in (1, 5)]
    short, long = (arena.mean_return(np.zeros_like, seed=0) for arena in arenas)
    assert short < 0 and long == pytest.approx(5 * short)


def test_the_usual_rule_equals_a_plain_loop():
    def lean(observations):
        return np.stack([-observations[:, 2], observations[:, 2]], axis=1)

    arena = catalogue.arena(bundle_with({"pole": Declared(id="CartPole-v1", episodes=103)}), "pole")
    env, steps = gymnasium.make("CartPole-v1"), 0
    for seed in np.random.default_rng(7).integers(2**31, size=103):
        (observation, _), ended = env.reset(seed=int(seed)), False
        while not ended:
            observation, _, ended, _, _ = env.step(int(observation[2] > 0))
            steps += 1
    assert arena.measure(lean, seed=7) == pytest.approx((steps / 103, steps / 103))


def test_a_world_without_a_time_limit_gets_one():
    arena = catalogue.arena(bundle_with({"cliff": Declared(id="CliffWalking-v1", episodes=1)}), "cliff")
    assert arena.mean_return(lambda states: np.zeros((len(states), 4)), seed=0) == -catalogue.MAX_EPISODE_STEPS


def test_observations_that_are_not_arrays_are_flattened_for_the_agent_and_the_judge_alike():
    trained_on, _ = make_many("Blackjack-v1", 2).reset(seed=0)
    shapes = set()

    def stick(observations):
        shapes.add(observations.shape[1:])
        return np.zeros((len(observations), 2))

    assert -1 < catalogue.arena(bundle_with(), "Blackjack-v1").mean_return(stick, seed=0) < 0.2
    assert shapes == {trained_on.shape[1:]}


def test_a_world_can_have_its_own_rule():
    rule = """
from grader.worlds.arena import Arena
class Halved(Arena):
    def choose(self, env, output):
        return self.best_action(output / 2)
Dial.arena = Halved
"""
    bundle = bundle_with({"dial": Declared(entry_point="dial:Dial")}, dial=DIAL + rule, limits="STEPS = 1")
    returns = catalogue.arena(bundle, "dial").measure(lambda shown: 2 * shown, seed=0)
    assert returns.mean == 0 and returns.greedy == pytest.approx(-0.5, abs=0.1)
