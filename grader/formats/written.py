"""Written answers: how the place for one is laid out, and what is kept of one."""

import hashlib
import html
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from msgspec import Struct

from grader.formats.points import Points, in_words

FOLDER = "answers"
MAX_CHARACTERS = 100_000  # of one answer, without the figures that are pasted into it
CELL_KEY = "rlgrade_answer"  # in the metadata of an answer's cell
END = "<!-- End of the written answers. -->"
OPENING = (
    "# Written questions\n\nA person marks these. Write each answer in the cell under its question, in Markdown, with "
    "maths between dollar signs. Add more cells there if you need them: the marker sees those too, with their plots."
)
CLOSING = "The written answers end here. Save the notebook before you hand it in."
PREVIEW = "To see your answers as the marker will, save, and then run `grader.notebook.preview()` in a cell."
PREVIEW_PAGE = "answers-preview.html"
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
}

DIVIDER = re.compile(
    r"<!--\s*Write\s+your\s+answer\s+to\s+(?P<id>[\w.-]+)\s+below\s+this\s+line\.\s+\((?P<checksum>\w{8})\)\s*-->"
)
PLACEHOLDER = re.compile(r"[*_]?Write\syour\sanswer\sto\s`?(?P<id>[\w\\.-]+)`?\shere\.[*_]?")
_PASTED = re.compile(r"(data:image/[\w+]{1,20};base64,[\w+/=]*)")
# Looser than Markdown, which allows no space in a file's name. Code comes first, so that nothing in it is a link.
_REFERENCE = re.compile(
    r"```.*?```|~~~.*?~~~|`[^`\n]+`"
    r"|(?P<bang>!?)\[(?P<label>[^\[\]]{0,500})\]\((?P<target>[^()\n]+(?:\([^()\n]{0,200}\)[^()\n]*){0,5})\)"
    r"|<img\b[^<>]{0,500}?\bsrc\s*=\s*(?P<source>\"[^\"]*\"|'[^']*'|[^\s<>]+)[^<>]{0,500}>"
    r"|^\[(?P<name>[^\[\]\n]{1,100})\]:[ \t]*(?P<defined>\S[^\n]*)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


class Figure(Struct, frozen=True):
    name: str  # as the answer refers to it
    media_type: str
    sha256: str

    @property
    def file(self) -> str:
        """Its name in a graded folder."""
        return f"{self.sha256}.{self.name.rpartition('.')[2]}"


class Part(Struct, frozen=True):
    """A cell, a file or a saved output. Each is drawn by itself, so a slip in one cannot spoil the next."""

    kind: Literal["markdown", "raw", "code", "printed", "html", "latex", "note", "macros"]
    text: str

    @property
    def markdown(self) -> str:
        language = {"code": "python", "printed": "output"}.get(self.kind)
        if self.kind == "macros":  # those that the notebook defined above the answer
            return ""
        if language:
            return f"````{language}\n{self.text}\n````"
        return (without_tags(self.text) or "[An image]") if self.kind == "html" else self.text


class Answer(Struct, dict=True):
    """What a student wrote, without the question that the handout put above it."""

    text: str = ""  # all of it, as Markdown
    figures: list[Figure] = []
    parts: list[Part] = []  # empty if `text` is its only part

    @classmethod
    def of(cls, parts: list[Part], figures: Iterable[Figure] = ()) -> "Answer":
        text = "\n\n".join(filter(None, (part.markdown for part in parts)))
        is_one_text = [part.kind for part in parts] == ["markdown"]
        return cls(text, list(figures), [] if is_one_text else parts)

    @property
    def all_parts(self) -> list[Part]:
        return self.parts or ([Part("markdown", self.text)] if self.text else [])

    @property
    def is_empty(self) -> bool:
        return not self.text

    @cached_property
    def version(self) -> str:
        """Changes when the words or figures do. It starts with a letter, so no spreadsheet takes it for a number."""
        content = repr((self.text.split(), [figure.sha256 for figure in self.figures]))
        return "v" + hashlib.sha256(content.encode()).hexdigest()[:12]


class Passage(Struct):
    """Writing that belongs to no question. A marker can say which one it answers."""

    place: str
    content: Answer


def path_of(question: str) -> str:
    return f"{FOLDER}/{question}.md"


def heading(question: str, points: Points, prompt: str) -> str:
    """What stands above an answer. Its checksum lets it be told from an answer even after the prompt is corrected."""
    return with_divider(f"## {question} ({in_words(points)})\n\n{prompt.strip()}\n\n", question)


def with_divider(text: str, question: str) -> str:
    return f"{text}<!-- Write your answer to {question} below this line. ({checksum(text)}) -->"


def placeholder(question: str) -> str:
    return f"*Write your answer to `{question}` here.*"


def question_in(text: str) -> str | None:
    """The question whose heading this text holds."""
    divider = DIVIDER.search(text)
    return divider["id"] if divider else None


def is_blank(text: str) -> bool:
    return not text.strip(" \t\n\xa0\u200b\ufeff\x1a")


def letters(text: str) -> str:
    """And digits. They stay the same when an editor wraps lines or restyles the Markdown."""
    return "".join(filter(str.isalnum, text))


def checksum(text: str) -> str:
    return hashlib.sha256(letters(text).encode(errors="replace")).hexdigest()[:8]


def cell_digest(code: str) -> str:
    """Unlike a `checksum`, it changes with the punctuation."""
    return hashlib.sha256(code.strip().encode(errors="replace")).hexdigest()[:16]


def paragraphs(text: str) -> list[str]:
    return [each.strip("\n") for each in re.split(r"\n[ \t]*\n", text) if not is_blank(each)]


def prose_digests(texts: Iterable[str]) -> set[str]:
    """What tells the handout's own paragraphs from a student's."""
    return {checksum(each) for text in texts for each in paragraphs(text) if letters(each)}


def without_tags(markup: str) -> str:
    """The words of some HTML, with a line for each row of a table."""
    rows = re.split(r"(?i)</(?:tr|p|div|li|h\d)>|<br\b[^<>]*>", markup)
    lines = (" ".join(html.unescape(re.sub(r"<[^<>]*>", " ", row)).split()) for row in rows)
    return "\n".join(filter(None, lines))


def length(text: str) -> int:
    return len(_PASTED.sub("", text))


def shortened(text: str, room: int) -> str:
    """Cut to that many characters, so that no text is slow to search. Pasted figures take no room."""
    kept = []
    for index, part in enumerate(_PASTED.split(text, maxsplit=1000)):
        is_pasted = index % 2
        kept.append(part if is_pasted else part[:room])
        room -= 0 if is_pasted else len(part)
        if room <= 0:
            break
    return "".join(kept)


def with_figures(text: str, rename: Callable[[str, bool], str | None]) -> str:
    """Offer `rename` the target of each image and link, and whether it is an image. It returns a new one, or None."""

    def replace(match: re.Match[str]) -> str:
        written = match["target"] or match["source"] or match["defined"]
        if not written:
            return match[0]
        target = re.sub(r"\s\"[^\"]*\"\Z", "", written.strip()).strip("\"'<> ")
        renamed = rename(target, bool(match["bang"] or match["source"]))
        if renamed is None:
            return match[0]
        if match["name"]:
            return f"[{match['name']}]: {renamed}"
        if match["source"]:
            start, end = (at - match.start() for at in match.span("source"))
            return f'{match[0][:start]}"{renamed}"{match[0][end:]}'
        return f"{match['bang']}[{match['label']}]({renamed})"

    return _REFERENCE.sub(replace, text)
