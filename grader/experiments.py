"""What a course's experiment must offer. It is a module of `reference/` with two names:

    PLOT          a `Plot`
    run(seed)     returns a dictionary with one line for each name: a number for each of `PLOT.x`

The lab runs it on several seeds, with the student's rules, and draws each line's mean in its 95% interval.
"""

import sys
from collections.abc import Sequence
from statistics import geometric_mean, mean

from msgspec import Struct

from grader import agents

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


def main(module_name: str) -> None:
    """Run the experiment in this module and print where each line ends: the body of `python -m provided.cliff`."""
    if agents.is_being_graded:
        return
    module = sys.modules[module_name]
    plot: Plot = module.PLOT
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    runs: list[Lines] = []
    for seed in range(plot.seeds):
        agents.seed_everything(seed)
        try:
            runs.append(module.run(seed))
        except NotImplementedError as stub:
            sys.exit(f"{stub} If your answer is in the notebook, use `grade experiment` instead.")
    print(f"{plot.title}\nAt the end, {plot.y_label}, as the mean of {plot.seeds} seeds:")
    average = geometric_mean if plot.is_logarithmic else mean
    ends = {name: average(float(lines[name][-1]) for lines in runs) for name in runs[0]}
    for name, value in (ends | plot.marks).items():
        print(f"  {name:36} {value:.3g}")
    print(f"`grade experiment` also draws it.\n\n{plot.question}")
