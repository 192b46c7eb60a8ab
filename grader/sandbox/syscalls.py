"""System calls, by seccomp. Only those that computing and reading files need are allowed.

So there are no sockets, new processes, signals, tracing, mounts, links, or changes to a file's
owner, mode or times.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import tempfile
import termios
from collections.abc import Callable

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 umask
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    brk munmap mremap mprotect madvise membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall alarm setitimer pause
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid gettid getppid getuid geteuid getgid getegid uname sysinfo getrlimit getrandom exit exit_group
"""
_CLONE_THREAD = 0x10000
_MAP_GROWSDOWN = 0x100
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2


class _Program(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p)]


def _rules() -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(ERRNO(errno.EPERM))

    def add(action: int, name: str, *conditions: Arg) -> None:
        if seccomp.resolve_syscall(seccomp.system_arch(), name) >= 0:  # not every machine has each
            rules.add_rule(action, name, *conditions)

    for name in _ALLOWED.split():
        add(ALLOW, name)
    add(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    add(ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be read, and the C library falls back on clone
    # It does nothing, and reports success: the OpenMP of conda's torch crashes if it is refused.
    add(ERRNO(0), "sched_setaffinity")
    # Nor do locks on files, which loggers and SQLite take: no other process can write what a worker reads.
    add(ERRNO(0), "flock")
    for command in (fcntl.F_SETLK, fcntl.F_SETLKW):
        add(ERRNO(0), "fcntl", Arg(1, EQ, command))
    add(ALLOW, "prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))  # reading its own limits
    # Shared and stack-like memory would not count toward the limit.
    add(ALLOW, "mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED | _MAP_GROWSDOWN, 0))
    add(ALLOW, "mmap", Arg(3, MASKED_EQ, mmap.MAP_ANONYMOUS | _MAP_GROWSDOWN, 0))
    # Not F_SETOWN, which has the kernel send signals.
    for command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        add(ALLOW, "fcntl", Arg(1, EQ, command))
    for request in (termios.TCGETS, termios.TIOCGWINSZ, termios.FIOCLEX, termios.FIONCLEX):
        add(ALLOW, "ioctl", Arg(1, EQ, request))
    # Early Landlock lets a read-only open truncate.
    for name, flags in [("open", 1), ("openat", 2)]:
        add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    return rules


def build() -> Callable[[], None]:
    """Compile the filter once, and return the function that puts it on the calling process."""
    with tempfile.TemporaryFile() as file:
        _rules().export_bpf(file)
        file.seek(0)
        code = file.read()
    program = _Program(len(code) // 8, code)
    prctl = ctypes.CDLL(None, use_errno=True).prctl

    def load() -> None:
        if prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(_PR_SET_SECCOMP, _MODE_FILTER, ctypes.byref(program), 0, 0):
            raise OSError(ctypes.get_errno(), "the kernel refused the seccomp filter")

    return load
