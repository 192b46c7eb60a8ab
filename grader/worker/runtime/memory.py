"""Holds a worker to its memory by the most that it has ever really used.

The judge's watchdog stops a worker that runs away, but it looks only now and then. Whether a short peak counts
must not depend on when it looked.
"""

import sys

import psutil

if sys.platform != "win32":
    import resource


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class MemoryLimit:
    def __init__(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._most = _peak_bytes() + megabytes * 2**20

    @property
    def is_exceeded(self) -> bool:
        return _peak_bytes() > self._most

    def enforce(self) -> None:
        if self.is_exceeded:
            raise MemoryError(f"more than {self._megabytes} MB were in use")
