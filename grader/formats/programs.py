"""A hand-in as it is sent to a worker, and what the worker reports about running it."""

import hashlib
from collections.abc import Iterable
from enum import IntEnum
from typing import Annotated

from msgspec import Meta, Struct

from grader.formats.runtime import LimitId

Count = Annotated[int, Meta(ge=0, le=10**7)]
Sentence = Annotated[str, Meta(max_length=5000)]


class Cell(Struct, frozen=True):
    path: str  # of the file that was handed in
    number: int | None  # None for a whole script
    source: str
    module: str = ""  # in a kernel's transcript, the module in which it runs, if that is not `__main__`

    @property
    def label(self) -> str:
        return self.path if self.number is None else f"{self.path}, cell {self.number}"


class Standing(IntEnum):
    """An answer in a file of a higher standing wins over one in a lower, without a word."""

    NOTES = 0  # text that is not named as code
    EARLIER = 1  # an earlier upload, or an earlier pack
    CURRENT = 2
    LIVE = 3  # the transcript of what a notebook's kernel holds


class Document(Struct, eq=False):
    """A script, a notebook, or a file that a notebook writes."""

    path: str
    cells: list[Cell]
    sha256: str = ""
    standing: Standing = Standing.CURRENT
    is_notebook: bool = False
    writer: str | None = None  # the path of the notebook whose `%%writefile` cells these are

    @property
    def text(self) -> str:
        separator = "\n" if self.is_notebook else ""
        return separator.join(cell.source for cell in self.cells)

    def mentions(self, words: str) -> bool:
        return any(words in cell.source for cell in self.cells)


class Work(Struct):
    """All that a worker gets of a hand-in. A document is referred to by its index."""

    documents: list[Document]
    data: dict[str, bytes] = {}  # the other files, by path


class Omission(Struct, frozen=True):
    """Why a top-level statement is not run."""

    reason: Sentence  # it follows "because"
    is_slow: bool = False  # it outran its budget, as opposed to raising
    missing_name: Sentence = ""  # after a NameError, the name that was not defined
    limit: LimitId | None = None  # that stopped it


class Plan(Struct):
    """How to run one program. A statement's key stays the same when other statements are edited."""

    omitted: dict[str, Omission] = {}
    generous: set[str] = set()  # the statements that get the larger budget


class Effort(IntEnum):
    """A definition with more effort in it always wins over one with less."""

    STUB = 0
    TOKEN = 1  # an empty body, or starter code left as it was
    BROKEN = 2  # it is not valid Python, or its statement could not be run
    ANSWER = 3


class Binding(Struct):
    """What a program left under the name of a task."""

    effort: Effort
    document: Count  # where it is defined, which for an imported answer is not the program itself
    cell: Count | None
    line: Count
    error: Sentence = ""  # why it is broken
    lacks: list[Sentence] = []  # each statement that it depends on and that was not run, and why
    limit: LimitId | None = None  # that stopped its own statement, or one of those
    packages: list[Sentence] = []  # what it imports from outside the hand-in, and has no fallback for
    digest: Sentence = ""  # of the statements that it depends on, whatever their layout
    text_digest: Sentence = ""  # of the same statements as they were typed, which is the same under any Python


class Reached(Struct, tag=True):
    """This statement is about to run. If the worker is then lost, it is the one to leave out."""

    key: Sentence


class LeftOut(Struct, tag=True):
    """This statement was stopped halfway, so the program must be started again without it."""

    key: Sentence
    omission: Omission


class Loaded(Struct, tag=True):
    """The program ran to its end, and no statement was stopped halfway."""

    bindings: dict[str, Binding]
    wanted: list[Sentence]  # the keys of the slow statements that an answer depends on
    documents: list[Count]  # those that it ran or may import
    data: list[Sentence]  # the data files that its code names
    warnings: list[Sentence]


def digest_of_code(pieces: Iterable[str]) -> str:
    """The same whatever the pieces' order, their blank lines and the spaces at the ends of their lines."""
    tidied = {tuple(line.rstrip() for line in piece.split("\n") if line.strip()) for piece in set(pieces)}
    return hashlib.sha256(repr(sorted(tidied - {()})).encode()).hexdigest()[:16]
