"""When a value that a probe saw counts as equal to a recorded one."""

import math
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from grader.formats.records import Leeway
from grader.judge.rules.keys import key_from
from grader.values import MISSING, Array, Parts, Sample, Value, split

RELATIVE, ABSOLUTE = 1e-4, 1e-5  # room for float32 and for any order of operations
_REALS: dict[str, Literal["f", "d"]] = {"float32": "f", "float64": "d"}
_FEW_BYTES = 512

# Each of a sample's five tests wrongly fails right code with at most this probability.
FALSE_ALARM = 1e-9


def agree(recorded: Value, seen: Value | None, leeway: Leeway = 0.0) -> bool:
    if isinstance(recorded, str):
        return recorded == seen
    if isinstance(recorded, Array) and isinstance(seen, Array):
        return same_kind(recorded, seen) and same_numbers(recorded, seen, leeway)
    if isinstance(recorded, Sample) and isinstance(seen, Sample):
        return same_distribution(recorded, seen)
    pairs = paired(recorded, seen)
    if pairs is not None and isinstance(leeway, Array):  # a list of choices, each of them in an array of its own
        leeways = split(leeway) or []
        return all(agree(*pair, each) for pair, each in zip(pairs, leeways, strict=True) if isinstance(each, Array))
    return pairs is not None and all(agree(ours, theirs, leeway) for ours, theirs in pairs)


def paired(recorded: Value, seen: Value | None) -> list[tuple[Value, Value | None]] | None:
    """The parts of two containers, side by side. None if they are not laid out alike."""
    if isinstance(recorded, Parts) and isinstance(seen, Parts) and recorded.kind == seen.kind != "list":
        if recorded.kind == "set":
            return [] if set(map(key_from, recorded.keys)) == set(map(key_from, seen.keys)) else None
        ours, theirs = entries(recorded), entries(seen)
        return [(ours.get(key, recorded.default or MISSING), theirs.get(key, seen.default)) for key in ours | theirs]
    if _is_list(recorded) and seen is not None and _is_list(seen):
        first, second = split(recorded), split(seen)
        if first is not None and second is not None and len(first) == len(second):
            return list(zip(first, second, strict=True))
    return None


def entries(mapping: Parts) -> dict[Hashable, Value]:
    return dict(zip(map(key_from, mapping.keys), mapping.items, strict=False))


def _is_list(value: Value) -> bool:
    return isinstance(value, Parts) or (isinstance(value, Array) and value.kind != "tensor")


def same_kind(recorded: Array, seen: Array) -> bool:
    """Any scalar will do for a number, and any precision for a real; an integer must be of the same type."""
    if recorded.kind in ("number", "any"):
        return True
    return recorded.kind == seen.kind and (recorded.dtype.startswith("float") or recorded.dtype == seen.dtype)


def same_numbers(recorded: Array, seen: Array, leeway: Leeway = 0.0) -> bool:
    if recorded.shape != seen.shape:
        return False
    if recorded.data == seen.data and recorded.dtype == seen.dtype:
        return True
    if not isinstance(leeway, Array) and _are_plainly_close(recorded, seen):
        return True
    return bool(close(recorded.numpy(), seen.numpy(), leeway).all())


def _are_plainly_close(recorded: Array, seen: Array) -> bool:
    """Most values are a few reals that differ only by rounding, and NumPy takes ten times as long to say so."""
    if len(seen.data) > _FEW_BYTES or recorded.dtype not in _REALS or seen.dtype not in _REALS:
        return False
    ours, theirs = (memoryview(each.data).cast(_REALS[each.dtype]).tolist() for each in (recorded, seen))
    return math.dist(ours, theirs) <= ABSOLUTE  # no one gap is wider than this, and a NaN fails


def close(recorded: NDArray[Any], seen: NDArray[Any], leeway: Leeway = 0.0) -> NDArray[np.bool_]:
    """Which numbers agree, of two arrays of one shape."""
    if isinstance(leeway, Array):
        allowed = leeway.numpy()
        return np.asarray((allowed & (seen[..., None] == np.arange(allowed.shape[-1]))).any(axis=-1))
    if recorded.dtype.kind != "f" and seen.dtype.kind != "f":  # counts and indices are exact, however large
        return np.asarray(seen == recorded)
    with np.errstate(all="ignore"):
        gap = np.abs(np.subtract(seen, recorded, dtype=np.float64))
        if gap.max(initial=0) <= ABSOLUTE:  # the usual case, and the quickest
            return np.asarray(gap <= ABSOLUTE)
        size = np.where(np.isfinite(recorded), np.abs(recorded, dtype=np.float64), 0)
        near = gap <= ABSOLUTE * size.max(initial=1) + RELATIVE * size + leeway
    return np.asarray(near | (seen == recorded) | (np.isnan(seen) & np.isnan(recorded)))


def differing_rows(recorded: Array, seen: Array, leeway: Leeway) -> NDArray[np.bool_]:
    """Of two arrays of one shape, which are not empty."""
    agrees = close(recorded.numpy(), seen.numpy(), leeway)
    return np.asarray(~agrees.reshape(recorded.shape[0], -1).all(axis=1))


def same_distribution(recorded: Sample, seen: Sample) -> bool:
    """Two tests that hold for any distribution.

    The bulk: for n draws each, the largest gap between the two cumulative distributions exceeds t with
    probability at most 2 exp(-n t^2). The ends: the k most extreme of all 2n draws come from one given
    sample with probability at most 2^-k.
    """
    if (seen.count, seen.quantiles.shape) != (recorded.count, recorded.quantiles.shape):
        return False
    if recorded.count < 1 or len(recorded.quantiles.shape) != 1 or not recorded.quantiles.data:
        return recorded == seen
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
