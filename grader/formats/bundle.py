"""The bundle: everything that the judge knows about an assignment, in one JSON file.

The handout's has public suites only. The autograder's adds the hidden ones and the secret.
"""

import hashlib
from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.diagnosis import Algorithm, Aspect
from grader.formats.homework import Hole, Homework
from grader.formats.migrations.bundle import MIGRATIONS
from grader.formats.points import Points
from grader.formats.records import Suite
from grader.formats.runtime import MEMORY_MB, Runtime
from grader.formats.worlds import Declared
from grader.formats.written import Answer

IN_HANDOUT = Path("grading", "bundle.json")
IN_AUTOGRADER = Path("bundle.json")
HANDIN_SECONDS = 240  # on Gradescope's half a processor, eight of its ten minutes


class BundledTask(Struct, tag_field="kind", kw_only=True):
    """What every kind of task has. Each kind is a subclass, listed in `AnyTask`."""

    id: str
    points: Points
    needs: list[str] = []  # the tasks that must pass before this one is tried

    @property
    def may_earn_fractions(self) -> bool:
        """Whether any hand-in could get a score for it that is no whole number."""
        return self.points % 1 != 0


class Rule(BundledTask, tag="rule", kw_only=True):
    """A function or class that is probed on cases."""

    module: str
    checks: str  # the source of its pytest module
    probe: str  # the module that holds its probe
    changes: list[str]
    public: Suite
    hidden: Suite | None = None
    forbid: list[str] = []  # dotted names that the answer may not use
    builds_on: list[str] = []  # the earlier tasks that its reference calls
    helpers: dict[str, str] = {}  # private: for each of those, its module with the solution


class Settings(Rule, tag="settings", kw_only=True):
    """A function that returns an agent's settings. It has no one right answer, so it has no hidden cases."""


class Reward(BundledTask, tag="reward", kw_only=True):
    """A return that an agent must reach when it is trained with the student's rules."""

    agent: str
    world: str
    threshold: float
    tuned_by: str | None = None  # the task whose answer is the agent's settings
    changes: dict[str, Any] = {}  # to the agent's own settings
    rule: str = ""  # how the world measures an agent, in words

    @property
    def training(self) -> str:
        """What is trained. Rewards that agree on it share their trainings."""
        return repr((self.agent, self.world, sorted(self.changes.items())))


class WholeAgent(BundledTask, tag="agent", kw_only=True):
    """A function that trains a whole agent on any environment. Checks on small worlds decide it."""

    module: str
    probe: str  # the module that calls it in the worker
    # The source of its checks and their worlds, by module. No worker is sent it.
    check_modules: dict[str, str] = field(name="experiments")
    settings: dict[str, Any]  # what it is given, unless a check or a reward changes them
    mistakes: dict[str, str]  # the sentence of each
    tries: int
    seconds: float  # for one training of a check
    forbid: list[str] = []
    hidden: bool = False  # whether the checks run again on worlds drawn from the secret
    algorithm: Algorithm | None = None  # if the kit's own checks for it are among the task's
    is_continuous: bool = False  # whether those give it continuous actions
    learning_steps: int = 0  # in which they expect it to learn
    aspects: dict[Aspect, Points] = {}  # the points that an agent which fails keeps for each aspect that is sound

    @property
    def may_earn_fractions(self) -> bool:
        return any(points % 1 for points in [self.points, *self.aspects.values()])


class AgentReward(Reward, tag="agent_reward", kw_only=True):
    """A return that a whole agent must reach. `agent` is the id of its task."""


class RubricItem(Struct, forbid_unknown_fields=True, omit_defaults=True):
    text: str
    points: float
    id: str = ""  # says which item it is, whatever becomes of its text


class Written(BundledTask, tag="written", kw_only=True):
    """A question that a person marks. Only the private bundle has its rubric and model answer."""

    prompt: str
    rubric: list[RubricItem] = []
    model: Answer = field(default_factory=Answer)
    model_figures: dict[str, bytes] = {}  # by SHA-256


class HoleTask(BundledTask, tag="hole", kw_only=True):
    """A hole of a master, which its examples decide. Holes that can be right only together are one task."""

    holes: list[str]
    hidden: bool = False  # whether the examples run again on seeds drawn from the secret

    @property
    def may_earn_fractions(self) -> bool:
        return True


