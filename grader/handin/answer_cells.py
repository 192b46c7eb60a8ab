"""The written answers in a notebook. An answer is every cell from its question to the next question."""

import base64
import re
from collections import Counter

import msgspec

from grader.formats import written
from grader.handin.documents import notebook_cells, refusing_damage
from grader.handin.files import Upload

_CHECK = re.compile(r"\s*check\([^()\n]*\)\s*")
_MAX_OUTPUT = 3000  # characters that are kept of what one cell printed

_Lines = str | list[str]


class _Output(msgspec.Struct):
    text: _Lines = ""
    data: dict[str, msgspec.Raw] = {}


def answers_in(upload: Upload, questions: list[str]) -> dict[str, str]:
    """Each question's cells as Markdown, with their images as data URLs. Raises Refusal if the notebook is damaged."""
    parts: dict[str, list[str]] = {}
    lengths: Counter[str] = Counter()
    question = ""
    with refusing_damage(upload):
        cells = [(cell, cell.text) for cell in notebook_cells(upload)]
    headed = {written.question_in(source) for _, source in cells}
    for cell, source in cells:
        if cell.cell_type != "code":
            # Copying a cell copies its tag, so a tag counts only for a question whose own cell is gone.
            tag = _tag(cell.metadata)
            question = written.question_in(source) or (tag if tag not in headed else None) or question
            if written.END in source:
                question = ""
        if question in questions and lengths[question] <= written.MAX_CHARACTERS:
            texts = _code(source, cell.outputs) if cell.cell_type == "code" else [_prose(source, cell.attachments)]
            parts.setdefault(question, []).extend(texts)
            lengths[question] += sum(map(written.length, texts))
    return {question: "\n\n".join(filter(None, texts)) for question, texts in parts.items()}


def _tag(metadata: msgspec.Raw) -> str | None:
    try:
        tag = msgspec.json.decode(metadata, type=dict[str, msgspec.Raw]).get(written.CELL_KEY)
        return msgspec.json.decode(tag, type=str) if tag else None
    except msgspec.DecodeError:
        return None


def _prose(source: str, attachments: msgspec.Raw) -> str:
    try:
        pasted = msgspec.json.decode(attachments, type=dict[str, dict[str, msgspec.Raw]])
    except msgspec.DecodeError:
        pasted = {}

    def as_url(target: str, is_image: bool) -> str | None:
        name = target.removeprefix("attachment:")
        name = name if name in pasted else name.replace("%20", " ")
        return _image(pasted.pop(name, {}))  # each only once, so that a small cell cannot become a huge one

    return written.with_figures(written.shortened(written.own_words(source)), as_url)


def _code(source: str, outputs: msgspec.Raw) -> list[str]:
    if not source.strip() or _CHECK.fullmatch(source):
        return []
    try:
        shown = msgspec.json.decode(outputs, type=list[_Output])
    except msgspec.DecodeError:
        shown = []
    images, printed = [], ""
    for output in shown:
        if url := _image(output.data):
            images.append(f"![]({url})")
        else:
            printed += "".join(output.text) + _joined(output.data.get("text/plain"))
    if len(printed) > _MAX_OUTPUT:
        printed = f"[...]\n{printed[-_MAX_OUTPUT:]}"
    return [_fenced(source, "python"), _fenced(printed, "output"), *images]


def _fenced(text: str, language: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````" if text.strip() else ""


def _joined(lines: msgspec.Raw | None) -> str:
    try:
        return "".join(msgspec.json.decode(lines, type=_Lines)) if lines else ""
    except msgspec.DecodeError:
        return ""


def _image(data: dict[str, msgspec.Raw]) -> str | None:
    """A data URL. A notebook keeps an SVG output as text, and every other image as base64."""
    for media_type in written.MEDIA_TYPES.values():
        if content := _joined(data.get(media_type)).strip():
            if content.startswith("<"):
                content = base64.b64encode(content.encode(errors="replace")).decode()
            return f"data:{media_type};base64,{''.join(content.split())}"
    return None
