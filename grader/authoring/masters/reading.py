"""Reads a master's files: a notebook with whatever it names beside it, or a folder of modules."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from grader.authoring.masters import cells, files, markers, nbgrader, otter, packages, scripts
from grader.authoring.masters.model import Master, SavedCell
from grader.authoring.sources.course import MANIFEST, Course
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.manifest import Manifest
from grader.handin import documents
from grader.handin.files import MAX_FILE_BYTES, Upload
from grader.text import listed, without_root

_SETTINGS_CELL = re.compile(r"\s*(?:```\w*\n)?#\s*SETTINGS[ \t]*\n(.*?)(?:```\s*)?", re.DOTALL)
_ONLY_FOR_COURSES = {"tasks", "rewards", "aspects", "written", "given", "experiments"}


def find(name: str) -> Path | None:
    """The master that this is the path or the name of. None if it is rather a manifest's."""
    path = Path(name)
    if path.suffix.lower() in (".ipynb", ".py"):
        return path
    if path.is_file() or (path / MANIFEST).is_file():
        return None
    course = Course()
    if name in course.masters or name in course.assignments:
        return course.masters.get(name)
    return path if path.is_dir() else None


def read(path: Path) -> Master:
    if not path.exists():
        raise Refusal(f"There is no file {path}.")
    is_notebook = path.suffix.lower() == ".ipynb"
    folder = path if path.is_dir() else path.parent
    notebook = packages.notebook_in(path) if path.is_dir() else path if is_notebook else None
    stem = path.resolve().name if path.is_dir() and not notebook else (notebook or path).stem
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("-.") or "homework"
    master = Master(notebook or path, name, _manifest({}, str(path)))
    if not is_notebook and (settings := folder / packages.SETTINGS_FILE).is_file():
        _apply_settings(master, storage.read_text(settings), str(settings))
    if notebook:
        _read_notebook(master)
    if path.is_dir():
        packages.add_folder(master, path)
    else:
        if not notebook:
            files.add_module(master, path.name, path)
        files.add_named(master)
    scripts.add_examples(master)
    return master


def _manifest(settings: dict[str, Any], where: str) -> Manifest:
    if misplaced := sorted(settings.keys() & _ONLY_FOR_COURSES):
        raise Refusal(f"{where}: a master's settings cannot have {listed(misplaced)}. Its cells say what is graded.")
    try:
        return msgspec.convert(settings | {"tasks": {"its_holes": 0}}, Manifest)
    except msgspec.ValidationError as error:
        raise Refusal(f"{where}: {without_root(error)}.") from None


def _apply_settings(master: Master, text: str, where: str) -> None:
    try:
        settings = msgspec.toml.decode(text)
    except msgspec.DecodeError as error:
        raise Refusal(f"{where} is not valid TOML: {error}.") from None
    equivalent = settings.pop("equivalent", [])
    changes = equivalent if isinstance(equivalent, list) else [equivalent]
    master.equivalent = [re.sub(r"^\s*line \d+, ", "", str(each)) for each in changes]  # as `grade verify` lists them
    master.manifest = _manifest(settings, where)
    master.name = master.manifest.name or master.name
    master.included += master.manifest.include


def _read_notebook(master: Master) -> None:
    saved = []
    for cell in (part for whole in _saved_cells(master.path) for part in otter.unfenced(whole)):
        if cell.kind != "code" and (settings := _SETTINGS_CELL.fullmatch(cell.source)) and "=" in settings[1]:
            _apply_settings(master, settings[1], cell.where)
        else:
            saved.append(cell)
    if otter.is_for_otter(saved):
        otter.read(master, saved)
    elif nbgrader.is_for_nbgrader(saved):
        nbgrader.read(master, saved)
    else:
        master.checkers = cells.checkers_in(files.imported_beside(master, [cell.source for cell in saved]))
        for cell in saved:
            if otter.boundary_text(cell):
                raise Refusal(f"{cell.where}: this is a boundary of otter's, but no cell says BEGIN QUESTION.")
            cells.add_plain(master, cell)
    if not master.cells:
        raise Refusal(f"{master.path} has no cells to hand out.")


def _saved_cells(path: Path) -> list[SavedCell]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Clear its outputs.")
    upload = Upload(str(path), path.read_bytes())
    if not documents.is_notebook(upload):
        raise Refusal(f"{path} is not a notebook. Open it in Jupyter, and save it again.")
    with documents.refusing_damage(upload):
        return [
            SavedCell(
                kind=cell.cell_type if cell.cell_type in ("code", "raw") else "markdown",
                source=markers.with_plain_spaces(cell.text),
                where=f"{path}, cell {number}",
                metadata=_table(cell.metadata),
                attachments=_table(cell.attachments),
                output=_output(json.loads(bytes(cell.outputs))),
            )
            for number, cell in enumerate(documents.notebook_cells(upload), 1)
        ]


def _table(raw: msgspec.Raw) -> dict[str, Any]:
    table = json.loads(bytes(raw))
    return table if isinstance(table, dict) else {}


def _output(outputs: Any) -> str | None:
    """What was printed and shown, without warnings."""
    texts = [
        "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
        for output in (outputs if isinstance(outputs, list) else [])
        if isinstance(output, dict) and output.get("name") != "stderr"
    ]
    return "".join(texts).strip() or None
