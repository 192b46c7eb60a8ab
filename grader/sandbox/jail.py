"""Files, for root on a kernel without Landlock: a chroot that holds only the libraries, entered as nobody.

The libraries are hard links, at the paths where Python expects them, so imports keep working even
from an interpreter in root's home. The jail is built once, inside the Python environment, and again
whenever packages change.
"""

import contextlib
import hashlib
import os
import shutil
import stat
import sys
from pathlib import Path

from filelock import FileLock

from grader.errors import Refusal
from grader.sandbox.libraries import Readable

NOBODY = 65534
_NEVER_READ = (".h", ".hpp", ".cuh", ".a", ".pyi", ".cmake")


class Jail:
    name = "chroot"

    def __init__(self, readable: Readable) -> None:
        home = Path(sys.prefix, "var", "rlgrade")
        # A jail stays good until a package or the kit changes. File times say nothing: copying an image rounds them.
        packages = [sorted(set(os.listdir(folder)) - {"__pycache__"}) for folder in readable.python]
        kit = [hashlib.sha256(file.read_bytes()).digest() for file in sorted(Path(__file__).parents[1].rglob("*.py"))]
        self.root = home / hashlib.sha256(repr((readable, packages, kit)).encode()).hexdigest()[:16]
        self.scratch_root = str(self.root / "scratch")
        mask = os.umask(0o022)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(home / "lock"):
                if not os.path.isdir(self.scratch_root):
                    self._build(readable)
        except OSError as error:
            raise Refusal(f"this kernel has no Landlock, and a chroot could not be built in {home}: {error}") from None
        finally:
            os.umask(mask)

    def enter(self, scratch: Path) -> None:
        os.chown(scratch, NOBODY, NOBODY)
        os.chroot(self.root)
        os.chdir("/" / scratch.relative_to(self.root))
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)

    def _build(self, readable: Readable) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        for top in readable.python:
            for folder, folders, files in os.walk(top):
                real = Path(folder).resolve()
                # A packages folder inside the standard library is walked in its own right, if it is in use.
                folders[:] = [name for name in folders if real / name not in readable.closed]
                folders[:] = [name for name in folders if not name.endswith("-packages")]
                self._link(folder, [name for name in files if not name.endswith(_NEVER_READ)], readable.closed)
        for top in readable.native:
            self._link(str(top), [path.name for path in top.glob("*.so*")], readable.closed)
        self._link("/etc", ["ld.so.cache"], readable.closed)
        (self.root / "dev").mkdir()
        for name, minor in [("null", 3), ("urandom", 9)]:
            with contextlib.suppress(PermissionError):  # few libraries need them
                os.mknod(self.root / "dev" / name, stat.S_IFCHR, os.makedev(1, minor))
                os.chmod(self.root / "dev" / name, 0o666)
        # Last, as the sign that the jail is whole. It cannot be listed, so no worker finds another's folder.
        os.mkdir(self.scratch_root, 0o711)

    def _link(self, folder: str, names: list[str], closed: list[Path]) -> None:
        inside = f"{self.root}{os.path.abspath(folder)}"
        os.makedirs(inside, exist_ok=True)
        for name in names:
            source, target = os.path.realpath(f"{folder}/{name}"), f"{inside}/{name}"
            if not os.path.isfile(source) or os.path.exists(target):
                continue
            if any(f"{source}/".startswith(f"{private}/") for private in closed):
                continue
            if os.stat(source).st_mode & 0o006 == 0o004:  # a link shares its permissions
                with contextlib.suppress(OSError):  # and cannot cross file systems
                    os.link(source, target)
                    continue
            shutil.copy2(source, target)
            os.chmod(target, 0o644)
