"""Finds the written answers of a hand-in, and all else in it that the student may have meant as one."""

from dataclasses import dataclass, field

from grader.formats import written
from grader.formats.written import MAX_CHARACTERS, MEDIA_TYPES, Answer, Part, Passage
from grader.handin.files import Gathered, Upload
from grader.handin.written import cells, drafts
from grader.handin.written.drafts import Draft, Piece
from grader.handin.written.figures import FilesByName, Gallery, suffix_of
from grader.handin.written.signs import Questionnaire
from grader.text import listed, one_line, printable

MAX_FILES = 10  # that answer one question
MAX_PASSAGES = 60
_MAX_NOTES = 5  # about one answer
_MARKUP_PER_CHARACTER = 10  # so much of an output's HTML counts as one character of the answer


@dataclass
class Found:
    """One question's answer, which may be empty."""

    answer: Answer = field(default_factory=Answer)
    place: str | None = None  # the file that it is in or, if it is empty, the file that has a place for it
    files: list[Upload] = field(default_factory=list)  # all that it is made from, or that its doubts rest on
    contents: dict[str, bytes] = field(default_factory=dict)  # of its figures, by SHA-256
    doubts: list[str] = field(default_factory=list)  # if it is empty, why the student may yet have written one
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lacks_a_figure: bool = False


@dataclass
class Writing:
    answers: dict[str, Found] = field(default_factory=dict)
    loose: list[Found] = field(default_factory=list)  # what belongs to no question

    @property
    def passages(self) -> list[Passage]:
        return [Passage(each.place or "", each.answer) for each in self.loose]

    @property
    def contents(self) -> dict[str, bytes]:
        everything = [*self.answers.values(), *self.loose]
        return {digest: content for each in everything for digest, content in each.contents.items()}

    @property
    def paths(self) -> set[str]:
        """Of the files without which the marker would see something else."""
        return {upload.path for each in [*self.answers.values(), *self.loose] for upload in each.files}


def find(gathered: Gathered, questionnaire: Questionnaire) -> Writing:
    if not questionnaire.prompts:
        return Writing()
    all_drafts = [drafts.read(upload, questionnaire) for upload in sorted(gathered.uploads, key=_plainest_first)]
    files = FilesByName(gathered.uploads)
    writing = Writing({question: _answer(question, all_drafts, files) for question in questionnaire.prompts})
    current = _without_replaced(all_drafts)
    writing.loose = _loose(current, writing, files)
    for question, found in writing.answers.items():
        for draft in current:
            path = draft.upload.path
            if draft.unread and path.lower().endswith((".md", ".txt")) and drafts.named_by(path, [question]):
                found.problems.append(f"{path} {draft.unread}, and was not read. Save it as Markdown, in UTF-8.")
        if found.answer.is_empty:
            _doubt(question, writing, current, gathered)
    return writing


def _plainest_first(upload: Upload) -> tuple[bool, bool, str]:
    return upload.superseded, not upload.path.endswith(".md"), upload.path


def _without_replaced(all_drafts: list[Draft]) -> list[Draft]:
    """A file from an earlier upload still counts, unless there is a later one of its kind."""
    later = {suffix_of(draft.upload.path) for draft in all_drafts if not draft.upload.superseded}
    return [draft for draft in all_drafts if not (draft.upload.superseded and suffix_of(draft.upload.path) in later)]


def _is_a_figure(draft: Draft) -> bool:
    return suffix_of(draft.upload.path) in MEDIA_TYPES


def _answer(question: str, all_drafts: list[Draft], files: FilesByName) -> Found:
    places = [draft for draft in all_drafts if question in draft.answers]
    begun = [draft for draft in places if draft.answers[question] or _is_a_figure(draft)]
    current = [draft for draft in begun if not draft.upload.superseded] or begun
    composer = _Composer(question, files, MAX_CHARACTERS)
    different = [draft for draft in current[:MAX_FILES] if composer.add(draft, draft.answers[question])]
    if len(paths := [draft.upload.path for draft in different if not _is_a_figure(draft)]) > 1:
        composer.warn(f"has different answers in {listed(paths[:5])}. The marker will see them all. Keep one.")
    found = composer.finish(next((draft.upload.path for draft in current or places), None))
    if len(current) > MAX_FILES:
        found.problems.append(f"Over {MAX_FILES} files answer {question}, and the rest were not read. Keep one.")
    if composer.room < 0:
        found.problems.append(
            f"The answer to {question} has over {MAX_CHARACTERS:,} characters, and the marker will see only that many. "
            "Shorten it."
        )
    return found


