"""What a course's experiment must offer. It is a module of `reference/` with two names:

    PLOT          a `Plot`
    run(seed)     returns a dictionary with one line for each name: a number for each of `PLOT.x`

The lab runs it on several seeds, with the student's rules, and draws each line's mean in its 95% interval.
"""

from collections.abc import Sequence

from msgspec import Struct

Lines = dict[str, Sequence[float]]


class Plot(Struct, kw_only=True):
    title: str
    question: str  # what the student should think about
    x: list[float]
    x_label: str
    y_label: str
    seeds: int
    marks: dict[str, float] = {}  # known values, drawn as level lines
    y_limits: tuple[float, float] | None = None
    is_logarithmic: bool = False  # the y axis; then the mean is the geometric one
