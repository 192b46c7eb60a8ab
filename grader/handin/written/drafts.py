"""What one file of a hand-in says: under each question, and under none."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.errors import Refusal
from grader.formats import storage, written
from grader.formats.written import MAX_CHARACTERS, MEDIA_TYPES, Part
from grader.handin import documents
from grader.handin.files import Upload
from grader.handin.written import cells, signs, words_in_code
from grader.handin.written.figures import suffix_of
from grader.handin.written.signs import Block, Questionnaire
from grader.handin.written.words_in_code import WORDS

_MARKDOWN = (".md", ".markdown", ".txt", ".rmd", ".qmd")
_PLAIN = (".tex", ".rst", ".org", ".typ", "")
# Any other kind of file may hold an answer.
_NEVER_WRITING = {
    ".json", ".jsonl", ".toml", ".yml", ".yaml", ".cfg", ".ini", ".lock", ".xml", ".csv", ".tsv", ".log", ".sh", ".bat",
    ".npy", ".npz", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".h5", ".safetensors", ".onnx", ".mp4", ".whl", ".so",
}  # fmt: skip
_OF_TOOLS = re.compile(
    r"(?i)(^|/)(runs/|[^/]*\.egg-info/|(requirements\.txt|license|makefile|dockerfile)$|events\.out)"
)
_COPY = re.compile(r"(-\d+| ?\(\d+\))\Z")  # what Canvas or a browser adds to the name of a second copy
_COMMENTS = re.compile(r"(?m)(?:^[ \t]*#.*\n?)+")
_SET_UP = re.compile(r"(?ms)\A(?:# Run this cell first|import sys).*?^import grader\.notebook$")
_CALLS_THE_KIT = re.compile(r"(?m)^(?:grader\.notebook\.)?(?:check|learn|experiment)\(")
_MACROS = re.compile(r"\\(?:(?:re)?newcommand|def|let|DeclareMathOperator)\b")
_MOST_MACROS = 5000  # characters
_MOST_TEXT = 10 * MAX_CHARACTERS  # of one file, which is plenty to fill each answer that it holds


class Piece(NamedTuple):
    part: Part
    attachments: dict[str, str] = {}


@dataclass
class Draft:
    upload: Upload
    answers: dict[str, list[Piece]] = field(default_factory=dict)  # for each question that it has a place for
    loose: list[tuple[str, list[Piece]]] = field(default_factory=list)  # with the place of each
    faint: list[tuple[str, list[Piece]]] = field(default_factory=list)  # the same, but more likely just code
    unsure: set[str] = field(default_factory=set)
    unread: str = ""  # why it was not read, though it may hold an answer
    code_page: str = ""  # in which its letters were read, if it is not in Unicode


def named_by(path: str, questions: list[str]) -> str | None:
    """In any folder, since a platform that takes single files drops the folders."""
    stem = PurePosixPath(path).stem.lower().removesuffix(".md")
    by_name = {question.lower(): question for question in questions}
    return by_name.get(stem) or by_name.get(_COPY.sub("", stem))


def read(upload: Upload, questionnaire: Questionnaire) -> Draft:
    draft, path, suffix = Draft(upload), PurePosixPath(upload.path), suffix_of(upload.path)
    question = named_by(upload.path, list(questionnaire.prompts))
    is_in_its_place = bool(question) and path.parent.name.lower() == written.FOLDER
    is_data = any(path.name == PurePosixPath(each).name for each in questionnaire.data)
    if documents.is_notebook(upload):
        _read_notebook(draft, questionnaire)
    elif suffix == ".ipynb" and not upload.data.strip():
        draft.unread = "is an empty file"
    elif question and is_in_its_place and suffix in MEDIA_TYPES:
        draft.answers[question] = []  # the figure is the answer
    elif question and suffix in _MARKDOWN:
        _read_text(draft, questionnaire, question)
    elif is_in_its_place and suffix in (".py", ".csv", ".json"):
        draft.loose.append((upload.path, [Piece(Part("raw", _text_of(draft)))]))
    elif is_data or suffix in _NEVER_WRITING or _OF_TOOLS.search(upload.path):
        pass
    elif suffix == ".py":
        _read_script(draft, questionnaire)
    elif suffix in (*_MARKDOWN, *_PLAIN, ".html", ".htm"):
        _read_text(draft, questionnaire, None)
    elif suffix in MEDIA_TYPES and not upload.is_too_large:
        draft.loose.append((upload.path, []))
    elif upload.data.strip() or upload.is_too_large:
        draft.unread = "is too large" if upload.is_too_large else "is not a kind of file that the marker's page shows"
    return draft


def _text_of(draft: Draft) -> str:
    decoded = storage.decode(draft.upload.data)
    if decoded is None or draft.upload.is_too_large or decoded[0].startswith(("{\\rtf", "%PDF")):
        draft.unread = "is too large" if draft.upload.is_too_large else "is not plain text"
        return ""
    text, encoding = decoded
    draft.code_page = "" if encoding.startswith("utf") or text.isascii() else encoding
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def _read_text(draft: Draft, questionnaire: Questionnaire, question: str | None) -> None:
    text, path, suffix = _text_of(draft), draft.upload.path, suffix_of(draft.upload.path)
    if suffix in (".html", ".htm"):
        if html := cells.still_html(text):
            draft.loose.append((path, [Piece(Part("html", html))]))
        elif text.strip():
            draft.unread = "is a page that cannot be shown"
        return
    text = written.shortened(text, _MOST_TEXT)
    if re.fullmatch(r"readme(-\d+| ?\(\d+\))?\.md", PurePosixPath(path).name.lower()) and not question:
        added = questionnaire.added_to(text) if questionnaire.prose else []  # it lists the questions, with no places
        draft.loose += [(path, [Piece(Part("markdown", each))]) for each in added]
    elif not draft.unread:
        block = Block("markdown" if suffix in _MARKDOWN else "raw", text)
        _sort(draft, [block], [documents.NotebookCell()], questionnaire, question)


def _read_script(draft: Draft, questionnaire: Questionnaire) -> None:
    """An answer may be in a comment or a string, or the script may be a notebook that was exported."""
    text = draft.upload.data[: documents.MAX_CODE].decode(errors="replace").replace("\r\n", "\n")
    if divider := written.DIVIDER.search(text):
        found = [text[text.rfind("\n", 0, divider.start()) + 1 :]]
    elif re.match(r"(?i)(written[_ -]?)?answers?\b", PurePosixPath(draft.upload.path).name) and WORDS.search(text):
        found = [text]
    else:
        found = [each for each in _COMMENTS.findall(text) if any(map(questionnaire.titled, each.splitlines()[:3]))]
        found += words_in_code.strings(text, questionnaire)
    draft.loose += [(draft.upload.path, [Piece(Part("code", each.rstrip()))]) for each in found]


def _read_notebook(draft: Draft, questionnaire: Questionnaire) -> None:
    try:
        with documents.refusing_damage(draft.upload):
            all_cells = documents.notebook_cells(draft.upload)
            blocks = list(map(cells.block_of, all_cells))
    except Refusal:  # reading its code has said why
        draft.unread = "is a notebook that cannot be read"
        return
    room = _MOST_TEXT
    for number, block in enumerate(blocks):
        blocks[number] = block._replace(source=written.shortened(block.source, min(max(room, 0), 2 * MAX_CHARACTERS)))
        room -= written.length(blocks[number].source) if block.kind != "code" else 0
    if room < 0:
        draft.unread = f"has over {_MOST_TEXT:,} characters of text"
    _sort(draft, blocks, all_cells, questionnaire, None)


def _sort(
    draft: Draft,
    blocks: list[Block],
    all_cells: list[documents.NotebookCell],
    questionnaire: Questionnaire,
    named_for: str | None,
) -> None:
    found = signs.sort(blocks, questionnaire, named_for)
    draft.answers, draft.unsure = {question: [] for question in found.places}, found.unsure
    is_notebook = documents.is_notebook(draft.upload)
    macros = ""
    for stretch in found.stretches:
        cell, block = all_cells[stretch.block], blocks[stretch.block]
        place = f"{draft.upload.path}, cell {stretch.block + 1}" if is_notebook else draft.upload.path
        if not stretch.is_prose:
            parts, is_as_handed_out = cells.code_parts(cell, stretch.text), questionnaire.has_cell(stretch.text)
            if stretch.question and not (is_as_handed_out and len(parts) <= 1):
                draft.answers[stretch.question] += map(Piece, parts)
            elif parts and not is_as_handed_out:
                if _is_writing(stretch, parts, questionnaire):
                    draft.loose.append((place, list(map(Piece, parts))))
                elif _may_hold_writing(stretch.text, parts, questionnaire):
                    draft.faint.append((place, list(map(Piece, parts))))
        elif stretch.question:
            if (
                macros
                and "\\" in stretch.text
                and all(piece.part.kind != "macros" for piece in draft.answers[stretch.question])
            ):
                draft.answers[stretch.question].append(Piece(Part("macros", macros)))
            draft.answers[stretch.question] += _prose(stretch.text, block, cell)
        elif questionnaire.prose or not (is_notebook and stretch.is_early and cells.is_from_the_handout(cell)):
            if _MACROS.match(stretch.text.lstrip("$ \n")):  # drawn, it would show nothing
                block = block._replace(kind="raw")
            added = (_prose(each, block, cell) for each in questionnaire.added_to(stretch.text))
            draft.loose += [(place, pieces) for pieces in added if pieces]
        if stretch.is_prose and len(macros) < _MOST_MACROS:  # in Jupyter, a macro holds for all the cells below
            macros += "".join(f"${each}$ " for each in re.findall(r"\$([^$]+)\$", stretch.text) if _MACROS.search(each))


def _prose(text: str, block: Block, cell: documents.NotebookCell) -> list[Piece]:
    if written.is_blank(text):
        return []
    part = Part("raw" if block.kind == "raw" else "markdown", text.strip("\n").rstrip())
    return [Piece(part, cells.attachments(cell))]


def _is_writing(stretch: signs.Stretch, parts: list[Part], questionnaire: Questionnaire) -> bool:
    """Among the tasks, a code cell is if it has nothing but words. From the questions on, any output is too."""
    if stretch.is_early or questionnaire.cells:
        code = re.sub(r'(?s)""".*?"""', "", _COMMENTS.sub("", stretch.text))
        return not code.strip() and bool(WORDS.search(stretch.text))
    return "#" in stretch.text or bool(WORDS.search(stretch.text)) or len(parts) > 1


def _may_hold_writing(source: str, parts: list[Part], questionnaire: Questionnaire) -> bool:
    """Whether a cell of code has or shows a sentence, a table or a figure that is neither the handout's nor ours."""
    names_a_question = any(map(questionnaire.titled, re.findall(r"#.*", source)))
    if names_a_question or words_in_code.has_a_sentence(_SET_UP.sub("", source), questionnaire):
        return True
    outputs = [] if _CALLS_THE_KIT.search(source) or _SET_UP.match(source) else parts
    return any(part.kind != "printed" or WORDS.search(part.text) for part in outputs if part.kind != "code")
