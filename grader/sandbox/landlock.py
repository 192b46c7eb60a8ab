"""Files, by Landlock: anyone may use it, where the kernel has it."""

import os
from collections.abc import Iterator
from pathlib import Path

import py_landlock
from py_landlock import AccessFs
from py_landlock.abi import get_supported_fs
from py_landlock.prctl import set_no_new_privs

from grader.sandbox.libraries import Readable

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_WRITE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_REARRANGE = AccessFs.MAKE_REG | AccessFs.MAKE_DIR | AccessFs.REMOVE_FILE | AccessFs.REMOVE_DIR | AccessFs.REFER
_OWN = _READ | _WRITE | _REARRANGE
_SYSTEM = {
    "/dev/null": _WRITE,
    "/dev/urandom": AccessFs.READ_FILE,
    "/etc/ld.so.cache": AccessFs.READ_FILE,
    "/proc/cpuinfo": AccessFs.READ_FILE,
    "/proc/meminfo": AccessFs.READ_FILE,  # libraries ask it whether a replay memory will fit
    "/sys/devices/system/cpu": _READ,
}


def available() -> bool:
    try:
        return py_landlock.get_abi_version() >= 1
    except (py_landlock.LandlockError, OSError):
        return False


class Landlock:
    """Two layers, of which a worker gets only what both allow.

    One keeps it from what is closed. That takes hundreds of rules, so it is built once and has to allow
    every scratch folder. The other, built for each worker, is short and allows only its own.
    """

    name = "landlock"

    def __init__(self, readable: Readable, scratch_root: str) -> None:
        self.scratch_root = scratch_root
        self._handled = get_supported_fs(py_landlock.get_abi_version())
        system = {path: access for path, access in _SYSTEM.items() if os.path.exists(path)}
        folders = {folder.resolve() for folder in readable.python + readable.native}
        roots = [folder for folder in folders if folders.isdisjoint(folder.parents)]
        self._broad = system | dict.fromkeys(map(str, roots), _READ)
        fine = dict(rule for root in roots for rule in _around(root, readable.closed))
        self._fine = self._ruleset(system | fine | {scratch_root: _OWN})

    def enter(self, scratch: Path) -> None:
        set_no_new_privs()
        for ruleset in (self._fine, self._ruleset(self._broad | {str(scratch): _OWN})):
            py_landlock.restrict_self(ruleset, None)
            os.close(ruleset)

    def _ruleset(self, rules: dict[str, AccessFs]) -> py_landlock.RulesetFd:
        ruleset = py_landlock.create_ruleset(py_landlock.RulesetAttr(handled_access_fs=self._handled))
        for path, access in rules.items():
            descriptor = os.open(path, os.O_PATH)
            rule = py_landlock.PathBeneathAttr(allowed_access=access & self._handled, parent_fd=descriptor)
            py_landlock.add_rule(ruleset, rule)
            os.close(descriptor)
        return ruleset


def _around(path: Path, closed: list[Path]) -> Iterator[tuple[str, AccessFs]]:
    """Rules for all of `path` but what is closed. Landlock can only allow, so this names the rest."""
    if path in closed or path.is_symlink():
        return
    if any(path in private.parents for private in closed):
        yield str(path), AccessFs.READ_DIR
        for child in path.iterdir():
            yield from _around(child, closed)
    else:
        yield str(path), _READ if path.is_dir() else AccessFs.READ_FILE
