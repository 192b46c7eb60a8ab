"""A whole hand-in, read into what a worker is sent."""

import hashlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from grader.errors import Refusal
from grader.formats.programs import Document, Standing, Work
from grader.handin import documents
from grader.handin.files import MAX_DATA_BYTES, MAX_DATA_FILE_BYTES, Gathered, Upload

MAX_CODE = 8 * 2**20  # characters in all its scripts and notebooks
MAX_COPIED = 400  # files in a worker's copy of the hand-in


@dataclass
class HandIn:
    work: Work
    uploads: list[Upload]
    problems: list[str]  # what could not be read
    uncopied: list[str]  # the data files that are past the limits of a worker's copy

    def digest_of(self, path: str) -> str:
        return hashlib.sha256(next(each.data for each in self.uploads if each.path == path)).hexdigest()


def read(gathered: Gathered, tasks: list[str], live: list[Document] | None = None) -> HandIn:
    """`tasks` are the names to be answered. `live` is what a notebook's kernel holds."""
    found, problems = list(live or []), list(gathered.problems)
    others: list[Upload] = []
    for upload in gathered.uploads:
        try:
            inside = documents.read(upload)
        except Refusal as refusal:
            problems.append(str(refusal))
            continue
        if inside and inside[0].standing == Standing.NOTES:
            others.append(upload)  # its exact bytes may be data
            found += [each for each in inside if _may_be_code(each, tasks)]
        elif inside:
            found += inside
        else:
            others.append(upload)
    if sum(len(each.text) for each in found) > MAX_CODE:
        found = []
        problems.append(f"The hand-in has over {MAX_CODE >> 20} MB of code. Hand in just the assignment.")
    if len(found) > MAX_COPIED:
        found = _most_relevant(found, tasks)
    data = _data(others)
    uncopied = [upload.path for upload in others if upload.path not in data]
    return HandIn(Work(found, data), gathered.uploads, problems, uncopied)


def supply(work: Work, data: dict[str, bytes]) -> None:
    """Put the course's data files where the student's code would find them in the handout. Nobody need hand them in."""
    for name, content in data.items():
        file = PurePosixPath(name)
        work.data[name] = content
        for document in work.documents:
            folder = PurePosixPath(document.path).parent
            if document.mentions(file.stem) or any(map(document.mentions, file.parent.parts)):
                # The document is either at the top of the handout, or in a package beside the file or above it.
                work.data |= {str(folder.joinpath(*file.parts[start:])): content for start in range(len(file.parts))}


def of_sources(sources: dict[str, str]) -> Gathered:
    """A hand-in of these modules."""
    return Gathered([Upload(f"{name.replace('.', '/')}.py", source.encode()) for name, source in sources.items()])


def _may_be_code(text: Document, tasks: list[str]) -> bool:
    return ".py" in text.path or any(map(text.mentions, tasks))


def _most_relevant(found: list[Document], tasks: list[str]) -> list[Document]:
    """Those that mention a task, then those whose name one of these mentions, then the rest while there is room."""
    answering = [each for each in found if any(map(each.mentions, tasks))]
    text = "".join(each.text for each in answering)
    named = [each for each in found[: 2 * MAX_COPIED] if PurePosixPath(each.path).stem in text]
    return list(dict.fromkeys([*answering, *named, *found]))[:MAX_COPIED]


def _data(uploads: list[Upload]) -> dict[str, bytes]:
    data, room = {}, MAX_DATA_BYTES
    for upload in sorted(uploads, key=lambda each: len(each.data))[:MAX_COPIED]:
        room -= len(upload.data)
        if not upload.is_too_large and len(upload.data) <= MAX_DATA_FILE_BYTES and room >= 0:
            data[upload.path] = upload.data
    return data
