"""Pictures of a grid's first copy, with the agent's field of view lit."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from grader.worlds.base import World

Colour = tuple[int, int, int]

_LOOKS: dict[str, tuple[str, Colour]] = {
    "agent": ("A", (29, 78, 216)),
    "ball": ("o", (217, 119, 6)),
    "goal": ("G", (21, 128, 61)),
    "pit": ("X", (185, 28, 28)),
}
_LIT, _DARK, _LINE = (253, 251, 243), (184, 190, 201), (139, 147, 161)
_CELL = 36  # pixels
_OFFSETS = np.abs(np.arange(_CELL) - _CELL / 2)
_DISC = np.hypot(_OFFSETS[:, None], _OFFSETS) <= 11.5
_SQUARE = np.maximum(_OFFSETS[:, None], _OFFSETS) <= 11


def _cells(world: World) -> Iterator[tuple[int, int, str | None, bool]]:
    """Each cell's row and column, what stands on it, and whether the agent sees it."""
    things = world.things(0) | {int(world.cells[0]): "agent"}
    agent_row, agent_column = divmod(int(world.cells[0]), world.size)
    for cell in range(world.size**2):
        row, column = divmod(cell, world.size)
        distance = max(abs(row - agent_row), abs(column - agent_column))
        yield row, column, things.get(cell), world.sight is None or distance <= world.sight


def as_text(world: World, coloured: bool = False) -> str:
    text = ""
    for _, column, thing, seen in _cells(world):
        letter, colour = _LOOKS[thing] if thing else ("." if seen else "#", _LINE)
        text += _painted(f" {letter} ", colour, _LIT if seen else _DARK) if coloured else f" {letter} "
        if column == world.size - 1:
            text += "\n"
    return text


def _painted(text: str, ink: Colour, paper: Colour) -> str:
    return "\x1b[1;38;2;{};{};{};48;2;{};{};{}m{}\x1b[0m".format(*ink, *paper, text)


def as_picture(world: World) -> NDArray[np.uint8]:
    side = world.size * _CELL + 1
    picture = np.full((side, side, 3), _LINE, dtype=np.uint8)
    for row, column, thing, seen in _cells(world):
        square = picture[row * _CELL : (row + 1) * _CELL, column * _CELL : (column + 1) * _CELL]
        square[1:, 1:] = _LIT if seen else _DARK
        if thing:
            square[_DISC if thing == "ball" else _SQUARE] = _LOOKS[thing][1]
    return picture