class TestedTask(BundledTask, tag="tested", kw_only=True):
    """A question of a master, which earns the points of each of the instructor's tests that passes."""

    tests: list[str]
    withheld: int = 0  # how many more it has in the private bundle
    is_all_or_nothing: bool = False

    @property
    def may_earn_fractions(self) -> bool:
        return True


class TrainedTask(TestedTask, tag="trained", kw_only=True):
    """A question with a test that a training must reach a threshold."""


AnyTask = Written | Rule | Settings | Reward | WholeAgent | AgentReward | HoleTask | TestedTask | TrainedTask


class Preset(Struct):
    agents: list[str]  # those that it has settings for
    needs: list[str]  # the rules that its training can reach


class Late(Struct, forbid_unknown_fields=True):
    grace_minutes: Annotated[float, Meta(ge=0, le=1e6)] = 0
    percent_per_day: Annotated[float, Meta(ge=0, le=100)] = 0
    max_percent: Annotated[float, Meta(ge=0, le=100)] = 100


class Bundle(Struct, kw_only=True):
    format: int = 2
    assignment: str
    tasks: list[AnyTask]  # in the order of grading: each comes after those that it needs
    modules: dict[str, str]  # the source of each stubbed module of the course, and of each probe
    agents: dict[str, list[str]]  # each agent that the modules hold, and the rules that it needs
    presets: dict[str, Preset]
    preload: list[str]  # what a worker imports before it meets any student's code
    packages: list[str]  # what is installed with the handout, by import name; see `runtime`
    elsewhere: dict[str, str]  # the course's other tasks, and the assignment of each
    experiments: dict[str, list[str]] = {}  # each that the lab can run, and the rules that it needs
    worlds: dict[str, Declared] = {}  # the course's own; any id in Gymnasium's registry is a world too
    seconds: float = 10
    training_seconds: float = 180
    python: str = ""  # every autograder has this version or a newer one
    handin_seconds: float | None = None  # see `budget`
    memory_mb: int = MEMORY_MB
    due: datetime | None = None
    late: Late | None = None
    time_zone: str = ""  # the course's clock, on which days late are counted
    secret: str = "public"
    solutions: dict[str, str] = {}  # private, and only where a tuned agent is trained with them
    requirements: list[str] = []  # the manifest's packages, as pip names them
    data: dict[str, bytes] = {}  # the data files that the modules read, by their paths in the handout
    release: str = ""  # the id of its handout
    changed_since: dict[str, list[str]] = {}  # for each earlier release, the tasks that have changed since
    prose: list[str] = []  # digests of the handout's paragraphs, code cells and sentences in code, in any release
    homework: Homework | None = None  # if it was made from a master

    def seed(self, *purpose: object) -> int:
        return seed_for(self.secret, *purpose)

    @property
    def budget(self) -> float:
        """The seconds that all of one hand-in's code may take. By default it grows with `training_seconds`."""
        return self.handin_seconds or max(HANDIN_SECONDS, 4 / 3 * self.training_seconds, 4 * self.seconds)

    @property
    def runtime(self) -> Runtime:
        """matplotlib is installed for a student's own use. A hand-in gets the real one only where it is graded."""
        probes = [self.modules.get(task.probe, "") for task in self.definitions]
        grades_plots = any("matplotlib" in text for text in [*self.requirements, *probes])
        packages = [name for name in dict.fromkeys(self.packages) if name != "matplotlib" or grades_plots]
        return Runtime(packages, self.python, self.memory_mb)

    @property
    def points(self) -> dict[str, Points]:
        """What each task is worth, in the order of grading."""
        return {task.id: task.points for task in self.tasks}

    @property
    def rules(self) -> list[Rule]:
        return [task for task in self.tasks if isinstance(task, Rule)]

    @property
    def whole_agents(self) -> list[WholeAgent]:
        return [task for task in self.tasks if isinstance(task, WholeAgent)]

    @property
    def definitions(self) -> list[Rule | WholeAgent]:
        """The tasks whose answer is a function or class of the student's."""
        return [task for task in self.tasks if isinstance(task, Rule | WholeAgent)]

    @property
    def hole_tasks(self) -> list[HoleTask]:
        return [task for task in self.tasks if isinstance(task, HoleTask)]

    @property
    def tested_tasks(self) -> list[TestedTask]:
        return [task for task in self.tasks if isinstance(task, TestedTask)]

    @property
    def rewards(self) -> list[Reward]:
        return [task for task in self.tasks if isinstance(task, Reward)]

    @property
    def questions(self) -> list[Written]:
        return [task for task in self.tasks if isinstance(task, Written)]

    @property
    def homes(self) -> dict[str, str]:
        """The module of each function or class that the student writes."""
        return {task.id: task.module for task in self.definitions}

    @property
    def answer_names(self) -> list[str]:
        """The global names that a student's answers bind. A method's is that of its class."""
        return list(dict.fromkeys([*self.homes, *(hole.root for hole in self._holes)]))

    @property
    def files_to_edit(self) -> set[str]:
        """By their paths in the handout. The notebook is not among them."""
        modules = {f"{module.replace('.', '/')}.py" for module in self.homes.values()}
        return modules | {hole.file for hole in self._holes if hole.file}

    @property
    def starter_code(self) -> list[str]:
        """Each module and each of a master's cells, as it is handed out."""
        of_a_master = [*self.homework.cells, *self.homework.files.values()] if self.homework else []
        return [*self.modules.values(), *of_a_master]

    @property
    def _holes(self) -> list[Hole]:
        return self.homework.holes if self.homework else []

    def task(self, task: str) -> AnyTask:
        return next(each for each in self.tasks if each.id == task)

    def with_needs(self, named: Collection[str]) -> list[AnyTask]:
        """These tasks and all that they need, or every task if none is named."""
        wanted = set(named or self.points)
        for task in reversed(self.tasks):
            if task.id in wanted:
                wanted.update(task.needs)
        return [task for task in self.tasks if task.id in wanted]

    def agent(self, task: str) -> WholeAgent:
        return next(agent for agent in self.whole_agents if agent.id == task)

    def rule(self, task: str) -> Rule:
        return next(rule for rule in self.rules if rule.id == task)


