"""The pytest plugin that gives checks their evidence, under `grade` and under plain `pytest` alike."""

from collections.abc import Generator
from pathlib import Path

import pytest

from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle, Reward
from grader.handin.answers import HandIn
from grader.handin.files import gather
from grader.judge.rewards.attempts import Training
from grader.judge.rules.evidence import Evidence, Shortfall
from grader.judge.sitting import Sitting
from grader.sandbox.launcher import Launcher

# The judge's own deadlines come long before this one.
BACKSTOP_SECONDS = 6 * 3600


def check_files(bundle: Bundle) -> dict[str, str]:
    """The pytest module of each task, by file name."""
    reward = "from grader.checks import test_reward  # noqa: F401\n"
    sources = {rule.id: rule.checks for rule in bundle.rules} | {each.id: reward for each in bundle.rewards}
    return {f"test_{task}.py": source for task, source in sources.items()}


def task_of(item: pytest.Item) -> str:
    return item.path.stem.removeprefix("test_")


def is_hidden(item: pytest.Item) -> bool:
    return hasattr(item, "callspec") and bool(item.callspec.params.get("answer"))


class Checks:
    sitting: Sitting

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.rewards: dict[str, Reward] = {reward.id: reward for reward in bundle.rewards}

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "side_condition: failing only such checks costs half the points")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "answer" in metafunc.fixturenames and self.bundle.rule(task_of(metafunc.definition)).hidden:
            metafunc.parametrize("answer", [False, True], ids=["public", "hidden"], indirect=True)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        order = {task: index for index, task in enumerate(self.bundle.points)}
        items.sort(key=lambda item: (order.get(task_of(item), len(order)), is_hidden(item)))
        for item in items:
            item.add_marker(pytest.mark.timeout(BACKSTOP_SECONDS))

    @pytest.fixture
    def answer(self, request: pytest.FixtureRequest) -> Evidence:
        return self.sitting.evidence(task_of(request.node), is_hidden(request.node))

    @pytest.fixture
    def training(self, request: pytest.FixtureRequest) -> Training:
        return self.sitting.training(self.rewards[task_of(request.node)])


class InHandout(Checks):
    """For a student who types `pytest`."""

    def __init__(self, handout: Path, config: pytest.Config) -> None:
        super().__init__(bundles.read_public(handout))
        launcher = Launcher(self.bundle)
        config.add_cleanup(launcher.close)
        self.sitting = Sitting(launcher, HandIn(gather(handout), self.bundle))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            return (yield)
        except Shortfall as shortfall:
            self.sitting.unpassed.add(task_of(item))
            message = f"{task_of(item)}: {shortfall}"
        pytest.fail(message, pytrace=False)
