"""Finds the written answers of a hand-in, in files and notebooks, with the figures that they show."""

import base64
import hashlib
import posixpath
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import unquote

from grader.errors import Refusal
from grader.formats import storage, written
from grader.formats.written import MAX_CHARACTERS, MEDIA_TYPES, Answer, Figure
from grader.handin import answer_cells, documents
from grader.handin.files import MAX_DATA_BYTES, MAX_DATA_FILE_BYTES, Upload
from grader.text import listed, one_line, printable

MAX_FIGURES = 50
MAX_FILES = 10  # that answer one question
NO_ANSWER = "No answer to"  # how the problem about a document that was not read begins
_MAX_NOTES = 5  # about the figures of one answer
_TEXT = (".md", ".markdown", ".txt")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".tex", ".md")
_COPY = re.compile(r"(-\d+| ?\(\d+\))\Z")  # what Canvas or a browser adds to the name of a second copy
_DATA_URL = re.compile(r"data:(?P<type>[\w/+]+);base64,(?P<content>.*)", re.DOTALL)


@dataclass
class Found:
    """One question's answer, which may be empty."""

    answer: Answer = field(default_factory=Answer)
    place: str | None = None  # the file that it is in or, if it is empty, the file that has a place for it
    files: list[Upload] = field(default_factory=list)  # all that it is made from
    contents: dict[str, bytes] = field(default_factory=dict)  # of its figures, by SHA-256
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def find(uploads: list[Upload], questions: list[str]) -> dict[str, Found]:
    found = {question: Found() for question in questions}
    drafts: dict[str, list[tuple[Upload, str]]] = {question: [] for question in questions}
    for upload in sorted(uploads, key=_plainest_first) if questions else []:
        for question, text in _texts_in(upload, found).items():
            drafts[question].append((upload, text))
    for question in questions:
        _Reading(question, uploads, found[question]).take(drafts[question])
    _note_unread_documents(uploads, found)
    return found


def _plainest_first(upload: Upload) -> tuple[bool, bool, str]:
    return upload.superseded, not upload.path.endswith(".md"), upload.path


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _texts_in(upload: Upload, found: dict[str, Found]) -> dict[str, str]:
    """What this file says in answer to each question that it has a place for."""
    if documents.is_notebook(upload):
        try:
            return answer_cells.answers_in(upload, list(found))
        except Refusal:  # reading its code has reported it
            return {}
    suffix = _suffix(upload.path)
    question = _named_by(upload.path, list(found))
    if question and suffix in MEDIA_TYPES and PurePosixPath(upload.path).parent.name.lower() == written.FOLDER:
        return {question: f"![]({PurePosixPath(upload.path).name})"}
    if suffix not in _TEXT:
        return {}
    decoded = storage.decode(upload.data)
    if decoded is None or upload.is_too_large or decoded[0].startswith("{\\rtf"):
        if question:
            cause = "is too large" if upload.is_too_large else "is not plain text"
            found[question].problems.append(f"{upload.path} {cause}, and was not read. Save it as Markdown, in UTF-8.")
        return {}
    text = unicodedata.normalize("NFC", decoded[0]).replace("\r\n", "\n").replace("\r", "\n")
    if question:
        return {question: written.own_words(text)}
    renamed_from = written.question_in(text)
    return {renamed_from: written.own_words(text)} if renamed_from and renamed_from in found else {}


def _named_by(path: str, questions: list[str]) -> str | None:
    """In any folder, since a platform that takes single files drops the folders."""
    stem = PurePosixPath(path).stem.lower().removesuffix(".md")
    by_name = {question.lower(): question for question in questions}
    return by_name.get(stem) or by_name.get(_COPY.sub("", stem))


