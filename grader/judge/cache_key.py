"""A digest of everything but the hand-in on which a result depends. While it stays the same, a result is current."""

import hashlib
import os
import sys
from pathlib import Path

import grader

_HOME = Path(grader.__file__).parent
# Whatever is not named here may decide a result, since a worker imports some modules by name.
_NEVER_DECIDING = {
    "__main__.py", "__pycache__", "_course", "authoring", "classroom", "cli", "lab", "notebook.py", "platforms",
    "reports", "student",
}  # fmt: skip


def digest(bundle_file: bytes, rules_only: bool, is_confined: bool) -> bytes:
    found = hashlib.sha256(repr((rules_only, is_confined, sys.version_info[:3], installed_packages())).encode())
    found.update(bundle_file)
    for path in deciding_files():
        found.update(path.read_bytes())
    return found.digest()


def deciding_files() -> list[Path]:
    """The kit's own code that a judge or a worker may run."""
    tops = [path for path in _HOME.iterdir() if path.name not in _NEVER_DECIDING]
    return sorted(path for top in tops for path in [top, *top.rglob("*")] if path.suffix == ".py")


def installed_packages() -> list[str]:
    """Each package's folder of metadata is named for it and its version."""
    folders = [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]
    return sorted(name for folder in folders for name in os.listdir(folder) if name.endswith("-info"))