def seed_for(secret: str, *purpose: object) -> int:
    """A seed that is always the same for one secret and purpose, and gives away no other."""
    return int.from_bytes(hashlib.sha256(repr((secret, *purpose)).encode()).digest()[:7], "big")


class _Seal(Struct):
    sha256: str = ""


def _seal_of(body: bytes) -> bytes:
    return b',"sha256":"%s"}' % hashlib.sha256(body).hexdigest().encode()


def sealed(bundle: Bundle) -> bytes:
    """Its JSON, whose last key is the checksum of all that comes before it."""
    body = msgspec.json.encode(bundle).removesuffix(b"}")
    return body + _seal_of(body)


def parse(data: bytes, name: object) -> Bundle:
    bundle = storage.parse_json(data, Bundle, name, MIGRATIONS)
    body = data.rpartition(b',"sha256":')[0]
    if msgspec.json.decode(data, type=_Seal).sha256 and data.rstrip() != body + _seal_of(body):
        raise Refusal(
            f"{name} is damaged or has been edited: its checksum is wrong. Put back the copy that `grade generate` "
            "wrote. There is one in autograder/gradescope.zip."
        )
    return bundle


def parse_private(data: bytes, name: object) -> Bundle:
    bundle = parse(data, name)
    if bundle.secret == "public":
        raise Refusal(
            f"{name} is the public bundle, which has no hidden cases. "
            "Use the one in the autograder/ folder that `grade generate` wrote."
        )
    return bundle


def read(path: Path) -> Bundle:
    return parse(path.read_bytes(), path)


def read_private(autograder: Path) -> Bundle:
    path = find_private(autograder)
    return parse_private(path.read_bytes(), path)


def read_public(handout: Path) -> Bundle:
    return read(handout / IN_HANDOUT)


def handout_around(folder: Path) -> Path | None:
    """The handout that `folder` is, or is inside."""
    folder = folder.resolve()
    return next((place for place in (folder, *folder.parents) if (place / IN_HANDOUT).is_file()), None)


def find_handout(folder: Path) -> Path:
    if handout := handout_around(folder):
        return handout
    raise Refusal(
        f"{folder.resolve()} is not a handout: it has no {IN_HANDOUT.as_posix()}. "
        "Go to the folder that you were given, or name it."
    )


def find_private(autograder: Path) -> Path:
    if not (autograder / IN_AUTOGRADER).is_file():
        raise Refusal(f"{autograder} has no bundle.json. Name the autograder/ folder that `grade generate` wrote.")
    return autograder / IN_AUTOGRADER
