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
from grader.judge.examination import Shortfall
from grader.judge.plugin import Checks, check_files, is_hidden, task_of
from grader.judge.sitting import Sitting
from grader.text import one_line, printable

# Built-in plugins that would print, write or slow things down.
_UNUSED = (
    "terminal terminalprogress capture cacheprovider stepwise logging warnings faulthandler unraisableexception "
    "threadexception junitxml doctest pastebin assertion debugging legacypath unittest subtests"
)


class Ran(NamedTuple):
    check: Check
    is_side_condition: bool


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

    def run(self, sitting: Sitting, task: str) -> list[Ran]:
        """Run the checks of one task."""
        self.sitting = sitting
        items = self._items[task]
        if not items:
            raise GraderFault(f"{task} has no checks.")
        ran = []
        for item, following in zip(items, [*items[1:], None], strict=True):
            self._error = GraderFault("The check was skipped.")  # until it is seen to have run
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            ran.append(Ran(_as_check(item, self._error), item.get_closest_marker("side_condition") is not None))
        return ran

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


def _as_check(item: pytest.Item, error: BaseException | None) -> Check:
    title = (inspect.getdoc(getattr(item, "function", None)) or item.name).partition("\n")[0]
    check = Check(title, "passed", is_hidden(item))
    if isinstance(error, Shortfall):
        check.status, check.message, check.line = error.status, printable(error.message), error.line
        check.file = error.file and one_line(error.file)
        check.mistake, check.hint = error.name or (None, "")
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
