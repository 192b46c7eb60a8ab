"""A program that is written one statement at a time, and can be taken back to an earlier point."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grader.student.kernel.history import Code, Namespace

# For one global and all that it holds. Four times as much may be written in all.
MOST_STATEMENTS, MOST_CHARACTERS = 3000, 2**20


class CannotCopy(Exception):
    """This value cannot be written as source."""


class Fragment(NamedTuple):
    source: str
    origin: Code | None = None  # where the student wrote it
    module: str = ""  # where it runs, if not in `__main__`


class Global(NamedTuple):
    home: int  # the id of its namespace
    name: str


@dataclass
class PartialProgram:
    pieces: list[Fragment] = field(default_factory=list)
    characters: int = 0
    # By id. Each object is kept, so that its id is not reused.
    variables: dict[int, tuple[Any, str]] = field(default_factory=dict)
    wanted: dict[Global, Namespace] = field(default_factory=dict)  # the globals that some code reads
    settled: dict[Global, str | None] = field(default_factory=dict)  # their expressions, or None for no value
    borrowed: dict[Global, Namespace] = field(default_factory=dict)  # the globals that were set on the way
    modules: dict[int, Any] = field(default_factory=dict)  # those whose attributes the code may read
    words: set[str] = field(default_factory=set)  # the attributes that it may read
    limits: tuple[int, int] = (4 * MOST_STATEMENTS, 4 * MOST_CHARACTERS)

    def write(self, source: str, origin: Code | None = None, module: str = "") -> None:
        self.pieces.append(Fragment(source, origin, module))
        if origin is None:
            self.characters += len(source)
            self.require_room(0)

    def require_room(self, characters: int) -> None:
        if len(self.pieces) > self.limits[0] or self.characters + characters > self.limits[1]:
            raise CannotCopy

    def new_name(self) -> str:
        """It stays unused until a statement has been written."""
        return f"_kept_{len(self.pieces)}"

    def assign(self, expression: str) -> str:
        name = self.new_name()
        self.write(f"{name} = {expression}")
        return name

    def keep(self, value: Any, expression: str) -> str:
        """Give the value a variable, so that all who hold it share one copy."""
        self.variables[id(value)] = value, self.assign(expression)
        return self.variables[id(value)][1]

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """If the block meets a value that cannot be copied, it ends there, and all that it wrote is taken back."""
        before = {name: copy.copy(value) for name, value in vars(self).items()}
        statements, characters = self.limits
        self.limits = (
            min(statements, len(self.pieces) + MOST_STATEMENTS),
            min(characters, self.characters + MOST_CHARACTERS),
        )
        try:
            yield
        except Exception:  # CannotCopy, or whatever an object of the student's raises when it is looked at
            vars(self).update(before)
        finally:
            self.limits = statements, characters
