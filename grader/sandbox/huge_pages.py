"""Makes the warm process cheaper to fork.

A fork copies a table entry for every page of memory, and an exit frees them again. With torch loaded that
is about 12 ms for each worker, and about 3 ms once the memory lies in pages of 2 MB.
"""

import ctypes
from pathlib import Path

WORTH_IT_AFTER = 40  # forks; the move itself takes about as long as that many
_MADV_COLLAPSE = 25  # Linux 6.1; an older kernel refuses it, which does no harm
_PR_SET_THP_DISABLE = 41
_HUGE_PAGE = 2 * 2**20


def collapse() -> None:
    madvise = ctypes.CDLL(None).madvise
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, _, _, _, *name = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions == "rw-p" and name in ([], ["[heap]"]) and end - start >= _HUGE_PAGE:
            madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)


def refuse_more() -> None:
    """In a worker. Otherwise touching one number of a large array could count as using 2 MB."""
    ctypes.CDLL(None).prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)