def _loose(current: list[Draft], writing: Writing, files: FilesByName) -> list[Found]:
    """All that stands beside the answers in their own files. The rest counts only while something is missing."""
    is_short = any(found.answer.is_empty or found.lacks_a_figure for found in writing.answers.values())
    used, room = writing.paths, MAX_CHARACTERS
    loose: dict[str, Found] = {}
    # The last cells of a notebook are the likeliest, so they are the last to be left out.
    for draft in sorted(current, key=lambda draft: (not draft.answers, _is_a_figure(draft))):
        if draft.answers or (is_short and draft.upload.path not in used):
            faint = draft.faint[-MAX_PASSAGES:] if is_short else []
            for place, pieces in draft.loose[-MAX_PASSAGES:] + faint:
                if len(loose) < MAX_PASSAGES:
                    composer = _Composer("This", files, max(room, MAX_CHARACTERS // MAX_PASSAGES))
                    composer.add(draft, pieces)
                    found, room = composer.finish(place), composer.room
                    loose.setdefault(found.answer.version, found)
                    used |= {upload.path for upload in found.files}
    return [found for found in loose.values() if not found.answer.is_empty]


def _doubt(question: str, writing: Writing, current: list[Draft], gathered: Gathered) -> None:
    """An answer earns 0 unseen only if every file was read, and none has words that could be meant for it."""
    found = writing.answers[question]
    if places := list(dict.fromkeys(each.place or "" for each in writing.loose)):
        more = " and elsewhere" if len(places) > 3 else ""
        found.doubts.append(f"There is writing that belongs to no question in {'; '.join(places[:3])}{more}.")
    for draft in current:
        if draft.unread:
            found.doubts.append(f"{draft.upload.path} {draft.unread}.")
        elif question in draft.unsure and any(pieces for pieces in draft.answers.values()):
            found.doubts.append(f"In {draft.upload.path} it may have run into another question's answer.")
        else:
            continue
        found.files += [] if draft.upload.is_too_large else [draft.upload]
    if gathered.problems:
        found.doubts.append("A part of the hand-in could not be read.")
    if suffix_of(found.place or "") in MEDIA_TYPES:
        found.doubts.append(f"{found.place} cannot be shown.")
    found.doubts = [one_line(each, 500) for each in found.doubts[:_MAX_NOTES]]


class _Composer:
    """Puts one answer together from its pieces."""

    def __init__(self, subject: str, files: FilesByName, room: int) -> None:
        self._subject, self.room = subject, room
        self._found, self._gallery = Found(), Gallery(files, self.warn)
        self._parts: list[Part] = []
        self._versions: set[str] = set()

    def add(self, draft: Draft, pieces: list[Piece]) -> bool:
        """Return whether that file adds anything to those before it."""
        if _is_a_figure(draft):
            name = None if draft.upload in self._gallery.uploads else self._gallery.add_upload(draft.upload)
            parts = [Part("markdown", f"![]({name})")] if name else []
        else:
            self._found.files.append(draft.upload)
            room = self.room
            parts = [self._part(piece, draft.upload) for piece in pieces if self.room >= 0]
            if Answer.of(parts).version in self._versions:
                self.room = room
                return False
        if draft.code_page and not all(part.text.isascii() for part in parts):
            self.warn(
                f"may have been misread: {draft.upload.path} is not saved as UTF-8, and was read as Western European "
                "text. If its letters look wrong, save it as UTF-8."
            )
        if cells.NOT_SHOWN in parts:
            self.warn("has an interactive output, which the marker cannot see. Show it as an image too.")
        self._versions.add(Answer.of(parts).version)
        self._parts += [Part("markdown", "---"), *parts] if self._parts and parts else parts
        return bool(parts)

    def _part(self, piece: Piece, home: Upload) -> Part:
        kind, text = piece.part.kind, piece.part.text
        if kind == "html":
            self.room -= written.length(text) // _MARKUP_PER_CHARACTER
            return Part(kind, printable(self._gallery.take_from(text, home, {}), 10 * MAX_CHARACTERS))
        if kind == "markdown":  # cut a little past the limit, so that a long answer is still seen to be long
            text = self._gallery.take_from(written.shortened(text, self.room + 1000), home, piece.attachments)
        room, self.room = self.room, self.room - len(text)
        return Part(kind, printable(text, room))

    def warn(self, text: str) -> None:
        warning = one_line(f"{self._subject} {text}", 500)
        if warning not in self._found.warnings and len(self._found.warnings) < _MAX_NOTES:
            self._found.warnings.append(warning)

    def finish(self, place: str | None) -> Found:
        found, gallery = self._found, self._gallery
        found.answer, found.place = Answer.of(self._parts, list(gallery.figures.values())), place
        found.files += gallery.uploads
        found.contents, found.lacks_a_figure = gallery.contents, gallery.lacks_a_file
        return found
