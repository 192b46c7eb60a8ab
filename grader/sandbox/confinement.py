"""Shuts a freshly forked worker in, on Linux, with no need of root or of namespaces.

Three layers: what it may read and write (Landlock, or for root without Landlock a chroot under
another user), which system calls it may make (seccomp), and how much it may use (resource limits).
"""

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from grader.errors import Refusal
from grader.formats.protocol import Ready
from grader.sandbox import libraries, self_test
from grader.sandbox.limits import FILE_BYTES, OPEN_FILES, reservable_bytes

_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2


class FileGuard(Protocol):
    """A way to keep a process to the libraries and its scratch folder."""

    name: str
    scratch_root: str

    def enter(self, scratch: Path) -> None: ...


class Confinement:
    def __init__(self, files: FileGuard, filter_calls: Callable[[], None], memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self.files = files
        self.filter_calls = filter_calls
        self._libc = ctypes.CDLL(None)

    def enter(self, scratch: Path) -> None:
        """Confine this process for good. It must have only one thread."""
        parent = os.getppid()
        _limit_resources(self._memory_mb)
        self.files.enter(scratch)
        self._drop_capabilities()
        # After any change of user, which would clear it.
        self._libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)
        self.filter_calls()

    def _drop_capabilities(self) -> None:
        """Root keeps one right, to read past permissions, since Python may be in someone's home."""
        header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        self._libc.capget(header, sets)
        kept = sets[0] & _CAP_DAC_READ_SEARCH
        if self._libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
            raise OSError("the kernel refused to drop capabilities")


def _limit_resources(memory_mb: int) -> None:
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    for kind, limit in [
        (resource.RLIMIT_DATA, data_pages * resource.getpagesize() + reservable_bytes(memory_mb)),
        (resource.RLIMIT_FSIZE, FILE_BYTES),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ]:
        ceiling = resource.getrlimit(kind)[1]
        limit = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (limit, limit))
    if os.access("/proc/self/oom_score_adj", os.W_OK):
        Path("/proc/self/oom_score_adj").write_text("1000")  # if the machine runs out, this one goes first


def establish(private: list[Path], memory_mb: int, may_build_a_chroot: bool) -> tuple[Confinement, Ready]:
    """Find the confinement that this machine allows and try it. Raise Refusal, with the reason, if none."""
    if sys.platform != "linux":
        raise Refusal("it needs Linux")
    try:
        from grader.sandbox import syscalls
    except (ImportError, RuntimeError, OSError):
        raise Refusal("libseccomp is missing (install the package libseccomp2)") from None
    from grader.sandbox.landlock import Landlock, available

    readable = libraries.readable(private)
    files: FileGuard
    if available():
        files = Landlock(readable, os.getcwd())
    elif os.geteuid() == 0 and may_build_a_chroot:
        from grader.sandbox.jail import Jail  # here, because its lock is slow to import

        files = Jail(readable)
    else:
        raise Refusal("this kernel has no Landlock, and without it only root can confine")
    confinement = Confinement(files, syscalls.build(), memory_mb)
    held = self_test.run(confinement.enter, files.scratch_root)
    if missing := [name for name in self_test.ATTEMPTS if name not in held]:
        raise Refusal(f"with {files.name} and seccomp, these protections did not hold: {', '.join(missing)}")
    return confinement, Ready(f"{files.name}+seccomp", held, files.scratch_root)
