"""Pictures of a grid's first copy, with the agent's field of view lit."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from grader.worlds.base import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Colour = tuple[int, int, int]

_LOOKS: dict[str, tuple[str, Colour]] = {
    "agent": ("A", (29, 78, 216)),
    "ball": ("o", (217, 119, 6)),
    "goal": ("G", (21, 128, 61)),
    "pit": ("X", (185, 28, 28)),
}
_LIT, _DARK, _LINE = (253, 251, 243), (184, 190, 201), (139, 147, 161)
_ARROWS = "→↓←↑"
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


def draw_scores(axes: "Axes", world: World, scores: NDArray[Any]) -> None:
    """Each cell's best move, on the colour of its score. `scores` has a row for each cell."""
    things, best = world.things(0), scores.max(axis=1).astype(float)
    is_blank = np.ptp(scores, axis=1) == 0  # as in a row of a table that was never updated
    best[is_blank] = np.nan
    best[list(things)] = np.nan
    image = axes.imshow(best.reshape(world.size, world.size), cmap="YlGnBu", alpha=0.6)
    for cell in range(world.size**2):
        row, column = divmod(cell, world.size)
        if cell in things:
            colour = "#{:02x}{:02x}{:02x}".format(*_LOOKS[things[cell]][1])
            axes.text(column, row, things[cell], ha="center", va="center", color=colour, weight="bold")
        elif not is_blank[cell]:
            label = f"{_ARROWS[scores[cell].argmax()]}\n{best[cell]:+.2f}"
            axes.text(column, row, label, ha="center", va="center", fontsize=9)
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    axes.set(title="The best move on each cell, and its score", xticks=[], yticks=[])
