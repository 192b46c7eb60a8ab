"""A notebook's cells as the parts of an answer. Each saved output gives its richest form that needs no script."""

import base64
import re
from collections.abc import Iterator
from itertools import groupby
from typing import TypeVar

import msgspec

from grader.formats import written
from grader.formats.written import Part
from grader.handin.documents import NotebookCell
from grader.handin.written.signs import Block

T = TypeVar("T")

NOT_SHOWN = Part("note", "An interactive output is left out here, since it needs a script.")
_MAX_PRINTED = 3000  # characters that are kept of one stretch of printing
_MAX_HTML = 100_000  # of one output, without its images
_OURS = re.compile(r"\s*(?:grader\.notebook\.)?(?:check|preview)\([^()\n]*\)\s*")
_PREVIEW = b"rlgrade-preview"  # the class of what `preview()` shows, however it was called
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_STAND_IN = re.compile(r"<[\w.]+ (?:object|at 0x\w+)[^<>]*>")  # the plain text of an object that has a richer form
_UNSEEN = re.compile(r"<(script|style|head|noscript)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_STYLE_RULE = re.compile(r"(?m)^(#T_[#\w, ]+)\{([^{}\"<>]*)\}")  # as pandas writes them

_Lines = str | list[str]


class _Output(msgspec.Struct):
    text: _Lines = ""
    data: dict[str, msgspec.Raw] = {}
    ename: str = ""
    evalue: str = ""


def _decoded(raw: msgspec.Raw | None, kind: type[T], otherwise: T) -> T:
    try:
        return msgspec.json.decode(raw, type=kind) if raw else otherwise
    except msgspec.DecodeError:
        return otherwise


def _joined(raw: msgspec.Raw | None) -> str:
    return _decoded(raw, str, "") or "".join(_decoded(raw, list[str], []))


def block_of(cell: NotebookCell) -> Block:
    """Call it inside `refusing_damage`. Colab, which has no raw cells, may turn one into either other kind."""
    tag = _joined(_decoded(cell.metadata, dict[str, msgspec.Raw], {}).get(written.CELL_KEY))
    kind = cell.cell_type
    return Block("code" if kind == "code" else "raw" if kind == "raw" else "markdown", cell.text, tag)


def is_from_the_handout(cell: NotebookCell) -> bool:
    """Judged by its id alone, for a bundle that does not list the handout's prose. Colab keeps ids in the metadata."""
    name = _joined(cell.id) or _joined(_decoded(cell.metadata, dict[str, msgspec.Raw], {}).get("id"))
    return not name or bool(re.fullmatch(r"cell-\d+", name))


def attachments(cell: NotebookCell) -> dict[str, str]:
    """The images that were pasted into it, as data URLs."""
    pasted = _decoded(cell.attachments, dict[str, dict[str, msgspec.Raw]], {})
    return {name: url for name, data in pasted.items() if (url := _image(data))}


def code_parts(cell: NotebookCell, source: str) -> list[Part]:
    if _OURS.fullmatch(source) or _PREVIEW in bytes(memoryview(cell.outputs)[:2000]):
        return []
    return ([] if written.is_blank(source) else [Part("code", source.rstrip())]) + output_parts(cell)


def output_parts(cell: NotebookCell) -> list[Part]:
    shown = [part for each in _decoded(cell.outputs, list[msgspec.Raw], []) for part in _parts(each)]
    if any("data:image/" in part.text for part in shown):  # `%matplotlib notebook` saves a still beside its script
        shown = [part for part in shown if part != NOT_SHOWN]
    parts = []
    for kind, run in groupby(shown, lambda part: part.kind):
        if kind == "printed":
            parts.append(Part(kind, _as_a_terminal_shows("".join(part.text for part in run))))
        else:
            parts += [NOT_SHOWN] if kind == "note" else run
    return [part for part in parts if part.text.strip()]


def _parts(raw: msgspec.Raw) -> Iterator[Part]:
    output = _decoded(raw, _Output, _Output())
    data = output.data
    plain = _joined(data.get("text/plain"))
    if url := _image(data):
        yield Part("markdown", f"![]({url})")
    elif html := still_html(_joined(data.get("text/html"))):
        yield Part("html", html)
    elif markdown := _joined(data.get("text/markdown")):
        yield Part("markdown", markdown)
    elif latex := _joined(data.get("text/latex")):
        yield Part("latex", latex)
    elif json := data.get("application/json"):
        yield Part("printed", msgspec.json.format(json, indent=1).decode(errors="replace") + "\n")
    elif data:
        is_rich = bool(data.keys() - {"text/plain"})
        if plain and not (is_rich and _STAND_IN.fullmatch(plain.strip())):
            yield Part("printed", f"{plain}\n")
        if is_rich and written.length(_joined(data.get("text/html"))) <= _MAX_HTML or not plain:
            yield NOT_SHOWN
    else:
        yield Part("printed", f"{output.ename}: {output.evalue}\n" if output.ename else "".join(output.text))


def still_html(html: str) -> str:
    """What is left without scripts and style sheets, if anything is. A styled table's cells keep their styles."""
    styles: dict[str, str] = {}
    for selectors, declarations in _STYLE_RULE.findall(html[:_MAX_HTML]):
        for name in re.findall(r"#(\w+) ?(?:,|$)", selectors):
            styles[name] = styles.get(name, "") + " ".join(declarations.split())[:200]
    html = _UNSEEN.sub("", html)
    html = re.sub(r'\bid="(T_\w+)"', lambda found: f'style="{styles.get(found[1], "")[:400]}"', html).strip()
    has_content = "<img" in html or written.without_tags(html)
    return html if has_content and written.length(html) <= _MAX_HTML else ""


def _as_a_terminal_shows(printed: str) -> str:
    """A progress bar writes its line again and again."""
    lines = _TERMINAL_CODE.sub("", printed).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).rstrip()
    return text if len(text) <= _MAX_PRINTED else f"[...]\n{text[-_MAX_PRINTED:]}"


def _image(data: dict[str, msgspec.Raw]) -> str | None:
    """A data URL. A notebook keeps an SVG output as text, and every other image as base64."""
    for media_type in written.MEDIA_TYPES.values():
        if content := _joined(data.get(media_type)).strip():
            if content.startswith("<"):
                content = base64.b64encode(content.encode(errors="replace")).decode()
            return f"data:{media_type};base64,{''.join(content.split())}"
    return None
