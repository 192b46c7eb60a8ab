"""Finds the student's copy of the homework in a hand-in, and lays out around it the files that it needs."""

import contextlib
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import msgspec

from grader.formats.homework import FindHoles, FoundHoles, HolePlace, Homework
from grader.formats.programs import Cell, Document, Effort, Omission, Plan, Standing, Work, digest_of_code
from grader.formats.protocol import Load, Reply
from grader.formats.result import File
from grader.judge.answers import MAX_ANSWERS
from grader.judge.sitting import Sitting
from grader.judge.worker import Stopped
from grader.text import listed

_MOST_TRIED = 12  # documents that may be the notebook
_OF_THE_KIT = re.compile(r"^(import grader\.notebook|check\()", re.MULTILINE)  # in a cell that the kit added
_COPY_MARK = re.compile(r"(-\d+| ?\(\d+\))(?=\.py$)")  # what browsers and Canvas add to a file's name


@dataclass(eq=False)
class Copy:
    """One version of the whole homework. A tidy hand-in has just one."""

    work: Work
    entry: int
    own: list[Document]  # the student's notebook and edited files, as they were handed in
    places: dict[str, HolePlace] = field(default_factory=dict)
    resemblance: int = 0
    omitted: dict[str, Omission] = field(default_factory=dict)  # each statement that has lost a worker

    @property
    def name(self) -> str:
        return listed(document.path for document in self.own[:3])

    def with_files(self, files: dict[str, bytes]) -> Work:
        """`files` are by their paths in the handout."""
        entry = self.work.documents[self.entry].path
        root = entry[: entry.rfind("/") + 1]
        return Work(self.work.documents, self.work.data | {root + name: data for name, data in files.items()})

    def has_begun(self, holes: list[str]) -> bool:
        return any(hole in self.places and self.places[hole].effort != Effort.STUB for hole in holes)

    def is_untouched(self, holes: list[str]) -> bool:
        """Whether each of these is there, and as it was handed out."""
        return bool(holes) and all(hole in self.places for hole in holes) and not self.has_begun(holes)

    def path_of(self, place: HolePlace) -> str:
        cells = self.work.documents[min(place.document, len(self.work.documents) - 1)].cells
        return cells[0].path if cells else ""


def as_told(homework: Homework) -> Homework:
    """What any worker may know of it."""
    return msgspec.structs.replace(homework.public_part(), tests=[], examples=[])


