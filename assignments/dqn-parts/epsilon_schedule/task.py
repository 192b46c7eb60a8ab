import itertools
import math
from collections.abc import Sequence
from functools import partial

from numpy.random import Generator

from grader.authoring import Case, Task
from grader.parts.mistakes import Form, Schedule


def draw(
    rng: Generator,
    share: float | None = None,
    offset: int = 0,
    starts: Sequence[float] = (0.7, 0.8, 0.9),
    ends: Sequence[float] = (0.1, 0.15, 0.2),
    durations: Sequence[int] = (8, 10, 12),
) -> Case:
    """The step is this `share` of the duration, by default some way through it, plus `offset`."""
    duration = int(rng.choice(durations))
    if share is None:
        share = rng.choice([0.25, 0.4, 0.65, 0.8])
    step = round(share * duration) + offset
    return {"step": step, "start": float(rng.choice(starts)), "end": float(rng.choice(ends)), "duration": duration}


def level(rng: Generator, share: float | None = None) -> Case:
    case = draw(rng, share)
    return case | {"start": case["end"]}


task = Task(
    strata={
        "the step is part of the way": draw,
        "the step is 1": partial(draw, share=0, offset=1),
        "the step is one before `duration`": partial(draw, share=1, offset=-1),
        "the step is `duration`": partial(draw, share=1),
        "the step is one after `duration`": partial(draw, share=1, offset=1),
        "the duration is 1 and the step is 0": partial(draw, share=0, durations=[1]),
        "the duration is 1 and has passed": partial(draw, share=1, durations=[1]),
        "the duration is long": partial(draw, durations=[10**6, 3 * 10**7]),
        "`end` is 0 and has been reached": partial(draw, share=2, ends=[0.0]),
        "`end` is over a half": partial(draw, ends=[0.55, 0.6]),
        "`start` and `end` are tiny": partial(draw, starts=[0.00437, 0.00713], ends=[0.00013], durations=[7, 9, 11]),
        "`start` equals `end`": level,
        "`start` and `end` are both 0": partial(draw, starts=[0.0], ends=[0.0]),
    },
    draws=4,
)
task.equivalents = {"min: swap step / duration and 1.0": "min is symmetric"}
task.define(
    progress=lambda step, duration: step / duration,
    line=lambda start, end, progress: start + progress * (end - start),
    result=lambda line, end: max(line, end),
    rising=lambda start, end, progress: end + min(progress, 1) * (start - end),
)

task.wrong(Schedule.INTEGER_DIVISION, progress=lambda step, duration: step // duration)
task.wrong(Schedule.OFF_BY_ONE, step=[lambda step: step + 1, lambda step: max(step - 1, 0)])
task.wrong(Schedule.OFF_BY_ONE, duration=[lambda duration: duration - 1, lambda duration: duration + 1])
task.wrong(Schedule.STARTS_AGAIN, step=lambda step, duration: step % duration)
task.wrong(
    Schedule.EXPONENTIAL_FOR_LINEAR,
    progress=[
        lambda progress: 1 - math.exp(-progress),
        lambda progress: progress**2,
        lambda progress: (1 - math.cos(math.pi * min(progress, 1))) / 2,
    ],
)
task.wrong(Schedule.EXPONENTIAL_FOR_LINEAR, line=lambda start, end, progress: start * (end / start) ** min(progress, 1))

task.wrong(Schedule.START_FIXED_AT_ONE, start=1)
task.wrong(Schedule.START_FIXED_AT_ONE, line=lambda line, start: line + 1 - start)
task.wrong(Schedule.WRONG_SLOPE, line=lambda start, progress: start - progress)
task.wrong(Schedule.WRONG_SLOPE, line=lambda start, progress: start * (1 - progress))
task.wrong(Schedule.WHOLE_STEP_SUBTRACTED, line=lambda start, step, duration: start - step + 1 / duration)
task.wrong(
    Schedule.SLOPE_ROUNDED, line=lambda start, end, step, duration: start - step * round((start - end) / duration, 5)
)

task.wrong(Schedule.EPSILON_ENDS_TOO_LOW, result=[lambda line: line, lambda line: max(line, 0)])
task.wrong(Schedule.FLOOR_WITH_MIN, result=lambda line, end: min(line, end))
task.wrong(Schedule.EPSILON_RISES, result=lambda rising: rising)
task.wrong(Schedule.EPSILON_RISES, result=lambda rising, end, progress: rising if progress < 1 else end)
task.wrong(Schedule.EPSILON_RISES, result=lambda rising, end, progress: rising if progress <= 1 else end)
CALLS = itertools.count()
task.wrong(Form.UNSTEADY, result=lambda: 0.99 ** (next(CALLS) % 457))
