"""Exact linear fits. A true form leaves only float32's rounding, so a fit either holds for every row or is no fit."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from grader.diagnosis.steps import Flags, Floats, Ints

EXACT = 4e-5  # as a share of the values' size
NEGLIGIBLE = 2e-3  # a coefficient, beside one of 1
_SPARE_ROWS = 6  # beyond the number of unknowns, so that a fit could have failed
CONSTANT = "constant"


@dataclass
class Rows:
    """One number for each row that the program learned from: a critic's target, or an action's advantage."""

    step: Ints
    value: Floats
    backward: Ints  # the pass that used it
    repeat: Ints

    def where(self, chosen: Flags | Ints) -> "Rows":
        return Rows(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def with_values(self, values: Floats) -> "Rows":
        return Rows(self.step, values, self.backward, self.repeat)

    @staticmethod
    def joined(parts: list["Rows"]) -> "Rows":
        return Rows(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Rows)))

    def __len__(self) -> int:
        return len(self.step)


class Fit(NamedTuple):
    """Each coefficient is given for each row, since groups of rows may have their own. It is NaN where none was fit."""

    coefficients: dict[str, Floats]
    used: Flags

    def of(self, name: str) -> Floats:
        return self.coefficients.get(name, np.zeros(len(self.used)))

    def usual(self, name: str) -> float:
        return float(np.median(self.of(name)[self.used]))


def fit(values: Floats, columns: Mapping[str, Floats], among: Flags, groups: Ints | None = None) -> Fit | None:
    """Fit `values` as a sum of the columns and a constant, on the rows `among` for which all are known."""
    names = [*columns, CONSTANT]
    matrix = np.column_stack([*columns.values(), np.ones(len(values))])
    known = among & np.isfinite(matrix).all(axis=1) & np.isfinite(values)
    coefficients = np.full((len(values), len(names)), np.nan)
    used, spare = np.zeros(len(values), bool), 0
    for members in [np.ones(len(values), bool)] if groups is None else (groups == each for each in np.unique(groups)):
        rows = members & known
        if rows.sum() <= len(names) or (distinct := _distinct_rows(matrix[rows])) <= len(names):
            continue
        solution = _solved(matrix[rows], values[rows])
        if solution is None:
            return None
        coefficients[members], used, spare = solution, used | rows, spare + distinct - len(names)
    return Fit(dict(zip(names, coefficients.T, strict=True)), used) if spare >= _SPARE_ROWS else None


def _distinct_rows(matrix: Floats) -> int:
    """None count if the first column never varies, since its weight could not be told from the constant."""
    return len(np.unique(matrix.sum(axis=1))) if np.ptp(matrix[:, 0]) else 0


def _solved(matrix: Floats, values: Floats) -> Floats | None:
    solution = np.linalg.lstsq(matrix, values, rcond=1e-6)[0]
    error, size = np.abs(matrix @ solution - values).max(), np.abs(values).max()
    is_exact = error <= EXACT * size and error < 0.01 * values.std()
    return solution.astype(np.float64) if is_exact else None


def line_through(values: Floats, column: Floats) -> tuple[float, float] | None:
    """The slope and the constant by which `values` are exactly a straight line in `column`, if they are."""
    if len(values) < 4 or not (np.isfinite(values).all() and np.isfinite(column).all()):
        return None
    centred = column - column.mean()
    slope = (centred @ values) / (centred @ centred + 1e-300)
    error = np.abs(values - values.mean() - slope * centred).max()
    is_exact = error <= EXACT * np.abs(values).max() and error < 0.01 * values.std()
    return (float(slope), float(values.mean() - slope * column.mean())) if is_exact else None


def agree(first: Floats, second: Floats | float, tolerance: float = 1e-4) -> Flags:
    return np.asarray(np.abs(first - second) <= tolerance * (1 + np.abs(second)))


def is_near(first: float, second: float, tolerance: float = 3e-4) -> bool:
    return abs(first - second) <= tolerance


def falls(values: Floats, column: Floats) -> Flags:
    """The rows that rule out that `values` are `column` clipped, scaled or squashed, or the other way round."""
    order = np.lexsort((values, column.round(6)))
    has_fallen = np.zeros(len(values), bool)
    has_fallen[order[1:]] = np.diff(values[order]) < -1e-4
    return has_fallen
