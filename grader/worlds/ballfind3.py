"""ballfind3: collect three balls on an 8x8 grid, seeing only the 7x7 window around you."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from grader.worlds.base import World

OUTSIDE, EMPTY, BALL = 0, 1, 6
SIZE, SIGHT, BALLS = 8, 3, 3

# Each board has a border of OUTSIDE cells, so that a window is one look-up with no bounds check.
_WIDTH = SIZE + 2 * SIGHT
_BLANK = np.pad(np.full((SIZE, SIZE), EMPTY, dtype=np.uint8), SIGHT, constant_values=OUTSIDE).ravel()
_ON_BOARD = np.flatnonzero(_BLANK)
_ROWS, _COLUMNS = np.divmod(np.arange(SIZE**2), SIZE)
# For each starting cell, the 49 places that are in neither its row nor its column.
_BALL_PLACES = np.array(
    [_ON_BOARD[(row != _ROWS) & (column != _COLUMNS)] for row, column in zip(_ROWS, _COLUMNS, strict=True)]
)


class BallFind3(World):
    size = SIZE
    sight = SIGHT

    def __init__(self, count: int, seed: int | np.random.Generator | None = None) -> None:
        self._boards = np.empty((count, _WIDTH**2), dtype=np.uint8)
        self._windows = np.lib.stride_tricks.sliding_window_view(
            self._boards.reshape(count, _WIDTH, _WIDTH), (2 * SIGHT + 1, 2 * SIGHT + 1), axis=(1, 2)
        )
        self._balls_left = np.zeros(count, dtype=np.int64)
        self._copies = np.arange(count)
        super().__init__(count, seed)

    @classmethod
    def observation_space(cls) -> spaces.Box:
        return spaces.Box(0, BALL, shape=(2 * SIGHT + 1, 2 * SIGHT + 1), dtype=np.uint8)

    def observe(self) -> NDArray[np.uint8]:
        """The [count, 7, 7] windows, rows top to bottom: 0 outside the grid, 1 empty, 6 a ball."""
        return self.observe_some(self._copies)

    def observe_some(self, copies: NDArray[np.int64]) -> NDArray[np.uint8]:
        cells = self.cells[copies]
        return self._windows[copies, _ROWS[cells], _COLUMNS[cells]]

    def things(self, copy: int) -> dict[int, str]:
        return {int(cell): "ball" for cell in np.flatnonzero(self._boards[copy, _ON_BOARD] == BALL)}

    def _start(self, copies: NDArray[np.int64]) -> NDArray[np.int64]:
        cells = self.rng.integers(SIZE**2, size=len(copies))
        picks = self.rng.random((len(copies), _BALL_PLACES.shape[1])).argsort(axis=1)[:, :BALLS]
        self._boards[copies] = _BLANK
        self._boards[copies[:, None], _BALL_PLACES[cells[:, None], picks]] = BALL
        self._balls_left[copies] = BALLS
        return cells

    def _arrive(self, before: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        here = self._copies * _WIDTH**2 + _ON_BOARD[self.cells]
        found = self._boards.take(here) == BALL
        self._boards.put(here[found], EMPTY)
        self._balls_left -= found
        return np.where(found, 1.0, -0.1), self._balls_left == 0
