"""A notebook as Jupyter saves one. nbformat would take a second to import, so only the tests use it, to validate."""

from dataclasses import dataclass, field
from typing import Any

from grader.formats import storage

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


@dataclass
class NewCell:
    kind: str  # "code", "markdown" or "raw"
    source: str
    metadata: dict[str, Any] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)


def as_file(cells: list[NewCell]) -> bytes:
    saved = [_as_saved(cell, f"cell-{index}") for index, cell in enumerate(cells)]
    return storage.saved_notebook({"cells": saved, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5})


def _as_saved(cell: NewCell, id: str) -> dict[str, Any]:
    lines = cell.source.splitlines(keepends=True)
    saved: dict[str, Any] = {"cell_type": cell.kind, "id": id, "metadata": cell.metadata, "source": lines}
    if cell.kind == "code":
        saved |= {"execution_count": None, "outputs": []}
    elif cell.attachments:
        saved["attachments"] = cell.attachments
    return dict(sorted(saved.items()))
