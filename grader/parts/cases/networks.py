"""Pairs of networks with the same layers, for the rules that move one toward the other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from numpy.random import Generator

from grader.parts.cases.arguments import halves, layers, lookup
from grader.values import Case

_WITH_BUFFERS = [layers(("BatchNorm1d", 2)), ("Linear", 2, 1)]
_SHARED = layers(("Linear", 2, 2), shared="twice")
_STACKS: dict[str, list[Any]] = {
    "there is one layer": [("Linear", 2, 2)],
    # Of one shape, so that pairing them wrongly raises no error.
    "there are two layers": [("Linear", 2, 2), ("ReLU",), ("Linear", 2, 2)],
    "layers are nested": [layers(("ReLU",), layers(layers(("Linear", 2, 1)))), ("Linear", 1, 2)],
    "one layer is used in two places": [_SHARED, ("ReLU",), _SHARED, ("Linear", 2, 1)],
    "a layer has no bias": [("Linear", 2, 2, False)],
    "the layers are not Linear": [("Conv2d", 1, 2, 2), ("LayerNorm", 2), ("Embedding", 2, 2), ("RNNCell", 1, 1)],
    "a layer has both parameters and a layer inside": [("MultiheadAttention", 1, 1)],
    "a parameter has no axes": [("Linear", 2, 1), ("Scale",)],
    "a layer has buffers": _WITH_BUFFERS,
}


def strata(buffers: bool) -> dict[str, Callable[[Generator], Case]]:
    """Each gives the arguments `online` and `target`. `buffers` says whether those are graded."""
    draw = partial(_stacks, stack=_STACKS["there is one layer"], buffers=buffers)
    stacks = _STACKS | ({"only the buffers differ": [("BatchNorm1d", 2, 1e-5, 0.1, False)]} if buffers else {})
    return {words: partial(draw, stack=stack) for words, stack in stacks.items()} | {
        "the same networks were passed before": partial(draw, stack=_WITH_BUFFERS, reused=True),
        "the target requires no gradient": partial(draw, frozen="target"),
        "the online network requires no gradient": partial(draw, frozen="online"),
        "the parameters are large": partial(_tables, size=1e5, gap=1e4),
        "the two networks are close": partial(_tables, size=1e-3, gap=1e-4),
        "the two networks are equal": partial(_tables, size=1, gap=0),
        "the target's parameters are all 0": partial(_tables, size=1e3, gap=0, blank="target"),
        "the online network's parameters are all 0": partial(_tables, size=1, gap=0, blank="online"),
    }


def _stacks(rng: Generator, stack: Sequence[Any], buffers: bool, frozen: str = "", reused: bool = False) -> Case:
    seeds = rng.choice(10**6, 2, replace=False).tolist()
    return {
        name: layers(*stack, seed=seed, grad=name != frozen, buffers=buffers, reused=reused)
        for name, seed in zip(["online", "target"], seeds, strict=True)
    }


def _tables(rng: Generator, size: float, gap: float, blank: str = "") -> Case:
    """Two networks of one parameter each, whose values are of about this size and about this far apart."""
    online = size * (halves(rng, 2, 2) + rng.uniform(-0.2, 0.2, (2, 2)))
    online[0] = abs(online[0]) * [1, -1]
    tables = {"online": online, "target": online + gap * halves(rng, 2, 2)}
    return {name: lookup(table=table * (name != blank)) for name, table in tables.items()}
