"""A master's own cells call its holes. Until those are written, such a cell gets a sentence, and Run All goes on."""

import linecache
import re
from traceback import walk_tb
from types import TracebackType
from typing import Any

from grader.reports import terminal

_STUB = ["# YOUR CODE HERE", "raise NotImplementedError()"]
_ASSIGNED = re.compile(r"(?m)^[ \t]*([\w, ]+)=(?!=)")


def pass_over_stubs(shell: Any) -> None:
    """Call it after the history has begun to listen, which must still hear that the cell stopped."""

    unset: dict[str, str] = {}  # each name that a stopped cell assigns, and the answer that it stopped for

    def unwritten_behind(error: BaseException | None) -> str:
        return unset.get(error.name or "", "") if isinstance(error, NameError) else _stub_behind(error)

    def show(_: Any, kind: type, error: BaseException, trace: TracebackType, tb_offset: int | None = None) -> None:
        if name := unwritten_behind(error):
            terminal.say(f"This cell stopped, since {name} is not written yet.")
        else:
            shell.showtraceback((kind, error, trace), tb_offset=tb_offset)

    def forgive(result: Any) -> None:
        if result is None:
            return
        assigned = _ASSIGNED.findall(result.info.raw_cell or "")
        names = [name for targets in assigned for name in re.findall(r"\w+", targets)]
        if name := unwritten_behind(result.error_in_exec):
            unset.update(dict.fromkeys(names, name))
            result.error_in_exec = None
        elif result.success:
            for each in names:
                unset.pop(each, None)

    shell.set_custom_exc((NotImplementedError, NameError), show)
    shell.events.register("post_run_cell", forgive)


def _stub_behind(error: BaseException | None) -> str:
    """The name of the answer whose stub, as it was handed out, raised this. Otherwise nothing."""
    if not isinstance(error, NotImplementedError) or not error.__traceback__:
        return ""
    frame, line = list(walk_tb(error.__traceback__))[-1]
    code = frame.f_code
    if [linecache.getline(code.co_filename, number).strip() for number in (line - 1, line)] != _STUB:
        return ""
    return "its answer" if code.co_name == "<module>" else getattr(code, "co_qualname", code.co_name)
