"""What a confined worker may read: Python and its libraries, less anything private among them."""

import os
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import grader

# Where rlgrade is installed, seen from a folder of libraries, and where in it the solutions are.
_INSTALLS = ["", "grader/", "*-packages/grader/", "python*/*-packages/grader/"]
_PRIVATE = ["_course", "parts/formulas"]


class Readable(NamedTuple):
    python: list[Path]  # folders of modules, as Python names them
    native: list[Path]  # folders of shared libraries
    closed: list[Path]  # resolved paths inside those that must stay unreadable


def python_folders() -> list[str]:
    # Not all of sys.path: an editable install puts the whole checkout there, solutions and all.
    python = [sysconfig.get_path("stdlib"), os.path.dirname(os.__file__), os.path.dirname(grader.__file__)]
    python += [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages", "lib-dynload"))]
    for name in ("numpy", "torch"):
        if module := sys.modules.get(name):
            python.append(str(Path(str(module.__file__)).parents[1]))
    return python


def solutions_in(folders: Iterable[Path]) -> list[Path]:
    patterns = [install + solutions for install in _INSTALLS for solutions in _PRIVATE]
    return [found for folder in folders for pattern in patterns for found in folder.glob(pattern)]


def readable(private: list[Path]) -> Readable:
    python = python_folders()
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    native = [f"/lib/{multiarch}", f"/usr/lib/{multiarch}", "/lib64", "/usr/lib64", f"{sys.base_prefix}/lib"]
    folders = [sorted({Path(name) for name in names if os.path.isdir(name)}) for names in (python, native)]
    roots = {folder.resolve() for folder in folders[0] + folders[1]}
    closed = {path.resolve() for path in [*private, *solutions_in(roots)]}
    return Readable(folders[0], folders[1], sorted(path for path in closed if roots & set(path.parents)))
