from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from grader.authoring import Case, Task, halves, tensor
from grader.parts.mistakes import Priority


def draw(rng: Generator, factors: Sequence[float] = (1, -1), floors: Sequence[float] = (0.1, 0.2, 0.3)) -> Case:
    """The errors take the `factors` in turn."""
    errors = abs(halves(rng, 4, 1)[:, 0]) * np.resize(factors, 4)
    return {"td_errors": tensor(errors.astype(float)), "floor": float(rng.choice(floors))}


task = Task(
    strata={
        "the errors have both signs": draw,
        "the errors are smaller than the floor": partial(draw, factors=[0.01, -0.01]),
        "the errors and the floor are tiny": partial(draw, factors=[1.37e-4, -1.37e-4, 0], floors=[1e-4, 2e-4]),
        "the floor is 0": partial(draw, factors=[1, 0, -1], floors=[0.0]),
        "the floor is over 1": partial(draw, floors=[1.5, 2.5]),
    },
    draws=3,
)
task.define(sizes=lambda td_errors: td_errors.abs(), result=lambda sizes, floor: sizes + floor)

task.wrong(Priority.NO_ABSOLUTE_VALUE, sizes=[lambda td_errors: td_errors, lambda td_errors: td_errors.relu()])
task.wrong(Priority.ERROR_SQUARED, sizes=lambda sizes: sizes**2)
task.wrong(Priority.ERRORS_CLIPPED, sizes=lambda sizes: sizes.clamp(max=1))
task.wrong(Priority.ERRORS_CLIPPED, result=lambda result: result.clamp(max=1))
task.wrong(Priority.FLOOR_OMITTED, floor=0)
task.wrong(Priority.FLOOR_IGNORED, floor=[0.001, 0.01, 0.1])
task.wrong(Priority.FLOOR_ONLY_FOR_ZEROS, floor=lambda floor, sizes: floor * (sizes == 0))
task.wrong(Priority.FLOOR_INSIDE, result=lambda td_errors, floor: (td_errors + floor).abs())
task.wrong(Priority.FLOOR_AS_MINIMUM, result=lambda sizes, floor: sizes.clamp(min=floor))
task.wrong(Priority.EXPONENT_APPLIED, result=[lambda result: result**0.5, lambda result: result**0.6])
task.wrong(Priority.NORMALISED, result=[lambda result: result / result.sum(), lambda result: result / result.max()])
