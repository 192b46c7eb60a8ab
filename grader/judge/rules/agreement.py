"""When a value that a probe saw counts as equal to a recorded one."""

import math

import numpy as np

from grader.values import Array, Observation, Sample, Value

RELATIVE, ABSOLUTE = 1e-4, 1e-5  # room for float32 and for any order of operations

# Each of a sample's five tests wrongly fails right code with at most this probability.
FALSE_ALARM = 1e-9


def agree(recorded: Value, seen: Value | None) -> bool:
    if isinstance(recorded, Array) and isinstance(seen, Array):
        return recorded == seen or (same_kind(recorded, seen) and same_numbers(recorded, seen))
    if isinstance(recorded, Sample) and isinstance(seen, Sample):
        return same_distribution(recorded, seen)
    return isinstance(recorded, str) and recorded == seen


def agree_on_all(recorded: Observation, seen: Observation) -> bool:
    return all(agree(value, seen.get(key)) for key, value in recorded.items())


def same_kind(recorded: Array, seen: Array) -> bool:
    """Any scalar will do for a number, and any precision for a real; an integer must be of the same type."""
    if recorded.kind == "number":
        return True
    return recorded.kind == seen.kind and (recorded.dtype.startswith("float") or recorded.dtype == seen.dtype)


def same_numbers(recorded: Array, seen: Array) -> bool:
    return recorded.shape == seen.shape and bool(close(recorded.numpy(), seen.numpy()).all())


def close(recorded: np.ndarray, seen: np.ndarray) -> np.ndarray:
    recorded, seen = recorded.astype(np.float64), seen.astype(np.float64)
    with np.errstate(all="ignore"):
        size = np.where(np.isfinite(recorded), np.abs(recorded), 0)
        near = np.abs(seen - recorded) <= ABSOLUTE * size.max(initial=1) + RELATIVE * size
    return np.asarray(near | (seen == recorded) | (np.isnan(seen) & np.isnan(recorded)))


def same_distribution(recorded: Sample, seen: Sample) -> bool:
    """Two tests that hold for any distribution.

    The bulk: for n draws each, the largest gap between the two cumulative distributions exceeds t with
    probability at most 2 exp(-n t^2). The ends: the k most extreme of all 2n draws come from one given
    sample with probability at most 2^-k.
    """
    if (seen.count, seen.quantiles.shape) != (recorded.count, recorded.quantiles.shape):
        return False
    ours, theirs = recorded.quantiles.numpy(), np.sort(seen.quantiles.numpy())
    if not np.isfinite(theirs).all():
        return False
    points = np.concatenate([ours, theirs])
    gap = np.abs(np.searchsorted(ours, points, "right") - np.searchsorted(theirs, points, "right")).max()
    bulk = (gap - 2) / len(ours) <= math.sqrt(math.log(2 / FALSE_ALARM) / recorded.count)
    k = min(math.ceil(-math.log2(FALSE_ALARM) * len(ours) / recorded.count), len(ours) - 1)
    slack = 1e-6 * np.abs(ours).max()
    ends = all(a[0] - slack <= b[k] and a[-1] + slack >= b[-1 - k] for a, b in [(ours, theirs), (theirs, ours)])
    return bool(bulk and ends)
