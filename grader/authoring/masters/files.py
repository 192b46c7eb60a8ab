"""The modules and data files that go out with a master. Of a notebook's folder, only those that it names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from grader.authoring.bundling.data_and_packages import MAX_DATA_BYTES, named_by
from grader.authoring.generating.output import LEDGER
from grader.authoring.masters import markers
from grader.authoring.masters.markers import RAISING_STUB
from grader.authoring.masters.model import Master
from grader.authoring.sources.markers import marker_in
from grader.errors import Refusal
from grader.formats import storage
from grader.handin.files import MAX_FILES, is_litter

_DEEPEST_BESIDE = 3  # folders below a notebook's own in which its files are looked for
_IMPORTED = re.compile(r"(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import|import[ \t]+([\w., \t]+))")
_OF_THE_KIT = ("pyproject.toml", "requirements.txt", "grading/")


def in_folder(folder: Path, deepest: int = 100) -> dict[str, Path]:
    """By their paths in it. Virtual environments and generated assignments are passed over."""
    found: dict[str, Path] = {}
    for place, folders, names in os.walk(folder):
        here = Path(place)
        is_deep = len(here.relative_to(folder).parts) >= deepest
        folders[:] = [] if is_deep else [name for name in sorted(folders) if not _is_foreign(here / name)]
        if (here / LEDGER).is_file():
            folders[:] = [name for name in folders if name not in ("handout", "autograder")]
            names = [name for name in names if name != "handout.zip"]
        paths = {(here / name).relative_to(folder).as_posix(): here / name for name in sorted(names)}
        found |= {name: path for name, path in paths.items() if not is_litter(name) and path.is_file()}
        if len(found) > 10 * MAX_FILES:
            break
    return found


def _is_foreign(folder: Path) -> bool:
    return is_litter(f"{folder.name}/file") or (folder / "pyvenv.cfg").exists()


def imported_by(text: str) -> set[str]:
    """The top-level packages."""
    names = [name for module, others in _IMPORTED.findall(text) for name in (module or others).split(",")]
    return {name.split()[0].partition(".")[0] for name in names if name.strip()} - {""}


def add_module(master: Master, name: str, path: Path) -> None:
    text = markers.read(storage.read_text(path).replace("\r\n", "\n"), str(path), RAISING_STUB)
    if text.with_hidden:
        raise Refusal(f"{path} has hidden tests in a module that students get. Put them in a notebook's cell.")
    master.modules[name] = text


def add_data(master: Master, name: str, path: Path) -> None:
    if name.startswith(_OF_THE_KIT):
        master.notes.append(f"{path} is left out, since the handout has its own {name.partition('/')[0]}.")
        return
    if path.stat().st_size + sum(map(len, master.data.values())) > MAX_DATA_BYTES:
        raise Refusal(f"A handout may hold {MAX_DATA_BYTES >> 20} MB of data files, and {path} takes it past that.")
    master.data[name] = path.read_bytes()
    if marker := marker_in(master.data[name].decode(errors="replace")):
        raise Refusal(f"{path} would be handed out, but its line {marker[0]} marks a solution or a hidden test.")


def add_named(master: Master) -> None:
    """What only a solution or a hidden test names is no student's business, and is kept private."""
    beside = in_folder(master.path.parent, _DEEPEST_BESIDE)
    beside = {name: path for name, path in beside.items() if path.suffix != ".ipynb" and path != master.path}
    for included in master.included:
        if not named_by(os.path.normpath(included), beside):
            raise Refusal(f"{master.path} asks for {included}, which is not in its folder or below.")
    wanted = {name for included in master.included for name in named_by(os.path.normpath(included), beside)}
    while new := (wanted | _named_in(master.handed_out, beside)) - master.modules.keys() - master.data.keys():
        for name in sorted(new):
            (add_module if name.endswith(".py") else add_data)(master, name, beside.pop(name))
        wanted -= new
    texts = [cell.text.solved for cell in master.code_cells] + [case.source for case in master.cases]
    texts += [module.solved for module in master.modules.values()]
    master.private_files = {name: beside[name].read_bytes() for name in sorted(_named_in("\n".join(texts), beside))}


def of_hidden_tests(master: Master) -> dict[str, bytes]:
    text = "\n".join(case.source for case in master.cases)
    return {name: master.private_files[name] for name in sorted(_named_in(text, master.private_files))}


def _named_in(text: str, beside: Iterable[str]) -> set[str]:
    """A module counts if it is imported, and any other file if its name and those of its folders are there."""
    imported, words = imported_by(text), set(re.findall(r"[\w-]+(?:\.\w+)*", text))
    named = set()
    for name in beside:
        *folders, file = name.split("/")
        if file.endswith(".py"):
            is_named = name.removesuffix(".py").partition("/")[0] in imported or f"%run {name}" in text
        else:
            is_in_the_text = file in words or (" " in file and file in text)
            is_named = "." in file and is_in_the_text and all(folder in text for folder in folders)
        named |= {name} if is_named else set()
    return named
