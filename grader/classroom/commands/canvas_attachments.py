"""Canvas shows feedback under the name of the student's own file, so a page has to open as that kind of file."""

import io
import json
import textwrap
import warnings

from grader.classroom.views.student_page import as_text
from grader.formats.archives import zipped

_LINES_ON_A_PAGE, _LINE_LENGTH = 70, 100


def like(suffix: str, page: str) -> bytes:
    """`suffix` is one of Canvas's FEEDBACK_KINDS."""
    if suffix in (".html", ".htm"):
        return page.encode()
    if suffix == ".zip":
        return zipped({"feedback.html": page.encode()})
    text = as_text(page)
    if suffix == ".pdf":
        return _pdf(text)
    if suffix == ".py":
        return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines()).encode()
    if suffix == ".txt":
        return text.encode()
    block = "".join(f"    {line}\n" for line in text.splitlines())  # indented, so that none of it is read as Markdown
    if suffix == ".md":
        return block.encode()
    cell = {"cell_type": "markdown", "metadata": {}, "source": block}  # Colab has no raw cells
    return json.dumps(
        {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}, ensure_ascii=False
    ).encode()


def _pdf(text: str) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages  # here, because matplotlib takes a second to import
    from matplotlib.figure import Figure

    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, _LINE_LENGTH) or [""]]
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata={"CreationDate": None}) as pages, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for start in range(0, len(lines), _LINES_ON_A_PAGE):
            sheet = Figure((8.27, 11.69))
            words = "\n".join(lines[start : start + _LINES_ON_A_PAGE])
            sheet.text(0.07, 0.95, words, family="monospace", size=8.5, va="top", parse_math=False)
            pages.savefig(sheet)
    return buffer.getvalue()
