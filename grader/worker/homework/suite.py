"""Has pytest run the instructor's test files, one test function at a time. unittest's classes go through it too.

There is one session, so fixtures last as long as they would for the instructor.
"""

import builtins
import inspect
import os
import tempfile
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from grader.agents import seed_everything
from grader.formats.homework import EARNED, ListedTest, ListedTests, NotRun, OpenHomework, TestStopped
from grader.formats.protocol import Reply
from grader.worker.homework import testing
from grader.worker.loader.runner import Runner

# Built-in plugins that would print, write or slow things down.
_UNUSED = (
    "terminal terminalprogress cacheprovider stepwise warnings faulthandler unraisableexception threadexception "
    "junitxml doctest pastebin assertion debugging"
)
_MOST_SHOWN = 2  # of the statements that did not run


class PytestRun:
    def __init__(self, runner: Runner, request: OpenHomework, send: Callable[[Reply], None]) -> None:
        self._runner, self._seed, self._send = runner, request.seed, send
        steps = {step.id: step for step in request.steps}
        self._targets = [steps[target] for target in request.targets]
        self._items: dict[str, list[pytest.Item]] = defaultdict(list)  # by function, one for each set of parameters
        self._problems: list[str] = []
        self._errors: list[BaseException] = []
        self._session: pytest.Session | None = None

    def collect(self) -> None:
        """Import the test files, and with them the student's. Tell the judge what in those did not run."""
        if self._session is None:
            self._session = self._start_session()
            for item in self._session.perform_collect():
                assert isinstance(item, pytest.Item)
                self._items[item.nodeid.partition("[")[0]].append(item)
            self._test_files = {_code_of(items[0])[0] for items in self._items.values()}
            self._runner.student_files -= self._test_files  # a traceback would show them as they were rewritten
        for statement in [each for each in self._runner.not_run if each.binds][:_MOST_SHOWN]:
            self._send(NotRun(self._runner.why_not_run(statement)))

    def _start_session(self) -> pytest.Session:
        """pytest only reads its options, and is then told what to do when."""
        scratch = Path(tempfile.mkdtemp())
        (scratch / "pytest.ini").touch()
        warnings.simplefilter("ignore", pytest.PytestWarning)  # they would pass for the student's prints
        os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="", PYTEST_PLUGINS="")
        options = ["--rootdir=.", "--confcutdir=.", f"--basetemp={scratch}/tmp", "-c", f"{scratch}/pytest.ini"]
        options += ["--import-mode=importlib", "--capture=no", *(f"-pno:{name}" for name in _UNUSED.split())]
        files = dict.fromkeys(step.node.partition("::")[0] for step in self._targets)
        pytest.main([*files, *options], [self])
        config = self._config
        vars(config.option).update(
            trace=False, usepdb=False, verbose=0
        )  # the unused plugins' options, which others ask
        config.pluginmanager.getplugin("capturemanager").start_global_capturing()
        config.hook.pytest_configure.call_historic(kwargs={"config": config})
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)
        return session

    def listed(self) -> ListedTests:
        runner = self._runner
        asked = {step.node for step in self._targets}
        failed = [each for each in runner.not_run if each.cell.path in asked or each.cell.path.endswith("conftest.py")]
        tests = [_described(node, items) for node, items in self._items.items()]
        return ListedTests(tests, [*map(runner.why_not_run, failed), *self._problems])

    def take(self, step: str) -> None:
        """Raises what the first of its sets of parameters to fail did."""
        place = [target.id for target in self._targets].index(step)
        items, following = self._to_run(place), self._to_run(place + 1)
        if not items:
            raise RuntimeError("\n".join(["pytest could not load this test.", *self._problems[:1]]))
        reporters, function = testing.reporters(self._send), getattr(items[0], "function", None)
        file, _ = _code_of(items[0])
        vars(builtins).update(reporters)
        self._errors.clear()
        seed_everything(self._seed)
        for item, next_item in zip(items, [*items[1:], next(iter(following), None)], strict=True):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=next_item)
        reporters[EARNED](getattr(function, "__score__", None))  # where Gradescope's `set_score` leaves it
        for error in self._errors[:1]:
            frames = traceback.walk_tb(error.__traceback__)
            self._send(TestStopped(next((line for frame, line in frames if frame.f_code.co_filename == file), 0)))
            is_pytests = isinstance(error, pytest.fail.Exception | pytest.skip.Exception)
            raise AssertionError(str(error)) if is_pytests else error

    def _to_run(self, place: int) -> list[pytest.Item]:
        items = self._items.get(self._targets[place].node, []) if place < len(self._targets) else []
        return [item for item in items if not _is_skipped(item)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self._config = config
        return 0

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._problems.append(f"{report.nodeid}: {report.longreprtext[-600:]}")

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keep the exception, and spare pytest the work of formatting it."""
        if call.excinfo:
            self._errors.append(call.excinfo.value.with_traceback(call.excinfo.tb))
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, call.when)  # type: ignore[arg-type]


def _code_of(item: pytest.Item) -> tuple[str, int]:
    code = getattr(inspect.unwrap(getattr(item, "function", print)), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("", 0)


def _is_skipped(item: pytest.Item) -> bool:
    """Or expected to fail, by its decorators."""
    marks = [mark for mark in item.iter_markers() if mark.name in ("skip", "skipif", "xfail")]
    owners = [getattr(item, "function", None), getattr(item, "cls", None)]
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    is_marked = any(mark.name == "skip" or not mark.args or any(mark.args) for mark in marks)
    return is_marked or any(getattr(owner, flag, False) for owner in owners for flag in flags)


def _described(node: str, items: list[pytest.Item]) -> ListedTest:
    """Gradescope's decorators leave their values as attributes of the function."""
    function, mark = getattr(items[0], "function", None), items[0].get_closest_marker("points")
    weight = getattr(function, "__weight__", None)
    points = next(iter([*mark.args, *mark.kwargs.values()]), "nothing") if mark else weight
    is_visible = getattr(function, "__visibility__", "visible") == "visible"
    file, line = _code_of(items[0])
    return ListedTest(
        node=node,
        file=file,
        line=line,
        points=points if points is None or type(points) in (int, float) else repr(points),
        is_weighted=weight is not None,
        number=str(getattr(function, "__number__", "")),
        is_marked_hidden=not is_visible or any(item.get_closest_marker("hidden") for item in items),
        is_skipped=all(map(_is_skipped, items)),
    )
