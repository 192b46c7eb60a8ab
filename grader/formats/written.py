"""Written answers: how the place for one is laid out, and what is kept of one."""

import hashlib
import re
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct

FOLDER = "answers"
MAX_CHARACTERS = 100_000  # of one answer, without the figures that are pasted into it
CELL_KEY = "rlgrade_answer"  # in the metadata of an answer's cell
END = "<!-- End of the written answers. -->"
MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
}

_DIVIDER = re.compile(
    r"<!--\s*Write\s+your\s+answer\s+to\s+(?P<id>[\w-]+)\s+below\s+this\s+line\.\s+\((?P<checksum>\w{8})\)\s*-->"
)
_PLACEHOLDER = re.compile(r"[*_]?Write\syour\sanswer\sto\s`?[\w\\-]+`?\shere\.[*_]?")
_PASTED = re.compile(r"(data:image/[\w+]{1,20};base64,[\w+/=]*)")
# Looser than Markdown, which allows no space in a file's name. Code comes first, so that nothing in it is a link.
_REFERENCE = re.compile(
    r"```.*?```|`[^`\n]+`"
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


class Answer(Struct, dict=True):
    """Markdown, without the question that the handout put above it."""

    text: str = ""
    figures: list[Figure] = []

    @property
    def is_empty(self) -> bool:
        return not self.text

    @cached_property
    def version(self) -> str:
        """Changes when the words or figures do. It starts with a letter, so no spreadsheet takes it for a number."""
        content = repr((self.text.split(), [figure.sha256 for figure in self.figures]))
        return "v" + hashlib.sha256(content.encode()).hexdigest()[:12]


def path_of(question: str) -> str:
    return f"{FOLDER}/{question}.md"


def heading(question: str, points: int, prompt: str) -> str:
    """What stands above an answer. Its checksum lets it be told from an answer even after the prompt is corrected."""
    text = f"## {question} ({points} {'point' if points == 1 else 'points'})\n\n{prompt.strip()}\n\n"
    return f"{text}<!-- Write your answer to {question} below this line. ({_checksum(text)}) -->"


def placeholder(question: str) -> str:
    return f"*Write your answer to `{question}` here.*"


def question_in(text: str) -> str | None:
    """The question whose heading this text holds."""
    divider = _DIVIDER.search(text)
    return divider["id"] if divider else None


def own_words(text: str) -> str:
    """`text` without what the handout put there. A heading that was typed into is kept, as it may hold the answer."""
    divider = _DIVIDER.search(text)
    if divider and _checksum(text[: divider.start()]) == divider["checksum"]:
        text = text[divider.end() :]
    text = _PLACEHOLDER.sub("", _DIVIDER.sub("", text)).replace(END, "")
    return text.strip("\n").rstrip() if text.strip(" \t\n\xa0\u200b\ufeff\x1a") else ""


def length(text: str) -> int:
    return len(_PASTED.sub("", text))


def shortened(text: str) -> str:
    """Cut a little past the limit, so that no answer is slow to search and a long one is still seen to be long."""
    kept, room = [], MAX_CHARACTERS + 1000
    for index, part in enumerate(_PASTED.split(text, maxsplit=1000)):
        is_pasted = index % 2
        kept.append(part if is_pasted else part[:room])
        room -= 0 if is_pasted else len(part)
        if room <= 0:
            break
    return "".join(kept)


def _checksum(text: str) -> str:
    """Of the letters and digits alone, since an editor may wrap lines or restyle the Markdown."""
    return hashlib.sha256("".join(filter(str.isalnum, text)).encode()).hexdigest()[:8]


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
        return f"![]({renamed})" if match["source"] else f"{match['bang']}[{match['label']}]({renamed})"

    return _REFERENCE.sub(replace, text)
