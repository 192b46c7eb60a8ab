"""The modules and data files that go out with a master. Of a notebook's folder, only those that it names."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from grader.authoring.bundling.data_and_packages import MAX_DATA_BYTES, named_by
from grader.authoring.generating.output import LEDGER
from grader.authoring.masters import markers, scripts, suites
from grader.authoring.masters.model import Master, imported_by
from grader.authoring.sources.markers import marker_in
from grader.errors import Refusal
from grader.formats import storage
from grader.handin.files import MAX_FILES, is_litter

_DEEPEST_BESIDE = 3  # folders below a notebook's own in which its files are looked for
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


def text_of(path: Path) -> str:
    return markers.with_plain_spaces(re.sub(r"\r\n?", "\n", storage.read_text(path)))


def imported_beside(master: Master, sources: list[str]) -> list[str]:
    """The text of each module beside the notebook that these import."""
    paths = [master.path.parent / f"{name}.py" for name in sorted(imported_by("\n".join(sources)))]
    return [text_of(path) for path in paths if path.is_file()]


def add(master: Master, name: str, path: Path) -> None:
    (add_module if name.endswith(".py") else add_data)(master, name, path)


def add_module(master: Master, name: str, path: Path) -> None:
    if name == "grader.py":
        raise Refusal(f"{path} has the name of the kit's own package, so it cannot be imported. Rename it.")
    text = text_of(path)
    if suites.hidden_lines(text):
        raise Refusal(f"{path} has hidden tests, but students need it. Move them to a file named like `test_*.py`.")
    master.modules[name] = scripts.read(master, name, text, str(path))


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
    wanted = listed_files(master, master.included, beside)
    keep_excluded(master, beside)
    secret = {name for name in beside if suites.is_hidden_path(name)} - wanted
    while new := (wanted | _named_in(master.handed_out, beside) - secret) & beside.keys():
        for name in sorted(new):
            add(master, name, beside.pop(name))
    keep_private(master, beside)


def listed_files(master: Master, patterns: list[str], among: dict[str, Path]) -> set[str]:
    """Those that the master's settings mean by these."""
    found = set[str]()
    for pattern in patterns:
        if not (named := named_by(os.path.normpath(pattern), among)):
            raise Refusal(f"{master.path} asks for {pattern}, which is not in its folder or below.")
        found.update(named)
    return found


def keep_excluded(master: Master, among: dict[str, Path]) -> None:
    """Move the files that its settings keep from students out of `among`. Hidden tests get them."""
    excluded = listed_files(master, master.excluded, among)
    for name in sorted(_named_in(master.handed_out, excluded)):
        raise Refusal(f"{among[name]} is for the autograder alone, but the handout names it. Only hidden tests may.")
    master.hidden_files |= {name: among.pop(name).read_bytes() for name in sorted(excluded)}


def keep_private(master: Master, left: dict[str, Path]) -> None:
    """Of the files that are not handed out, keep those that the solutions or the hidden tests need."""
    master.private_files = {name: left[name].read_bytes() for name in sorted(_named_in(master.all_code, left))}
    tests = "\n".join(case.source for case in master.cases)
    master.hidden_files |= {name: master.private_files[name] for name in sorted(_named_in(tests, master.private_files))}


def _named_in(text: str, beside: Iterable[str]) -> set[str]:
    """A module counts if it is imported, and any other file if its name and those of its folders are there."""
    imported, words = imported_by(text), set(re.findall(r"[\w-]+(?:\.\w+)*", text))
    named = set()
    for name in beside:
        *folders, file = name.split("/")
        if file.endswith(".py"):
            tops = {each.removesuffix(".py").partition("/")[0] for each in (name, name.removeprefix("src/"))}
            is_named = not tops.isdisjoint(imported) or f"%run {name}" in text
        else:
            is_in_the_text = file in words or (" " in file and file in text)
            is_named = "." in file and is_in_the_text and all(folder in text for folder in folders)
        named |= {name} if is_named else set()
    return named
