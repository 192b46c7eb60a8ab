"""Reads a worker's pipe in bulk. Waking the judge for each of many quick answers costs more than the answers do."""

import io
import time
from typing import IO, Any

CAPACITY = 2**16  # of a pipe, in bytes
_PAUSE = 0.004


class GatheringPipe(io.RawIOBase):
    def __init__(self, pipe: IO[bytes]) -> None:
        assert isinstance(pipe, io.BufferedIOBase)
        self._pipe = pipe
        self.expects_many = False  # while it does, answers are left to gather for a moment before each read
        self._was_full = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.expects_many and not self._was_full:
            time.sleep(_PAUSE)
        size = self._pipe.readinto1(buffer)
        self._was_full = size >= CAPACITY // 2  # then the worker may be waiting for room
        return size
