"""An exception as the judge is told of it."""

import linecache
import re
import traceback
from collections.abc import Container
from types import FrameType

from grader.formats.protocol import Raised
from grader.text import printable
from grader.worker.runtime.causes import limit_behind

FRAMES, LINES = 8, 40


def describe(error: BaseException, student_files: Container[str]) -> Raised:
    """With only the student's own part of its traceback."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame, line) for frame, line in frames if frame.f_code.co_filename in student_files and line][-FRAMES:]
    if isinstance(error.__cause__, ModuleNotFoundError):  # NumPy puts a riddle of its own in its place
        error = error.__cause__
    text = printable(str(error), 1000)
    lines = [
        f"{frame.f_code.co_filename}, line {line}, in {frame.f_code.co_name}\n    {_source(frame, line).strip()}"
        for frame, line in own
    ]
    lines.append(f"{type(error).__name__}: {text}".removesuffix(": "))
    raised = Raised(type(error).__name__, text, printable("\n".join(lines), 4000), limit=limit_behind(error))
    for frame, line in own[-1:]:
        raised.file, raised.line = frame.f_code.co_filename, line
        first = max(frame.f_code.co_firstlineno, line - LINES)
        raised.code = printable("\n".join(_source(frame, each) for each in range(first, line + 1))[-2000:])
        named = set(frame.f_locals) & set(re.findall(r"\w+", _source(frame, line)))
        kinds = {type(frame.f_locals[name]) for name in named}
        raised.types = sorted(printable(f"{kind.__module__}.{kind.__name__}", 100) for kind in kinds)
    return raised


def _source(frame: FrameType, line: int) -> str:
    return linecache.getline(frame.f_code.co_filename, line).rstrip()
