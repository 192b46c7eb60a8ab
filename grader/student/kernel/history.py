"""The code that a kernel was given: its cells, and each version of the student's files.

It never decides what the kernel holds. It is where the source of a live object is looked up.
"""

import ast
import contextlib
import math
import re
import sys
import textwrap
import time
import tokenize
import traceback
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from grader.worker.loader import magics, names
from grader.worker.loader.parsing import Broken, parse
from grader.worker.loader.statements import COMPOUND, blocks

Namespace = dict[str, Any]

_INSTALLED = re.compile(r"\b(site|dist)-packages\b")
_RUN = re.compile(r"%run[ \t]+(?:-\S+[ \t]+)*[\"']?([^\s\"']+)")


@dataclass(eq=False)
class Code:
    """One run of a cell, or one version of a file."""

    source: str
    file: str = ""  # its path in the handout, if it is a file
    stopped_at: float = math.inf  # the line at which it raised or was interrupted
    time: float = field(default_factory=time.time)
    cell_id: str | None = None  # in the notebook, if the front end tells

    @cached_property
    def python(self) -> str:
        python = self.source if self.file else magics.python_of_cell(self.source)
        return textwrap.dedent(python) if python.lstrip("\n").startswith((" ", "\t")) else python

    @cached_property
    def whole_statements(self) -> list[ast.stmt]:
        return [node for node in parse(self.python) if not isinstance(node, Broken)]

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Those at the top level, also inside `if`, `try` and `with`."""
        return list(_flattened(self.whole_statements))

    def has_run(self, node: ast.stmt | ast.expr) -> bool:
        return (node.end_lineno or node.lineno) < self.stopped_at


class SourceNode(NamedTuple):
    """A statement or a lambda, and the code in which it stands."""

    code: Code
    node: Any


def _flattened(nodes: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    for node in nodes:
        if isinstance(node, COMPOUND):
            yield from _flattened(inner for owner, name in blocks(node) for inner in getattr(owner, name))
        else:
            yield node


def statements_naming(name: str, codes: list[Code]) -> Iterator[SourceNode]:
    """The statements that have run and may mention this name, the latest first."""
    for code in reversed(codes):
        if name in code.source:
            yield from (SourceNode(code, node) for node in reversed(code.statements) if code.has_run(node))


class History:
    def __init__(self, shell: Any, handout: Path, course: dict[str, str]) -> None:
        """It listens to IPython's `shell` from now on. `course` has the source of the course's modules."""
        self.namespace: Namespace = shell.user_ns
        self.hidden: Namespace = shell.user_ns_hidden  # what IPython put there itself
        self.handout, self._course = handout.resolve(), course
        self.cells = [Code(source) for source in shell.history_manager.input_hist_raw[1:]]
        self.versions: dict[str, list[Code]] = defaultdict(list)  # by file, oldest first
        self._running = self.cells[-1:]
        self._stamps: dict[Path, object] = {}
        self._modules_seen: set[str] = set()
        self._read_files()
        shell.events.register("pre_run_cell", self._on_start)
        shell.events.register("post_run_cell", self._on_end)

    def _on_start(self, info: Any) -> None:
        self.cells.append(Code(info.raw_cell, cell_id=getattr(info, "cell_id", None)))
        self._running.append(self.cells[-1])  # a magic such as %%capture runs a cell inside a cell

    def _on_end(self, result: Any) -> None:
        if result is None or not self._running or self._running[-1].source != result.info.raw_cell:
            return
        cell = self._running.pop()
        cell.stopped_at = math.inf if result.success else 0
        if result.error_in_exec is not None:
            self._note_line(cell, traceback.walk_tb(result.error_in_exec.__traceback__))
        self._read_files()

    def catch_up(self) -> None:
        """Note how far the cell that is running has got, and what it has imported."""
        if self._running:
            frames = list(traceback.walk_stack(sys._getframe()))
            self._note_line(self._running[-1], reversed(frames))
        self._read_files()

    def _note_line(self, cell: Code, outermost_first: Iterable[tuple[FrameType, int]]) -> None:
        lines = [
            line
            for frame, line in outermost_first
            if frame.f_globals is self.namespace and frame.f_code.co_name == "<module>"
        ]
        if lines:
            # IPython numbers a cell from its first line of Python, and runs a magic's body one frame down.
            is_magic = cell.source.lstrip().startswith("%%")
            skipped = cell.source[: len(cell.source) - len(cell.source.lstrip())].count("\n")
            cell.stopped_at = skipped + (lines[-1] + 1 if is_magic else lines[0])

    def _read_files(self) -> None:
        """Keep each version, since a file may be edited long after the kernel has imported it."""
        for path in self._new_files():
            self._stamps.setdefault(path, None)
        for path, stamp in self._stamps.items():
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                status = path.stat()
                if stamp != (status.st_mtime_ns, status.st_size):
                    self._stamps[path] = status.st_mtime_ns, status.st_size
                    with tokenize.open(path) as opened:
                        file = path.relative_to(self.handout).as_posix()
                        self.versions[file].append(Code(opened.read(), file))

    def _new_files(self) -> list[Path]:
        new = sys.modules.keys() - self._modules_seen
        self._modules_seen |= new
        files = [vars(module).get("__file__") for name in new if hasattr(module := sys.modules.get(name), "__dict__")]
        files += [name.removesuffix(".py") + ".py" for cell in self.cells[-1:] for name in _RUN.findall(cell.source)]
        return [self.handout / own for file in files if (own := self.path_in_handout(file))]

    def path_in_handout(self, file: object) -> str:
        """Empty for a library's file or the kit's, even if those are installed inside the handout."""
        if not isinstance(file, str) or not file.endswith(".py") or _INSTALLED.search(file):
            return ""
        path = Path(file).resolve()
        if not path.is_relative_to(self.handout) or path.is_relative_to(Path(__file__).resolve().parents[2]):
            return ""
        return path.relative_to(self.handout).as_posix()

    def is_own(self, namespace: Namespace) -> bool:
        """Whether it is the notebook's, or that of a file which the student wrote or edited."""
        name = namespace.get("__name__")
        if namespace is self.namespace or name == "__main__":
            return True
        versions = self.versions.get(self.path_in_handout(namespace.get("__file__")), [])
        return any(version.source.strip() != self._course.get(str(name), "\0").strip() for version in versions)

    def code_of(self, namespace: Namespace) -> list[Code]:
        """Where the contents of this namespace may have been defined, the likeliest last."""
        every_file = [version for versions in self.versions.values() for version in versions]
        if namespace is self.namespace:
            return every_file + self.cells
        return self.versions.get(self.path_in_handout(namespace.get("__file__"))) or every_file

    def makers_of(self, name: str, namespace: Namespace) -> Iterator[SourceNode]:
        """The statements that have set this global, the latest first."""
        for passage in statements_naming(name, self.code_of(namespace)):
            if name in names.bound_by(passage.node):
                yield passage
