"""Runs checks, which are pytest tests. They are collected once, then run on any number of hand-ins."""

import contextlib
import inspect
import os
import sys
import tempfile
import traceback
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from grader.errors import GraderFault
from grader.formats.bundle import Bundle
from grader.formats.result import Check
from grader.judge.examination import Examinations, Shortfall
from grader.judge.plugin import Checks, check_files, is_hidden, is_side_condition, task_of
from grader.text import one_line, printable

# Built-in plugins that would print, write or slow things down.
_UNUSED = (
    "terminal terminalprogress capture cacheprovider stepwise logging warnings faulthandler unraisableexception "
    "threadexception junitxml doctest pastebin assertion debugging legacypath unittest subtests"
)


class Ran(NamedTuple):
    check: Check
    is_side_condition: bool

    @property
    def loses_all(self) -> bool:
        return not self.is_side_condition and self.check.status in ("failed", "timed_out")


class CheckRunner(Checks):
    """A pytest session that the judge drives. pytest only reads the options, and is then told what to do when."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._items: dict[str, list[pytest.Item]] = defaultdict(list)
        self._error: BaseException | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="rlgrade-", ignore_cleanup_errors=True)
        files = check_files(bundle)
        for name, source in (files | {"pytest.ini": ""}).items():
            Path(self._folder.name, name).write_text(source, encoding="utf-8")
        try:
            with _own_pytest_settings():
                self._collect(self._folder.name)
        finally:
            for name in files:  # another bundle may have checks of the same name
                sys.modules.pop(name.removesuffix(".py"), None)
        if self._error:
            raise self._error

    def close(self) -> None:
        self._folder.cleanup()

    def _collect(self, folder: str) -> None:
        options = ["--noconftest", "--import-mode=importlib", "-c", f"{folder}/pytest.ini"]
        pytest.main([folder, *options, *(f"-pno:{name}" for name in _UNUSED.split())], [self])
        hooks = self._config.hook
        hooks.pytest_configure.call_historic(kwargs={"config": self._config})
        session = pytest.Session.from_config(self._config)
        hooks.pytest_sessionstart(session=session)
        session.perform_collect()
        for item in session.items:
            self._items[task_of(item)].append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self._config = config
        return 0

    def run(self, examinations: Examinations, task: str) -> list[Ran]:
        """Run the checks of one task. Once its points are lost, a hidden check that passed in public is skipped."""
        ran: list[Ran] = []
        passed: set[object] = set()
        for item in self._items_of(task):
            test = getattr(item, "function", item)
            if is_hidden(item) and test in passed and any(each.loses_all for each in ran if not each.check.hidden):
                ran.append(Ran(Check(_title(item), "skipped", hidden=True), is_side_condition(item)))
                continue
            ran.append(self._run(examinations, item))
            if ran[-1].check.status == "passed":
                passed.add(test)
        return ran

    def run_until_lost(self, examinations: Examinations, task: str, hidden: bool) -> list[Ran]:
        """Run the public checks of one task, or the hidden ones, as far as it takes to know their points."""
        ran = []
        for item in self._items_of(task):
            if is_hidden(item) == hidden:
                ran.append(self._run(examinations, item))
                if ran[-1].check.status != "passed":  # side conditions come last, so this settles it
                    break
        return ran

    def _items_of(self, task: str) -> list[pytest.Item]:
        if not self._items[task]:
            raise GraderFault(f"{task} has no checks.")
        return self._items[task]

    def _run(self, examinations: Examinations, item: pytest.Item) -> Ran:
        self.examinations = examinations
        self._error = GraderFault("The check was skipped.")  # until it is seen to have run
        self._config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        return Ran(_as_check(item, self._error), is_side_condition(item))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._error = GraderFault(f"The checks could not be loaded:\n{report.longreprtext}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keep the exception, and spare pytest the work of formatting it."""
        if call.excinfo or call.when == "call":
            self._error = call.excinfo.value if call.excinfo else None
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, call.when)  # type: ignore[arg-type]


def _title(item: pytest.Item) -> str:
    return (inspect.getdoc(getattr(item, "function", None)) or item.name).partition("\n")[0]


def _as_check(item: pytest.Item, error: BaseException | None) -> Check:
    check = Check(_title(item), "passed", is_hidden(item))
    if isinstance(error, Shortfall):
        check.title = error.title or check.title
        check.status, check.message, check.line = error.status, printable(error.message), error.line
        check.file = error.file and one_line(error.file)
        check.mistake, check.hint = error.name or (None, "")
        check.limit, check.hint = error.limit, f"{error.advice} {check.hint}".strip()
    elif isinstance(error, AssertionError) and traceback.extract_tb(error.__traceback__)[-1].filename == str(item.path):
        check.status, check.message = "failed", "" if check.hidden else printable(str(error))
    elif error:
        check.status = "grader_error"
        check.message = printable(str(error)) if isinstance(error, GraderFault) else type(error).__name__
        if not check.hidden and not isinstance(error, GraderFault):
            check.message = printable("".join(traceback.format_exception(error)[-3:]))
    return check


@contextlib.contextmanager
def _own_pytest_settings() -> Iterator[None]:
    """Keep the user's pytest plugins and options away from the judge."""
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)
