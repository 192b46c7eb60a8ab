"""`grader.notebook` as a student's code sees it, in a kernel and in a worker."""

import dis
import importlib
import sys
from types import FrameType, ModuleType
from typing import Any

CALLS = ["check", "learn", "experiment", "preview"]


class KeepsOwnNames(ModuleType):
    """`from grader.notebook import learn` leaves a `learn` of the student's as it is, whenever that line is run."""

    def __getattribute__(self, name: str) -> Any:
        caller = sys._getframe(1)
        if name == "__all__":
            return [call for call in CALLS if call not in caller.f_globals]
        if name in CALLS and name in caller.f_globals and _is_importing(caller, name):
            return caller.f_globals[name]
        return super().__getattribute__(name)


def _is_importing(frame: FrameType, name: str) -> bool:
    """Whether it is in `from ... import name` at the top level, with no `as`."""
    steps = [step for step in dis.get_instructions(frame.f_code) if step.offset >= frame.f_lasti]
    next_two = [(step.opname, step.argval) for step in steps if step.opname != "EXTENDED_ARG"][:2]
    return next_two == [("IMPORT_FROM", name), ("STORE_NAME", name)]


def install_inert() -> None:
    """A notebook's own calls of `check` and the others do nothing while it is being checked."""
    module = sys.modules["grader.notebook"] = KeepsOwnNames("grader.notebook")
    vars(module).update(dict.fromkeys(CALLS, lambda *arguments, **options: None))
    vars(importlib.import_module("grader")).update(notebook=module)
