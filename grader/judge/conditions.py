"""A digest of everything but the hand-in on which a result depends. While it stays the same, a result is current."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import grader
from grader.formats import bundle as bundles
from grader.judge.plugin import check_files

_HOME = Path(grader.__file__).parents[1]
# The judge, and the two modules that are started by name: a worker's program and its standard probe.
_ENTRY_POINTS = "import grader.judge.judge, grader.worker.main, grader.worker.probe"


def digest(bundle_file: bytes, rules_only: bool, is_confined: bool) -> bytes:
    bundle = bundles.parse(bundle_file, "bundle.json")
    sources = [_ENTRY_POINTS, *bundle.modules.values(), *check_files(bundle).values()]
    found = hashlib.sha256(repr((rules_only, is_confined, sys.version_info[:3], _installed_packages())).encode())
    found.update(bundle_file)
    for path in deciding_files(sources):
        found.update(path.read_bytes())
    return found.digest()


def deciding_files(sources: list[str]) -> list[Path]:
    """The kit's own files that this code imports, at any remove."""
    files: set[Path] = set()
    unread = list(sources)
    while unread:
        for module in _imports(unread.pop()):
            for path in _files_run_by_importing(module):
                if path not in files:
                    files.add(path)
                    unread.append(path.read_text(encoding="utf-8"))
    return sorted(files)


def _imports(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files_run_by_importing(module: str) -> Iterator[Path]:
    parts = module.split(".")
    if parts[0] == "grader":
        for length in range(1, len(parts) + 1):
            stem = _HOME.joinpath(*parts[:length])
            yield from filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")])


def _installed_packages() -> list[str]:
    """Each package's folder of metadata is named for it and its version."""
    folders = [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]
    return sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
