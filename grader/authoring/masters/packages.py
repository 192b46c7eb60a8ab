"""Reads a master that is a folder: its modules, its test files, and the rest of what students get."""

import re
from pathlib import Path, PurePosixPath

from grader.authoring.masters import files, suites
from grader.authoring.masters.model import EXAMPLE, ExampleSource, Master, imported_by
from grader.authoring.sources.markers import marker_in
from grader.errors import Refusal
from grader.text import listed

SETTINGS_FILE = "master.toml"
_SOUNDS_PRIVATE = re.compile(r"(?<![a-z])(solutions?|solved|answers|private|autograder)(?![a-z])", re.IGNORECASE)
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".7z")  # one may hold anything, such as last year's hidden tests
_SOLUTION = re.compile(r"#\s*(BEGIN\s+)?SOLUTION\b|#\s*(?i:BEGIN\s+SOLUTION)")


def notebook_in(folder: Path) -> Path | None:
    """The one that is the homework: it has the folder's name, or markers, or is the only one."""
    notebooks = [path for path in files.in_folder(folder, 0).values() if path.suffix == ".ipynb"]
    named = [path for path in notebooks if path.stem == folder.resolve().name]
    marked = named or [path for path in notebooks if marker_in(files.text_of(path))]
    if len(marked) > 1:
        names = listed(path.name for path in marked)
        raise Refusal(f"{folder} has several masters: {names}. Each is its own assignment, so name one.")
    return marked[0] if marked else notebooks[0] if len(notebooks) == 1 else None


def add_folder(master: Master, folder: Path) -> None:
    left = {name: path for name, path in files.in_folder(folder).items() if path != master.path}
    left.pop(SETTINGS_FILE, None)
    included = files.listed_files(master, master.included, left)
    files.keep_excluded(master, left)
    texts = {name: files.text_of(path) for name, path in left.items() if name.endswith(".py")}
    with_holes = {name for name, text in texts.items() if _SOLUTION.search(text)}
    for name in sorted(_of_the_suite(master, texts, with_holes)):
        suites.add_file(master, name, texts[name], str(left.pop(name)))
    for name in texts.keys() & left.keys() - with_holes:
        if EXAMPLE.search(texts[name]):
            master.examples.append(ExampleSource(texts[name], str(left.pop(name))))
    master.examples.sort(key=lambda example: (example.cell is None, "" if example.cell else example.where))

    for name in [name for name in left if name in with_holes | included]:
        files.add(master, name, left.pop(name))
    hidden_tests = "\n".join([file.whole for file in master.suite.values()] + [case.source for case in master.cases])
    doubtful = {name for name in left if _may_be_private(name, hidden_tests)}
    while given := [name for name in left if name not in doubtful or _is_needed(name, master.handed_out)]:
        for name in given:
            files.add(master, name, left.pop(name))
    for name, path in left.items():
        if suites.is_hidden_path(name) or _mentions(hidden_tests, name):
            master.hidden_files[name] = path.read_bytes()
    files.keep_private(master, left)
    if unsaid := [name for name in left if not suites.is_hidden_path(name)]:
        master.notes.append(f"Students do not get {listed(unsaid)}. To hand one out, list it under `include`.")


def _of_the_suite(master: Master, texts: dict[str, str], with_holes: set[str]) -> set[str]:
    """The files that pytest is to run, and those that serve them. One that the homework imports is just a module."""
    likely = {name for name, text in texts.items() if suites.has_tests(name, text) or suites.serves_tests(name)}
    likely -= with_holes
    homework = "\n".join([master.handed_out, *(texts[name] for name in with_holes)])
    found = {name for name in likely if not _is_needed(name, homework)}
    has_tests = any(suites.has_tests(name, texts[name]) for name in found)
    return found if has_tests and not master.has_own_points else set()


def _may_be_private(name: str, hidden_tests: str) -> bool:
    """A part of a package is needed with the rest, whoever imports it."""
    is_in_a_package = name.endswith(".py") and "/" in name
    is_named = not is_in_a_package and _mentions(hidden_tests, name)
    return is_named or name.endswith(_ARCHIVES) or suites.is_hidden_path(name) or bool(_SOUNDS_PRIVATE.search(name))


def _is_needed(name: str, code: str) -> bool:
    """A file in a folder such as `solutions` is needed only if that folder is named too."""
    folders = [part for part in PurePosixPath(name).parts[:-1] if _SOUNDS_PRIVATE.fullmatch(part)]
    is_there = all(folder in imported_by(code) or f"{folder}/" in code for folder in folders)
    return is_there and _mentions(code, name) and not suites.is_hidden_path(name)


def _mentions(code: str, name: str) -> bool:
    path = PurePosixPath(name)
    if path.suffix != ".py":
        return path.name in code
    return bool(re.search(rf"(?m)^\s*(from|import)\s.*\b{re.escape(path.stem)}\b", code))
