"""The pytest plugin that gives checks their evidence, under `grade` and under plain `pytest` alike."""

from collections.abc import Generator
from pathlib import Path

import pytest

from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.handin.files import gather
from grader.judge import Judge, kinds
from grader.judge.examination import Examinations, Shortfall
from grader.text import listed

# The names under which a check can ask for its task's evidence.
FIXTURES = ("answer", "training", "trial")
# For a dot of a task's id in its module's name. pytest would take a dot for a package, or `q1.2` for `q1_2`.
_DOT = "+"


def check_files(bundle: Bundle) -> dict[str, str]:
    """The pytest module of each task, by file name."""
    sources = {f"test_{task.id.replace('.', _DOT)}.py": kinds.kind_of(task).checks(task) for task in bundle.tasks}
    return {name: source for name, source in sources.items() if source}


def task_of(item: pytest.Item) -> str:
    return item.path.stem.removeprefix("test_").replace(_DOT, ".")


def is_hidden(item: pytest.Item) -> bool:
    if item.get_closest_marker("hidden"):
        return True
    return hasattr(item, "callspec") and any(item.callspec.params.get(name) for name in FIXTURES)


def is_side_condition(item: pytest.Item) -> bool:
    return item.get_closest_marker("side_condition") is not None


class Checks:
    examinations: Examinations  # of the hand-in that is being checked

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "side_condition: failing only such checks costs half the points")
        config.addinivalue_line("markers", "hidden: an instructor's test that no student may see")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        task = self.bundle.task(task_of(metafunc.definition))
        for name in FIXTURES:
            if name in metafunc.fixturenames and kinds.kind_of(task).has_hidden_inputs(task):
                metafunc.parametrize(name, [False, True], ids=["public", "hidden"], indirect=True)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        order = {task: index for index, task in enumerate(self.bundle.points)}
        items.sort(key=lambda item: (order.get(task_of(item), len(order)), is_hidden(item), is_side_condition(item)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._item = item  # asking for the fixture `request` would add a third to the time that pytest takes

    def _evidence(self) -> object:
        return self.examinations[task_of(self._item)].evidence(is_hidden(self._item))

    @pytest.fixture
    def answer(self) -> object:
        return self._evidence()

    @pytest.fixture
    def training(self) -> object:
        return self._evidence()

    @pytest.fixture
    def trial(self) -> object:
        return self._evidence()


class InHandout(Checks):
    """For a student who types `pytest`."""

    def __init__(self, handout: Path, config: pytest.Config) -> None:
        super().__init__(bundles.read_public(handout))
        judge = Judge(self.bundle)
        config.add_cleanup(judge.close)
        self.sitting = judge.sit(gather(handout), seconds=self.bundle.budget)
        config.add_cleanup(self.sitting.close)
        self.examinations = kinds.examinations(self.sitting)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        task = task_of(item)
        try:
            if waiting := self.sitting.waiting_for(task):
                raise Shortfall(f"needs {listed(waiting)}", "blocked")
            return (yield)
        except Shortfall as shortfall:
            self.sitting.unpassed.add(task)
            message = f"{task}: {shortfall}"
        pytest.fail(message, pytrace=False)
