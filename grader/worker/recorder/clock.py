"""When, and in which line of the program, something happens."""

import sys
import traceback
from collections.abc import Container
from types import FrameType

from torch import nn

from grader.formats.tape import NOWHERE, Tape


class Clock:
    def __init__(self, tape: Tape, own_files: Container[str]) -> None:
        self.tape, self.own_files = tape, own_files
        self.time = 0
        self._places: dict[tuple[str, int], int] = {}

    def tick(self) -> int:
        self.time += 1
        return self.time

    def place_of(self, file: str, line: int) -> int:
        if (file, line) not in self._places:
            self._places[file, line] = len(self.tape.places)
            self.tape.places.append((file, line))
        return self._places[file, line]

    def place_of_caller(self) -> int:
        """Like `place`, but it passes over the methods in which a network only works out its answer."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
        for frame in (frame for frame in frames if frame.f_code.co_filename in self.own_files):
            code = frame.f_code
            is_a_method = code.co_varnames[:1] == ("self",) and isinstance(frame.f_locals.get("self"), nn.Module)
            if not is_a_method or not {"backward", "step", "no_grad"}.isdisjoint(code.co_names):
                return self.place_of(code.co_filename, frame.f_lineno)
        return self.place()

    def place(self) -> int:
        """The innermost line of the program's own that is running."""
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename not in self.own_files:
            frame = frame.f_back
        return self.place_of(frame.f_code.co_filename, frame.f_lineno) if frame else NOWHERE
