"""Names a cell by the words that it starts with, which a student can see and search for.

A number would not do. Jupyter shows how many cells had run before it, and the saved file has only its position,
which an unsaved insertion changes.
"""

import re
from collections.abc import Mapping

from grader.student.kernel.history import Code
from grader.student.kernel.transcript import KERNEL

_LONGEST = 44
_DEFINITION = re.compile(r"(def|class) \w+")
_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


class CellNames:
    def __init__(self, notebooks: Mapping[str, list[str]], origins: list[Code | None]) -> None:
        """`notebooks` has the text of every saved cell, and `origins` the code behind each cell of the transcript."""
        self._notebooks, self._origins = notebooks, origins
        self._numbered = re.compile(rf"({'|'.join(map(re.escape, [KERNEL, *notebooks]))}), cell (\d+)")

    def put_in(self, text: str) -> str:
        """The judge says "work.ipynb, cell 14"."""
        return self._numbered.sub(self._renamed, text)

    def _renamed(self, match: re.Match[str]) -> str:
        path, index = match[1], int(match[2]) - 1
        if index >= len(self._origins if path == KERNEL else self._notebooks[path]):
            return match[0]  # the student's own code printed it
        if path != KERNEL:
            return self._saved(path, index)
        origin = self._origins[index]
        return self.of(origin) if origin else KERNEL

    def of(self, code: Code) -> str:
        if code.file:
            return code.file
        for path, cells in self._notebooks.items():
            if code.source in cells:
                last = len(cells) - 1 - cells[::-1].index(code.source)
                return self._saved(path, last, is_in_the_kernel=True)
        return f'the cell starting "{_opening(code.source)}"'

    def _saved(self, path: str, index: int, is_in_the_kernel: bool = False) -> str:
        openings = [_opening(source) for source in self._notebooks[path]]
        rank = openings[: index + 1].count(openings[index])
        suffix = _SUFFIXES.get(rank if rank < 20 else rank % 10, "th")
        which = f"{rank}{suffix} " if openings.count(openings[index]) > 1 else ""
        where = f" in {path}" if len(self._notebooks) > 1 and not is_in_the_kernel else ""
        return f'the {which}cell starting "{openings[index]}"{where}'


def _opening(source: str) -> str:
    line = source.strip().partition("\n")[0].strip()
    if definition := _DEFINITION.match(line):
        return definition[0]
    return line if len(line) <= _LONGEST else line[:_LONGEST].rsplit(" ", 1)[0]
