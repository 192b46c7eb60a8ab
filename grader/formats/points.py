"""Points, which may be fractions: how they are added up, and how people are shown them."""

import math
from collections.abc import Iterable
from fractions import Fraction

Points = int | float

_FINEST = 10**6  # the largest denominator that is taken to be meant


def tidy(points: Points) -> Points:
    """Without the noise of arithmetic on floats, and as an int if it is whole.

    It is the nearest simple fraction. Rounding to decimals would leave three thirds short of 1.
    """
    if isinstance(points, int) or not math.isfinite(points):
        return points
    fraction = Fraction(points).limit_denominator(_FINEST)
    return int(fraction) if fraction.denominator == 1 else float(fraction)


def added(points: Iterable[Points]) -> Points:
    return tidy(math.fsum(points))


def shown(points: Points) -> str:
    """For people: "3", "0.5", "0.125", "0.33". What is not whole never looks whole."""
    points = tidy(points)
    if isinstance(points, int):
        return str(points)
    places = 3 if round(points, 3) == points else 2
    while places < 6 and round(points, places) % 1 == 0:
        places += 1
    return f"{points:.{places}f}".rstrip("0").rstrip(".")


def in_words(points: Points, noun: str = "point") -> str:
    """As in "1 point" and "0.5 points"."""
    return f"{shown(points)} {noun}{'' if tidy(points) == 1 else 's'}"


def out_of(score: Points | None, most: Points) -> str:
    """As in "0.5/2", and "-/2" where there is no score."""
    return f"{'-' if score is None else shown(score)}/{shown(most)}"


def as_meant(number: float, exact: Points) -> float:
    """`exact`, if `number` is the nearest that two decimals come to it. So 0.67 is all of two thirds of a point."""
    has_more_decimals = round(exact, 2) != exact
    return exact if number and has_more_decimals and abs(tidy(number - exact)) <= 0.005 else number
