"""Changes rows of a table that people also edit. Every other row, and every column of theirs, stays as it is."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from grader.classroom import tables
from grader.classroom.tables import Row, Table
from grader.errors import Refusal

_LOCK_SECONDS = 10


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold this from reading a file until it is written. A batch does not take it, so staff can work during one."""
    try:
        with FileLock(folder / ".marks.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise Refusal(f"Someone else's page has been writing to {folder} for too long. Try again.") from None


def opened(path: Path, columns: list[str]) -> Table:
    data = tables.contents(path) if path.is_file() else b""
    return tables.read_named(path, *columns, data=data if data.strip() else ",".join(columns).encode())


def put(table: Table, line: int, cells: dict[str, str]) -> None:
    """Write these cells into a line, or into a new row if `line` is 0. A column that the table lacks is added."""
    row = next(row for row in table.rows if row.line == line) if line else Row(0, [], "")
    if not line:
        table.rows.append(row)
    for name, cell in cells.items():
        column = table.column(name)
        if column is None:
            column = len(table.header.cells)
            table.fill(table.header, column, name)
        is_negative_number = re.fullmatch(r"-[\d.]+", cell)
        table.fill(row, column, cell if is_negative_number else tables.as_text(cell))


def save(table: Table, drop: Iterable[int] = ()) -> None:
    """Write the table, without the lines in `drop`."""
    dropped = set(drop)
    ending = table.header.raw[len(table.header.raw.rstrip("\r\n")) :] or "\r\n"
    tables.write(table.path, "".join(row.raw.rstrip("\r\n") + ending for row in table.rows if row.line not in dropped))
