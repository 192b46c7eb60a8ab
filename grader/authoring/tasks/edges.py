"""The edge cases that a rule's stated ranges suggest. Each is an ordinary case with one thing pushed to an extreme.

Many leave the ranges, or have no one right answer. `records/edge_cases.py` keeps only the others.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from grader.authoring.tasks.numbers import Block, CaseNumbers
from grader.values import Case

LONG = 1100  # past the usual caps, 1,000 and 1,024
HUGE = 1e12  # past the usual stand-ins for infinity, and its square is still a float32
TOO_LARGE_TO_SQUARE = 1e20  # in a float32
TINY = 1e-4
FAR = 1000  # exp of this overflows even a float64
NEAR = 1e-3  # the share of the way from a limit that a number is put at

Edges = Iterator[tuple[str, Callable[[], Case]]]  # words that complete "cases where ...", and what makes the case


def edges_of(
    numbers: CaseNumbers, is_linear_in: Callable[[str], bool], networks: Sequence[str]
) -> dict[str, Callable[[], Case]]:
    """`is_linear_in` tells of an array whether the rule is. `networks` are those whose mode an answer must keep."""
    return dict(
        chain(
            _of_axes(numbers),
            _of_settings(numbers),
            _of_each_array(numbers, is_linear_in),
            _of_all_arrays(numbers),
            _of_flags(numbers),
            _of_indices(numbers),
            _of_modes(numbers, networks),
        )
    )


def _of_axes(numbers: CaseNumbers) -> Edges:
    for axis in numbers.lengths:
        for words, length in [("1", 1), ("2", 2), ("large", LONG)]:
            yield f"`{axis}` is {words}", partial(numbers.resized, {axis: length})
    if len(numbers.lengths) > 1:
        for words, length in [("has length 1", 1), ("has the same length", min(numbers.lengths.values()))]:
            yield f"every axis {words}", partial(numbers.resized, dict.fromkeys(numbers.lengths, length))


def _of_settings(numbers: CaseNumbers) -> Edges:
    """At each limit and just inside it. Of an array, it is the first number that goes there."""
    together: dict[tuple[str, bool], dict[str, Block]] = defaultdict(dict)  # by the end, and whether they are arrays
    for limit in numbers.limits:
        path, bound, block = limit.subject, limit.bound, numbers.blocks[limit.subject]
        if isinstance(bound, str) or limit.sign in ("==", "!=") or path in numbers.indices:
            continue
        is_lower, subject = ">" in limit.sign, f"one of `{path}`" if block.ndim else f"`{path}`"
        if "=" in limit.sign:
            at_limit = _with_first(block, bound)
            yield f"{subject} is {bound:g}", partial(numbers.holding, {path: at_limit})
            together["lowest" if is_lower else "highest", bool(block.ndim)][path] = at_limit
        if block.dtype.kind == "f":
            inside = _with_first(block, bound + NEAR * (block.flat[0] - bound))
            words = f"{subject} is just {'above' if is_lower else 'below'} {bound:g}"
            yield words, partial(numbers.holding, {path: inside})
        if not block.ndim and not any("<" in each.sign for each in numbers.limits if each.subject == path):
            yield f"{subject} is large", partial(numbers.holding, {path: FAR * (abs(block) + 1)})
    for (end, are_arrays), blocks in together.items():
        if len(blocks) > 1:
            names = " and ".join(f"`{path}`" for path in blocks)
            subject = f"the first numbers of {names}" if are_arrays else names
            yield f"{subject} are at their {end}", partial(numbers.holding, blocks)


def _with_first(block: Block, value: float) -> Block:
    changed = block.copy()
    changed.flat[0] = value
    return changed


def _of_each_array(numbers: CaseNumbers, is_linear_in: Callable[[str], bool]) -> Edges:
    for path in numbers.reals:
        block = numbers.blocks[path]
        name = f"the output of `{path}`" if numbers.is_network(path) else f"`{path}`"
        changes = _extremes(np.abs(block).max(initial=0))
        yield f"{name} is 0", partial(numbers.changed, [path], changes["0"])
        yield f"{name} is huge", partial(_with_huge, numbers, path, is_linear_in)
        yield f"{name} is far below 0", partial(numbers.changed, [path], changes["far below 0"])
        if block.size > 1:
            yield f"some of {name} is 0", partial(numbers.changed, [path], _with_zeros)
        if block.ndim == 2 and block.shape[1] > 1:
            yield f"the largest in each row of {name} is 0", partial(numbers.changed, [path], _below_zero_in_rows)


def _with_huge(numbers: CaseNumbers, path: str, is_linear_in: Callable[[str], bool]) -> Case:
    """Only where the rule is linear is it a fault to square the numbers."""
    size = TOO_LARGE_TO_SQUARE if is_linear_in(path) else HUGE
    return numbers.changed([path], _extremes(np.abs(numbers.blocks[path]).max(initial=0), size)["huge"])


def _of_all_arrays(numbers: CaseNumbers) -> Edges:
    if numbers.reals:
        changes = _extremes(max(np.abs(numbers.blocks[path]).max(initial=0) for path in numbers.reals))
        for words, change in changes.items():
            if len(numbers.reals) > 1 or words not in ("0", "huge", "far below 0"):
                yield f"the numbers are all {words}", partial(numbers.changed, numbers.reals, change)


def _extremes(largest: float, huge: float = HUGE) -> dict[str, Callable[[Block], Any]]:
    """All but the first two keep the numbers in their order, so they make no ties."""
    shift = np.ceil(largest) + 1
    return {
        "0": np.zeros_like,
        "equal": lambda block: np.full_like(block, largest),
        "positive": lambda block: block + shift,
        "negative": lambda block: block - shift,
        "tiny": lambda block: TINY * block,
        "huge": lambda block: huge * (block + shift),
        "far below 0": lambda block: HUGE * (block - shift),
        f"near {FAR}": lambda block: block + FAR,
        f"near {-FAR}": lambda block: block - FAR,
    }


def _with_zeros(block: Block) -> Block:
    """In a chequerboard."""
    return np.where(np.indices(block.shape).sum(axis=0) % 2, block, 0)


def _below_zero_in_rows(block: Block) -> Block:
    return np.asarray(block - block.max(axis=1, keepdims=True))


def _of_flags(numbers: CaseNumbers) -> Edges:
    for path in numbers.flags:
        yield f"`{path}` is always true", partial(numbers.changed, [path], np.ones_like)
        yield f"`{path}` is never true", partial(numbers.changed, [path], np.zeros_like)


def _of_indices(numbers: CaseNumbers) -> Edges:
    for path, axis in numbers.indices.items():
        for words, index in [("0", 0), (f"{axis} - 1", numbers.lengths[axis] - 1)]:
            yield f"`{path}` is {words}", partial(numbers.holding, {path: np.full_like(numbers.blocks[path], index)})


def _of_modes(numbers: CaseNumbers, networks: Sequence[str]) -> Edges:
    if networks:
        yield "each network is in eval mode", partial(numbers.in_eval_mode, networks)
