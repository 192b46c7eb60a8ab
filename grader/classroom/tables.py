"""CSV files as people and spreadsheets save them, and the numbers and times in their cells."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Literal

from dateutil import parser as dates

from grader.errors import Refusal
from grader.formats import storage

MAX_BYTES = 50 * 2**20
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class Row:
    line: int
    cells: list[str]
    raw: str  # as it stands in the file

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""


@dataclass
class Table:
    path: Path
    rows: list[Row]
    header: Row
    delimiter: str
    encoding: str
    has_mark: bool  # of byte order

    @property
    def body(self) -> list[Row]:
        below = (row for row in self.rows if row.line > self.header.line and row.cells != self.header.cells)
        return [row for row in below if any(map(str.strip, row.cells))]

    def column(self, name: str) -> int | None:
        if name in self.header.cells:  # only their punctuation tells the tasks `q1.2` and `q12` apart
            return self.header.cells.index(name)
        return _columns(tuple(self.header.cells)).get(plain(name))

    def text(self, row: Row, name: str) -> str:
        """The row's cell under this heading, without what `as_text` may have added."""
        return from_text(row[self.column(name)])

    def refusal(self, row: Row, why: object) -> Refusal:
        return Refusal(f"{self.path}, line {row.line}: {why}")

    def fill(self, row: Row, column: int, value: str) -> None:
        cells = row.cells + [""] * (column + 1 - len(row.cells))
        cells[column] = value
        self._rewrite(row, cells)

    def keep_only(self, columns: list[int]) -> None:
        """Drop every other column, and every row that is neither the header nor in the body."""
        self.rows = [self.header, *self.body]
        for row in self.rows:
            self._rewrite(row, [row.cells[at] if at < len(row.cells) else "" for at in columns])

    def _rewrite(self, row: Row, cells: list[str]) -> None:
        """The row keeps its style of quoting and its line ending."""
        is_quoted = row.raw.startswith('"') and row.raw.count('"') >= 2 * len(row.cells)
        quoting: Literal[0, 1] = csv.QUOTE_ALL if is_quoted else csv.QUOTE_MINIMAL
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, quoting=quoting).writerow(cells)
        ending = row.raw[len(row.raw.rstrip("\r\n")) :]
        row.cells, row.raw = cells, text.getvalue().removesuffix("\r\n") + ending

    def refuse_swallowed_rows(self, looks_like_a_row: Callable[[list[str]], bool]) -> None:
        """A stray quotation mark makes one cell of everything up to the next. No row may be lost that way."""
        for row in self.body:
            for offset, line in enumerate(io.StringIO(row.raw, newline="").readlines()[1:], start=1):
                if looks_like_a_row([cell.strip(' "\r\n') for cell in line.split(self.delimiter)]):
                    raise self.refusal(
                        row,
                        f"a quotation mark opens here, and takes in line {row.line + offset}, which looks like a row "
                        "of its own. Remove the mark, or keep the cell on one line.",
                    )

    def encoded(self) -> bytes:
        mark = "\ufeff" if self.has_mark else ""
        return (mark + "".join(row.raw for row in self.rows)).encode(self.encoding)


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """A heading or a title, whatever its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


@lru_cache(maxsize=64)
def _columns(headings: tuple[str, ...]) -> dict[str, int]:
    """The first column of each name."""
    return {plain(heading): at for at, heading in reversed(list(enumerate(headings)))}


def contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"{path} is over {MAX_BYTES >> 20} MB, which is too large for a class's table.")
    return path.read_bytes()


def parse(path: Path, data: bytes, find_header: Callable[[list[Row]], Row | None], wanted: str) -> Table:
    """The delimiter is the one under which `find_header` finds the header. `wanted` describes that header."""
    decoded = storage.decode(data)
    if decoded is None:
        raise Refusal(f"{path} is not a CSV file. If it is a workbook, save it as CSV.")
    text, encoding = decoded
    for delimiter in ",;\t|":
        try:
            rows = _rows(text, delimiter)
        except csv.Error:
            continue
        if header := find_header(rows):
            return Table(path, rows, header, delimiter, encoding, data.startswith(_MARKS))
    raise Refusal(f"{path} does not have {wanted}, or a quotation mark in it is never closed.")


def _rows(text: str, delimiter: str) -> list[Row]:
    lines = io.StringIO(text, newline="").readlines()
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader([*lines, "\n", "end"], delimiter=delimiter)
    rows, start = [], 0
    for cells in reader:
        rows.append(Row(start + 1, cells, "".join(lines[start : reader.line_num])))
        start = reader.line_num
    if rows[-1].cells != ["end"]:  # an open quotation mark has swallowed the rest of the file
        raise csv.Error
    return rows[:-2]


def read_loosely(path: Path, *required: str, data: bytes | None = None) -> Table:
    """A table with these columns, whatever its rows hold."""

    def find_header(rows: list[Row]) -> Row | None:
        return next((row for row in rows if {*map(plain, required)} <= {*map(plain, row.cells)}), None)

    wanted = f"a header row with the columns {', '.join(required)}"
    return parse(path, contents(path) if data is None else data, find_header, wanted)


def read_named(path: Path, *required: str, data: bytes | None = None) -> Table:
    """A table with these columns, in which no row or cell is out of place."""
    table = read_loosely(path, *required, data=data)
    names = [plain(cell) for cell in table.header.cells]
    if twice := [name for name in required if names.count(plain(name)) > 1]:
        raise table.refusal(table.header, f"there are two columns named {twice[0]}. Keep one.")
    table.refuse_swallowed_rows(_looks_like_a_row)
    for row in table.body:
        if any(map(str.strip, row.cells[len(names) :])):
            raise table.refusal(
                row, f"there are more cells than headings. Put a cell that holds {table.delimiter!r} in quotes."
            )
    return table


def _looks_like_a_row(cells: list[str]) -> bool:
    """Prose has commas too, but seldom a number or a lone word on its own between them."""
    has_a_number = any(re.fullmatch(r"[-+]?\d[-\d.,:/ TZ+]*", cell) for cell in cells)
    return len(cells) > 1 and (has_a_number or not any(" " in cell for cell in cells[:2]))


def number(text: str) -> float:
    """With a decimal point or a decimal comma. Raises ValueError."""
    digits = re.sub(r"\s", "", unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"{text!r} could be a decimal or thousands. Write it with a point, or with no separator.")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(\.\d{3})+,\d+", digits):
        digits = re.sub(r"[.,](?=.*[.,])", "", digits)
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", digits):
        raise ValueError(f"{text!r} is not a number.")
    return float(digits.replace(",", "."))


def number_or_none(text: str) -> float | None:
    try:
        return number(text)
    except ValueError:
        return None


def shown(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}".rstrip("0").rstrip(".")


@lru_cache(maxsize=16384)
def moment(text: str, zone: tzinfo | None) -> datetime:
    """A date alone means the end of that day. Raises ValueError."""
    advice = "Write it like 2027-03-01 23:59 -05:00."

    def offset(name: str | None, seconds: int | None) -> int | tzinfo | None:
        if seconds is None and name:
            raise ValueError
        return zone if seconds is None else seconds

    cleaned = re.sub(r"(UTC|GMT)\s*(?=[+-])", "", text)  # dateutil would reverse the sign of UTC+2
    orders = [False] if re.match(r"\d{4}", text) else [True] if re.match(r"\d+\.\d+\.", text) else [False, True]
    clock = (0, 0, 0) if re.search(r":|\d\s*[ap]m", text, re.IGNORECASE) else (23, 59, 59)
    try:
        # Two defaults, so that a missing year, month or day shows up as a disagreement.
        readings = {
            dates.parse(cleaned, default=datetime(*day, *clock), dayfirst=order, tzinfos=offset)
            for order in orders
            for day in [(2000, 1, 1), (2004, 3, 3)]
        }
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date and time. {advice}") from None
    if len(readings) > 1:
        raise ValueError(f"{text!r} could be more than one date. {advice}")
    found = readings.pop()
    if found.tzinfo is None:
        raise ValueError(f"{text!r} has no time zone. Set time_zone in late.toml. Or: {advice}")
    return found


def as_text(cell: str) -> str:
    """A cell that no spreadsheet will take for a formula."""
    return f"'{cell}" if cell.lstrip().startswith((*_FORMULA, "'")) else cell


def from_text(cell: str) -> str:
    """The reverse of `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def write(path: Path, text: str) -> None:
    """Excel reads UTF-8 only after a byte-order mark, which other readers trip on, so it is there only if needed."""
    content = text.encode("utf_8" if text.isascii() else "utf_8_sig")
    if not path.is_file() or path.read_bytes() != content:
        storage.write(path, content)
