"""Follows the program's own statements, and notes the numbers that each one produces.

The reading later looks a wrong number up here, to find the line that first made it. That works alike for tensors,
arrays and Python's floats.
"""

import ast
import contextlib
import functools
import linecache
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import CodeType, FrameType, ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch

from grader.formats.tape import MOST_STEPS, SETTING_NAMES, Produced
from grader.worker.recorder.clock import Clock

_MOST_RUNS, _MOST_NUMBERS = 400, 2**14  # that are noted of one statement
_A_REWARD = re.compile(r"(?i)^(?!.*(total|sum|(?<![a-z])ep|hist|all|avg|mean|run))(.*(rew|shaped)|r\d?$|r_|.*_r$)")
_MOST_FIELDS = 10  # of a transition
_LOOK_UP_EVERY = 5000  # lines

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def untraced(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For the recorder's own work, which tracing would only slow. From Python 3.12 on, switching costs more."""

    @functools.wraps(function)
    def run_untraced(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return function(*arguments, **options)
        finally:
            sys.settrace(tracer)

    return run_untraced if sys.version_info < (3, 12) else function


@dataclass
class Watched:
    """A simple statement, or the first line of a compound one."""

    place: int
    results: list[CodeType] = field(default_factory=list)  # evaluated after it, each gives something that it made
    returns: bool = False
    names_a_reward: bool = False
    runs: int = 0
    numbers: int = 0


class Lines:
    def __init__(self, clock: Clock, look_up: Callable[[], None]) -> None:
        """`look_up` is called now and then, even in a loop that does nothing else."""
        self.is_noting = True
        self._clock, self._tape, self._look_up = clock, clock.tape, look_up
        self._files: dict[str, dict[int, Watched]] = {}
        self._searched: set[CodeType] = set()
        self._count = 0

    def start(self) -> None:
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        file = frame.f_code.co_filename
        if file not in self._clock.own_files or frame.f_code.co_name.endswith(("comp>", "expr>")):
            return None
        if file not in self._files:
            self._files[file] = self._statements_in(file)
        statements, running = self._files[file], None

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal running
            now = statements.get(frame.f_lineno) if event == "line" else None
            if running and now is not running and event != "exception":
                self._after(running, frame, argument)
            if event == "return" and frame.f_code not in self._searched:
                self._searched.add(frame.f_code)
                self._note_settings(frame.f_locals)
            running = now
            if now:
                self._tape.last_run[now.place] = self._clock.time
            self._count += 1
            if self._count % _LOOK_UP_EVERY == 0:
                self._look_up()
            return on_event

        return on_event

    def _after(self, statement: Watched, frame: FrameType, returned: Any) -> None:
        has_enough = statement.runs >= _MOST_RUNS or statement.numbers >= _MOST_NUMBERS
        if not self.is_noting or (has_enough and (not statement.names_a_reward or statement.numbers > MOST_STEPS)):
            return
        statement.runs += 1
        with torch._C.DisableTorchFunction(), contextlib.suppress(Exception):  # whatever the program's objects raise
            values = [eval(result, frame.f_globals, frame.f_locals) for result in statement.results]
            for value in [returned] if statement.returns else values:
                if data := _floats_in(float(value) if statement.names_a_reward and type(value) is int else value):
                    statement.numbers += len(data) // 4
                    produced = Produced(self._clock.tick(), statement.place, data, statement.names_a_reward)
                    self._tape.produced.append(produced)

    def _statements_in(self, file: str) -> dict[int, Watched]:
        lines = [re.sub(r"^(\s*)[%!].*", r"\1pass", line) for line in linecache.getlines(file)]
        statements: dict[int, Watched] = {}
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            for node in ast.walk(ast.parse("".join(lines))):  # an inner statement comes later, and takes its lines
                if isinstance(node, ast.stmt):
                    returns = isinstance(node, ast.Return) or isinstance(getattr(node, "value", None), ast.Yield)
                    watched = Watched(self._clock.place_of(file, node.lineno), returns=returns)
                    watched.results = [compile(ast.unparse(each), "<result>", "eval") for each in _results_of(node)]
                    names = [ast.unparse(each) for each in _results_of(node)]
                    watched.names_a_reward = len(names) == 1 and bool(_A_REWARD.search(names[0]))
                    statements |= dict.fromkeys(range(node.lineno, (node.end_lineno or node.lineno) + 1), watched)
        return statements

    def note_settings_in_reach(self) -> None:
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if frame.f_code.co_filename in self._clock.own_files:
                self._note_settings(frame.f_globals)
                self._note_settings(frame.f_locals)
            frame = frame.f_back

    def _note_settings(self, names: Any, depth: int = 2) -> None:
        for name, value in list(names.items())[:500]:
            if isinstance(value, float):
                for setting, pattern in SETTING_NAMES.items():
                    if re.search(pattern, str(name)) and value not in self._tape.named.setdefault(setting, []):
                        self._tape.named[setting].append(float(value))
            elif depth and not str(name).startswith("__") and not _is_a_librarys(value):
                with contextlib.suppress(Exception):
                    self._note_settings(value if isinstance(value, dict) else vars(value), depth - 1)


def _is_a_librarys(value: Any) -> bool:
    """A module, or one of torch's objects: a schedule of learning rates has a `gamma` too."""
    return isinstance(value, ModuleType) or type(value).__module__.startswith("torch.")


def _results_of(node: ast.stmt) -> list[ast.expr]:
    """Expressions that give what a statement has just made, and that do nothing else."""
    match node:
        case ast.Assign(targets=targets):
            results = [part for each in targets for part in getattr(each, "elts", [each])]
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            results = [target]
        case ast.Expr(ast.Call(func=ast.Attribute(value=owner, attr="append" | "appendleft" | "insert" as verb))):
            results = [ast.Subscript(owner, ast.Constant(-1 if verb == "append" else 0))]
        case _:
            results = []
    return [each for each in results if not any(isinstance(part, ast.Call | ast.Starred) for part in ast.walk(each))]


def _is_mixed(items: list[Any]) -> bool:
    return len(items) > 1 and type(items[0]) is not type(items[1])


def _floats_in(value: Any) -> bytes:
    is_a_record = isinstance(value, tuple | dict) or (isinstance(value, list) and _is_mixed(value))
    if is_a_record and len(value) < _MOST_FIELDS:
        return b"".join(map(_floats_in, value.values() if isinstance(value, dict) else value))
    if isinstance(value, torch.Tensor) and value.is_floating_point():
        value = value.detach().numpy()
    elif isinstance(value, float) or (isinstance(value, list) and value and isinstance(value[0], float)):
        value = np.array(value)
    if isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f" and value.size <= _MOST_NUMBERS:
        return bytes(value.astype(np.float32).tobytes())
    return b""
