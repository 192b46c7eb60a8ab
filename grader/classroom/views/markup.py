"""Plain-text feedback, as a page shows it."""

import itertools
import re

from markupsafe import Markup, escape

from grader.text import printable

_PHONE = 44  # characters that fit across one
_CELL = re.compile(r"\S+(?: \S+)*")


def with_code(text: str) -> Markup:
    """Escaped, and with what stands between backticks set as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(text, 10**6)))))


def for_a_phone(block: str) -> str | None:
    """A table that is too wide for one, with each row as a paragraph. None if the block is no such table."""
    lines = block.split("\n")
    first = next((at for at, line in enumerate(lines) if _is_a_header(line)), len(lines))
    table = list(itertools.takewhile(lambda line: "  " in line.strip(), lines[first:]))
    if len(table) < 2 or max(map(len, table)) <= _PHONE or not (edges := _column_edges(table)):
        return None
    headings, *rows = [[line[start:end].strip() for start, end in itertools.pairwise(edges)] for line in table]
    paragraphs = [
        "\n  ".join(f"{heading}: {' '.join(cell.split())}" for heading, cell in zip(headings, row, strict=True) if cell)
        for row in rows
    ]
    return "\n".join([*lines[:first], *paragraphs, *lines[first + len(table) :]])


def _is_a_header(line: str) -> bool:
    cells = _CELL.findall(line)
    return len(cells) >= 4 and all(cell[0].isalpha() and not re.search(r"[=\[]", cell) for cell in cells)


def _column_edges(table: list[str]) -> list[int] | None:
    """Between each two headings, a place that is blank in every line. One space may also lie inside a heading."""
    header, *rows = table
    edges = [0]
    for left, right in itertools.pairwise(re.finditer(r"\S+", header)):
        gap = range(right.start() - 1, left.end() - 1, -1)
        blank = next((at for at in gap if not any(row[at : at + 1].strip() for row in rows)), None)
        are_both_filled = all(any(row[word.start() : word.end()].strip() for row in rows) for word in (left, right))
        if blank is not None and (len(gap) > 1 or are_both_filled):
            edges.append(blank)
        elif len(gap) > 1:
            return None
    return [*edges, max(map(len, table))]