class Copies:
    def __init__(self, sitting: Sitting) -> None:
        assert sitting.bundle.homework
        self._sitting, self._homework = sitting, sitting.bundle.homework
        self._documents = [each for each in sitting.handin.work.documents if each.standing > Standing.NOTES]
        self._versions = {file: self._versions_of(file) for file in self._homework.files}
        self.all = self._choose([self._surveyed(copy) for copy in self._candidates()])

    @property
    def files(self) -> list[File]:
        """The student's files that were graded, with the other code and the data that those name."""
        used = [document for copy in self.all for document in copy.own]
        for document in used:  # it grows
            stems = {each: PurePosixPath(each.path).stem for each in self._documents if not each.is_notebook}
            used += [each for each, stem in stems.items() if each not in used and document.mentions(stem)]
        given = self._homework.files.values()
        digests = {each.writer or each.path: each.sha256 for each in used if each.sha256 and each.text not in given}
        for upload in self._sitting.handin.uploads:
            is_named = any(each.mentions(PurePosixPath(upload.path).name) for each in used)
            if is_named and upload.data not in self._sitting.bundle.data.values() and not upload.path.endswith(".py"):
                digests.setdefault(upload.path, self._sitting.handin.digest_of(upload.path))
        return [File(path, digest) for path, digest in sorted(digests.items())]

    @property
    def code_digest(self) -> str:
        paths = {file.path for file in self.files}
        return digest_of_code(cell.source for each in self._documents for cell in each.cells if cell.path in paths)

    def answering(self, holes: list[str]) -> list[Copy]:
        """Those in which any of these holes is begun, or else the likeliest."""
        return [copy for copy in self.all if copy.has_begun(holes)] or self.all[:1]

    def _versions_of(self, file: str) -> list[Document]:
        """The student's edited versions of one of the handout's files."""
        found = {}
        for document in self._documents:
            shared = {each: _shared_ending(document.path, each) for each in self._homework.files}
            if shared[file] and shared[file] == max(shared.values()) and not document.writer:
                found[document] = (document.standing, shared[file])
        edited = [each for each in found if each.text.split() != self._homework.files[file].split()]
        best = max((found[each] for each in edited), default=None)
        return list({each.text: each for each in edited if found[each] == best}.values())

    def _candidates(self) -> list[Copy]:
        count = min(max([1, *map(len, self._versions.values())]), MAX_ANSWERS)
        if not self._homework.notebook:
            return [self._laid_out(None, number) for number in range(count) if self._documents]
        lines = {line.strip() for cell in self._homework.cells for line in cell.split("\n")} - {""}
        names = {hole.root for hole in self._homework.holes if not hole.file}
        shared = {
            each: len(lines.intersection(map(str.strip, each.text.split("\n")))) + sum(map(each.mentions, names))
            for each in self._documents
            if not each.writer and not any(_shared_ending(each.path, file) for file in self._homework.files)
        }
        likeliest = sorted(filter(shared.get, shared), key=lambda each: (-each.standing, -shared[each]))
        distinct = list({each.text: each for each in reversed(likeliest)}.values())[::-1]
        if not distinct and any(self._versions.values()):  # only modules were handed in
            cells = [Cell(self._homework.notebook, None, source) for source in self._homework.cells]
            distinct = [Document(self._homework.notebook, cells, is_notebook=True)]
        return [self._laid_out(each, number) for each in distinct[:_MOST_TRIED] for number in range(count)]

    def _laid_out(self, notebook: Document | None, number: int) -> Copy:
        """Each of the handout's files is put where it was handed out, in the student's version if there is one."""
        edited = {file: found[min(number, len(found) - 1)] for file, found in self._versions.items() if found}
        roots = [each.path.removesuffix(file) for file, each in edited.items() if f"/{each.path}".endswith(f"/{file}")]
        root = notebook.path[: notebook.path.rfind("/") + 1] if notebook else next(iter(roots), "")
        entry = notebook or Document(f"{root}__main__.py", [Cell(f"{root}__main__.py", None, "")])
        work = self._sitting.handin.work
        by_path = {document.path: document for document in work.documents if document.path != entry.path}
        for file, source in self._homework.files.items():
            cells = edited[file].cells if file in edited else [Cell(root + file, None, source)]
            by_path[root + file] = Document(root + file, cells)
        copy = Copy(Work([entry, *by_path.values()], work.data), 0, [*filter(None, [notebook]), *edited.values()])
        copy.work = copy.with_files(self._sitting.bundle.data)
        return copy

    def _surveyed(self, copy: Copy) -> Copy:
        def hear(reply: Reply) -> None:
            if isinstance(reply, FoundHoles):
                copy.places, copy.resemblance = reply.places, reply.resemblance

        sitting = self._sitting
        with sitting.empty_worker(sitting.timesheet.account()) as worker, contextlib.suppress(Stopped):
            worker.require(Load(copy.work, None, Plan()), sitting.bundle.seconds)
            worker.require(FindHoles(copy.entry, as_told(self._homework)), sitting.bundle.seconds, hear)
        return copy

    def _choose(self, copies: list[Copy]) -> list[Copy]:
        """Work wins over an untouched handout, a later upload over an earlier, and the notebook over a part of it."""
        holes = [hole.name for hole in self._homework.holes]
        handed_out = digest_of_code(cell for cell in self._homework.cells if not _OF_THE_KIT.search(cell))

        def rank(copy: Copy) -> tuple[bool, bool, Standing]:
            entry = copy.work.documents[copy.entry]
            is_edited = (
                digest_of_code(each.source for each in entry.cells if not _OF_THE_KIT.search(each.source)) != handed_out
            )
            return copy.has_begun(holes), is_edited, entry.standing

        best = [copy for copy in copies if rank(copy) == max(map(rank, copies))]
        most = max((copy.resemblance for copy in best), default=0)
        return sorted((copy for copy in best if 2 * copy.resemblance >= most), key=lambda copy: -copy.resemblance)[
            :MAX_ANSWERS
        ]


def _shared_ending(path: str, file: str) -> int:
    """How many of the last parts of the two paths are the same."""
    count = 0
    for ours, theirs in zip(_COPY_MARK.sub("", path).split("/")[::-1], file.split("/")[::-1], strict=False):
        if ours != theirs:
            break
        count += 1
    return count
