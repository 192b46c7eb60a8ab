import math
from collections.abc import Callable, Sequence
from functools import partial

from numpy.random import Generator

from grader.authoring import Case, Task
from mistakes import Mistakes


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
        "the step is 0": partial(draw, share=0),
        "the step is 1": partial(draw, share=0, offset=1),
        "the step is part of the way": draw,
        "the step is one before `duration`": partial(draw, share=1, offset=-1),
        "the step is `duration`": partial(draw, share=1),
        "the step is one after `duration`": partial(draw, share=1, offset=1),
        "the step is long after `duration`": partial(draw, share=5000.3),
        "the duration is 1 and the step is 0": partial(draw, share=0, durations=[1]),
        "the duration is 1 and has passed": partial(draw, share=1, durations=[1]),
        "the duration is long": partial(draw, durations=[10**6, 3 * 10**7]),
        "`start` is 1": partial(draw, starts=[1.0]),
        "`end` is 0": partial(draw, ends=[0.0]),
        "`end` is 0 and has been reached": partial(draw, share=2, ends=[0.0]),
        "`end` is over a half": partial(draw, ends=[0.55, 0.6]),
        "`start` and `end` are tiny": partial(draw, starts=[0.00437, 0.00713], ends=[0.00013], durations=[7, 9, 11]),
        "`start` equals `end`": level,
        "`start` and `end` are both 0": partial(draw, starts=[0.0], ends=[0.0]),
    },
    draws=4,
)
task.equivalents = {"min: swap step / duration and 1.0": "min is symmetric"}

# How far through its fall epsilon is, from 0 to 1.
paces = Mistakes()


@paces.add
def integer_division(step: int, duration: int) -> float:
    """Your epsilon stays put and then drops at once. Is the fraction rounded down to 0, as by `//`?"""
    return step // duration


@paces.add
def off_by_one(step: int, duration: int) -> float:
    """You are off by one step. Step 0 gives `start`, and step `duration` is the first to give `end`."""
    return (step + 1) / duration


@paces.add_spelling(of=off_by_one)
def one_step_late(step: int, duration: int) -> float:
    return max(step - 1, 0) / duration


@paces.add_spelling(of=off_by_one)
def one_step_too_short(step: int, duration: int) -> float:
    return step / (duration - 1)


@paces.add_spelling(of=off_by_one)
def one_step_too_long(step: int, duration: int) -> float:
    return step / (duration + 1)


@paces.add
def exponential_for_linear(step: int, duration: int) -> float:
    """Your epsilon falls along a curve. This task asks for a straight line."""
    return 1 - math.exp(-step / duration)


@paces.add_spelling(of=exponential_for_linear)
def quadratic(step: int, duration: int) -> float:
    return (step / duration) ** 2


@paces.add_spelling(of=exponential_for_linear)
def cosine(step: int, duration: int) -> float:
    return (1 - math.cos(math.pi * min(step / duration, 1))) / 2


@paces.add
def starts_again(step: int, duration: int) -> float:
    """Your epsilon goes back to `start` after `duration` steps. It should stay at `end`."""
    return step % duration / duration


def with_pace(pace: Callable[[int, int], float]) -> Callable[[int, float, float, int], float]:
    def schedule(step: int, start: float, end: float, duration: int) -> float:
        return max(end, start + pace(step, duration) * (end - start))

    return schedule


answers = Mistakes()


@answers.add
def no_floor(step: int, start: float, end: float, duration: int) -> float:
    """Your epsilon keeps falling after `duration`. It should stay at `end`."""
    return start + step / duration * (end - start)


@answers.add_spelling(of=no_floor)
def floor_at_zero(step: int, start: float, end: float, duration: int) -> float:
    return max(0, no_floor(step, start, end, duration))


@answers.add
def floor_with_min(step: int, start: float, end: float, duration: int) -> float:
    """Your epsilon is never more than `end`, as when a floor is applied with `min`. It should never be less."""
    return min(end, no_floor(step, start, end, duration))


@answers.add
def runs_backwards(step: int, start: float, end: float, duration: int) -> float:
    """Your epsilon rises from `end` toward `start`. It should fall."""
    return end + min(step / duration, 1) * (start - end)


@answers.add_spelling(of=runs_backwards)
def rises_and_then_drops(step: int, start: float, end: float, duration: int) -> float:
    return runs_backwards(step, start, end, duration) if step < duration else end


@answers.add_spelling(of=runs_backwards)
def rises_fully_and_then_drops(step: int, start: float, end: float, duration: int) -> float:
    return runs_backwards(step, start, end, duration) if step <= duration else end


@answers.add
def brackets_lost(step: int, start: float, end: float, duration: int) -> float:
    """You subtract the whole step count, not a fraction of it. Check your brackets."""
    return max(end, start - step + 1 / duration)


@answers.add
def slope_rounded(step: int, start: float, end: float, duration: int) -> float:
    """Your change for each step is rounded, so over a long schedule epsilon never falls."""
    return max(end, start - step * round((start - end) / duration, 5))


@answers.add
def start_fixed_at_one(step: int, start: float, end: float, duration: int) -> float:
    """Your schedule starts from 1, not from `start`."""
    return max(end, no_floor(step, 1, end, duration))


@answers.add_spelling(of=start_fixed_at_one)
def right_slope_from_one(step: int, start: float, end: float, duration: int) -> float:
    return max(end, 1 + step / duration * (end - start))


@answers.add
def wrong_slope(step: int, start: float, end: float, duration: int) -> float:
    """Your epsilon falls at the wrong rate. It should lose `start - end` over `duration` steps."""
    return max(end, start - step / duration)


@answers.add_spelling(of=wrong_slope)
def aims_at_zero(step: int, start: float, end: float, duration: int) -> float:
    return max(end, no_floor(step, start, 0, duration))


@answers.add_spelling(of=exponential_for_linear)
def geometric(step: int, start: float, end: float, duration: int) -> float:
    return start * math.pow(end / start, min(step / duration, 1))


remembered = {"epsilon": 1.0}


@answers.add
def decay_compounds(step: int, start: float, end: float, duration: int) -> float:
    """The same arguments give you different answers. Do you work from the last epsilon? Work from `start` each time."""
    remembered["epsilon"] = remembered["epsilon"] * 0.99 if remembered["epsilon"] > 0.01 else 1.0
    return remembered["epsilon"]


paces.add_to(task, with_pace)
answers.add_to(task)
