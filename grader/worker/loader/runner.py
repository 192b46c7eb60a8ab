"""Runs top-level statements one at a time, each on its budget.

A statement that raises before it has done anything is passed over. One that is stopped halfway is
reported to the judge, which starts the program again without it, so no half-finished state is graded.
"""

import ast
import builtins
import copy
import traceback
from collections.abc import Callable
from types import CodeType
from typing import Any

from grader.formats.programs import LeftOut, Omission, Plan, Reached
from grader.text import one_line
from grader.worker.loader import meter
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement, blocks
from grader.worker.runtime.causes import limit_behind
from grader.worker.runtime.memory import MemoryLimit

_REACH = "__reach__"  # the builtin that is called before each statement inside a `try` or `with`
_TOO_SLOW = Omission(
    "it does too much work to run before every check, as training or waiting does", is_slow=True, limit="top_level"
)
_TOO_LARGE = Omission("it uses too much memory", limit="memory")

Namespace = dict[str, Any]


class Runner:
    def __init__(self, tell_judge: Callable[[Reached | LeftOut], None], memory: MemoryLimit) -> None:
        self.plan = Plan()
        self.student_files: set[str] = set()
        self.not_run: dict[Statement, Omission] = {}
        self.must_restart = False
        self.has_exited = False  # a statement called sys.exit() as a way of ending
        self.is_metered: Callable[[Statement], bool] = lambda statement: True
        self._tell_judge, self._memory = tell_judge, memory
        self._attempted: list[Statement] = []
        self._meter = meter.Meter(self.student_files, self._on_overrun)
        self._reached: list[Statement] = []  # within the statement that is running, in order
        self._by_key: dict[str, Statement] = {}
        self._open_blocks = 0
        setattr(builtins, _REACH, self._reach)

    def run(self, statement: Statement, namespace: Namespace) -> None:
        if omission := self.plan.omitted.get(statement.key):
            self.not_run[statement] = omission
        else:
            self.attempt(statement, namespace)

    def attempt(self, statement: Statement, namespace: Namespace) -> None:
        """Run it, whatever the plan says."""
        self.not_run.pop(statement, None)
        self.student_files.add(statement.cell.label)
        self._attempted.append(statement)
        node = statement.node
        if isinstance(node, Broken):
            return
        try:
            code = statement.compiled(node.test if isinstance(node, ast.If) else self._marked(statement, node))
        except (SyntaxError, RecursionError, MemoryError) as error:  # such as a `break` outside any loop
            message = error.msg if isinstance(error, SyntaxError) else "it is too large or too deeply nested to read"
            statement.node = Broken(getattr(error, "lineno", None) or node.lineno, message, frozenset(statement.binds))
            return
        is_true = self._execute(statement, code, namespace)
        if isinstance(node, ast.If) and is_true is not None:
            for inner in node.body if is_true else node.orelse:
                self.run(statement.inner[inner], namespace)

    def why_not_run(self, statement: Statement) -> str:
        """For one that is not valid Python, or is among `not_run`."""
        quoted = f"{statement.place}\n    {statement.first_line}\n"
        if isinstance(statement.node, Broken):
            return f"{quoted}SyntaxError: {statement.node.message}"
        return f"{quoted}It was left out because {self.not_run[statement].reason}."

    def has_fallback_at(self, file: str, line: int) -> bool:
        """Whether the student's code would catch an ImportError at this line."""
        holders = [each for each in self._attempted if each.cell.label == file and each.holds_line(line)]
        return any(line in each.lines_with_a_fallback for each in holders)

    def _marked(self, statement: Statement, node: ast.stmt) -> ast.stmt:
        """A `try` or `with` runs whole, so that Python itself decides where an exception goes.

        So each statement inside it is announced by a call, and one that is left out is replaced by that call.
        """
        if not statement.inner:
            return node
        marked = copy.copy(node)
        if isinstance(marked, ast.Try):
            marked.handlers = [copy.copy(handler) for handler in marked.handlers]
        for owner, name in blocks(marked):
            parts = []
            for part in getattr(owner, name):
                inner = statement.inner[part]
                self._by_key[inner.key] = inner
                parts.append(_call_to_reach(inner.key, part))
                if inner.key not in self.plan.omitted:
                    parts.append(self._marked(inner, part))
            setattr(owner, name, parts)
        return marked

    def _execute(self, statement: Statement, code: CodeType, namespace: Namespace) -> bool | None:
        """Return the truth of the code's value, or None if it did not finish."""
        is_inside_a_block = self._open_blocks > 0  # it is in a file that a `try` imports
        is_a_block = isinstance(statement.node, ast.Try | ast.With)
        outer, self._reached = self._reached, []
        self._open_blocks += is_a_block
        try:
            with self._meter.paused():
                try:
                    self._begin(statement)
                    value = bool(eval(code, namespace))
                    self._meter.stop()
                except BaseException as error:  # an exit or an interrupt ends only this statement
                    self._meter.stop()
                    if isinstance(error, meter.Overran):
                        return None
                    if is_inside_a_block:
                        raise
                    self._pass_over(error, code, is_a_block)
                    return None
            return value
        finally:
            self._check_memory()
            self._open_blocks -= is_a_block
            self._reached = outer
            if outer:
                self._tell_judge(Reached(outer[-1].key))

    def _reach(self, key: str) -> None:
        self._meter.stop()
        self._check_memory()
        if omission := self.plan.omitted.get(key):
            self.not_run[self._by_key[key]] = omission
        self._begin(self._by_key[key])

    def _begin(self, statement: Statement) -> None:
        self._reached.append(statement)
        if not _only_defines(statement):
            self._tell_judge(Reached(statement.key))
        if self.is_metered(statement):
            self._meter.start(meter.GENEROUS_BUDGET if statement.key in self.plan.generous else meter.BUDGET)

    def _check_memory(self) -> None:
        if self._reached and not self.must_restart and self._memory.is_exceeded:
            self._leave_out(self._reached[-1], _TOO_LARGE)

    def _on_overrun(self) -> None:
        self._leave_out(self._reached[-1], _TOO_SLOW)

    def _pass_over(self, error: BaseException, code: CodeType, is_a_block: bool) -> None:
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code is code]
        holders = [each for each in self._reached if lines and each.holds_line(lines[0])]
        statement = holders[-1] if holders else self._reached[0]
        if isinstance(error, SystemExit) and not error.code:
            self.has_exited = True  # what it did before it exited is finished, so it stands
            return
        omission = self.not_run[statement] = _omission_after(error)
        is_a_loop = isinstance(statement.node, ast.For | ast.While)
        has_done_something = is_a_loop or (self._meter.spent > meter.LINE and not _is_import(statement))
        # After one statement has been stopped halfway, a later one may raise only because of that.
        if (is_a_block or has_done_something) and not self.must_restart:
            self._leave_out(statement, omission)

    def _leave_out(self, statement: Statement, omission: Omission) -> None:
        self.not_run[statement] = omission
        self.must_restart = True
        self._tell_judge(LeftOut(statement.key, omission))


def _call_to_reach(key: str, place: ast.stmt) -> ast.stmt:
    call = ast.Expr(ast.Call(ast.Name(_REACH, ast.Load()), [ast.Constant(key)], []))
    return ast.fix_missing_locations(ast.copy_location(call, place))


def _only_defines(statement: Statement) -> bool:
    node = statement.node
    return isinstance(node, ast.FunctionDef) and not node.decorator_list and not node.args.defaults


def _is_import(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Import | ast.ImportFrom)


def _omission_after(error: BaseException) -> Omission:
    if isinstance(error, EOFError):
        return Omission("it waits for the keyboard, and nobody is there")
    summary = one_line(traceback.format_exception_only(error)[-1].strip())
    missing_name = error.name if isinstance(error, NameError) else None
    return Omission(f"it raised {summary}", False, missing_name or "", limit_behind(error))