class _Reading:
    """Puts one question's answer together."""

    def __init__(self, question: str, uploads: list[Upload], found: Found) -> None:
        self._question, self._found = question, found
        self._by_name: dict[str, list[Upload]] = defaultdict(list)
        for upload in uploads:
            self._by_name[_comparable(posixpath.basename(upload.path))].append(upload)
        self._figures: dict[str, Figure] = {}  # by SHA-256

    def take(self, drafts: list[tuple[Upload, str]]) -> None:
        found = self._found
        begun = [(upload, text) for upload, text in drafts if text]
        current = [(upload, text) for upload, text in begun if not upload.superseded] or begun
        found.place = next((upload.path for upload, _ in current or drafts), None)
        texts: dict[str, str] = {}
        places = []
        if len(current) > MAX_FILES:
            found.problems.append(
                f"Over {MAX_FILES} files answer {self._question}, and the rest were not read. Keep one."
            )
        for upload, draft in current[:MAX_FILES]:
            is_figure = _suffix(upload.path) in MEDIA_TYPES
            if is_figure and upload in found.files:  # the text shows it already
                continue
            found.files.append(upload)
            text = self._with_figures(written.shortened(draft), upload)
            if " ".join(text.split()) not in texts and not is_figure:
                places.append(upload.path)
            texts.setdefault(" ".join(text.split()), text)
        if len(places) > 1:
            self._warn(f"has different answers in {listed(places[:5])}. The marker will see them all. Keep one.")
        whole = "\n\n---\n\n".join(texts.values())
        if len(whole) > MAX_CHARACTERS:
            found.problems.append(
                f"The answer to {self._question} has over {MAX_CHARACTERS:,} characters, and the marker will see "
                "only that many. Shorten it."
            )
        found.answer = Answer(printable(whole, MAX_CHARACTERS), list(self._figures.values()))

    def _with_figures(self, text: str, home: Upload) -> str:
        """The text, with each figure that was found under its name in the answer's list."""

        @cache
        def rename(target: str, is_image: bool) -> str | None:
            if inline := _DATA_URL.fullmatch(target):
                return self._add_inline(inline["type"], inline["content"]) or "unreadable-figure"
            if "://" in target and not target.startswith("file:"):
                if is_image:
                    self._warn(f"shows {target[:100]}, which the marker's page will not fetch. Save it as a file.")
                return None
            return self._add_file(target, home) if is_image or _suffix(target) in MEDIA_TYPES else None

        return written.with_figures(text, rename)

    def _add_inline(self, media_type: str, content: str) -> str | None:
        suffix = next((suffix for suffix, known in MEDIA_TYPES.items() if known == media_type), None)
        try:
            return self._add(suffix, base64.b64decode(content)) if suffix else None
        except ValueError:
            return None

    def _add_file(self, target: str, home: Upload) -> str | None:
        upload = _locate(target, home, self._by_name)
        if upload is None:
            self._warn(f"shows {target[:100]}, which is not in the hand-in. Put that file beside the answer.")
        elif _suffix(upload.path) not in MEDIA_TYPES:
            self._warn(f"shows {upload.path}, which the marker cannot see. Save it as PNG, JPEG, GIF, SVG or PDF.")
        elif upload.is_too_large:
            limits = f"{MAX_DATA_FILE_BYTES >> 20} MB for one file and {MAX_DATA_BYTES >> 20} MB for all"
            self._warn(f"shows {upload.path}, which is past the limit of {limits}. Make it smaller.")
        else:
            self._found.files.append(upload)
            return self._add(_suffix(upload.path), upload.data)
        return None

    def _add(self, suffix: str, content: bytes) -> str | None:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self._figures and len(self._figures) == MAX_FIGURES:
            self._warn(f"has over {MAX_FIGURES} figures, and the marker will see only that many.")
            return None
        figure = Figure(f"figure-{len(self._figures) + 1}{suffix}", MEDIA_TYPES[suffix], digest)
        self._found.contents[digest] = content
        return self._figures.setdefault(digest, figure).name

    def _warn(self, text: str) -> None:
        warning = one_line(f"{self._question} {text}", 500)
        if warning not in self._found.warnings and len(self._found.warnings) < _MAX_NOTES:
            self._found.warnings.append(warning)


def _locate(target: str, home: Upload, by_name: dict[str, list[Upload]]) -> Upload | None:
    """The file at that path from the answer. Failing that, the one file of that name, if there is just one."""
    path = _comparable(unquote(target).replace("\\", "/"))
    folder = posixpath.dirname(_comparable(home.path))
    namesakes = by_name.get(posixpath.basename(path), [])
    for start in (folder, posixpath.dirname(folder)):
        for upload in namesakes:
            if _comparable(upload.path) == posixpath.normpath(posixpath.join(start, path)):
                return upload
    namesakes = [each for each in namesakes if each.superseded == home.superseded] or namesakes
    return namesakes[0] if len({each.data for each in namesakes}) == 1 else None


def _comparable(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _note_unread_documents(uploads: list[Upload], found: dict[str, Found]) -> None:
    """An answer that is in a report and not in its place must not become a 0 that nobody looks at."""
    empty = [question for question, each in found.items() if each.answer.is_empty]
    used = {upload.path for each in found.values() for upload in each.files}
    unread = []
    for upload in uploads if empty else []:
        name = PurePosixPath(upload.path).name.lower()
        question = _named_by(upload.path, list(found))
        is_a_place = _suffix(name) in _TEXT and question is not None
        is_prose = _suffix(name) in _DOCUMENTS or (_suffix(name) == ".txt" and name != "requirements.txt")
        is_named_for_one = question in empty and _suffix(name) in MEDIA_TYPES
        if (is_prose or is_named_for_one) and not is_a_place and name != "readme.md" and upload.path not in used:
            unread.append(upload.path)
    if unread:
        found[empty[0]].problems.append(
            f"{NO_ANSWER} {listed(empty)} was found. If there is one in {listed(unread[:5])}, it was not read: "
            f"an answer goes in its own file, such as {written.path_of(empty[0])}, or in its cell of the notebook."
        )
