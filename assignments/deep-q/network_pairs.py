"""Pairs of networks with the same layers, for the rules that move one toward the other."""

from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from grader.authoring import Case, halves, layers, lookup

ONE_LAYER = [("Linear", 2, 2)]
# Two layers of one shape, so that pairing them wrongly raises no error.
TWO_LAYERS = [("Linear", 2, 2), ("ReLU",), ("Linear", 2, 2)]
NESTED = [layers(("ReLU",), layers(layers(("Linear", 2, 1)))), ("Linear", 1, 2)]
NO_BIAS = [("Linear", 2, 2, False)]
OTHER_KINDS = [("Conv2d", 1, 2, 2), ("LayerNorm", 2), ("Embedding", 2, 2)]
OWN_AND_NESTED = [("MultiheadAttention", 1, 1)]  # it has parameters of its own, and a Linear layer inside
ONLY_BUFFERS = [("BatchNorm1d", 2, 1e-5, 0.1, False)]
WITH_BUFFERS = [layers(("BatchNorm1d", 2)), ("Linear", 2, 1)]


def stacks(
    rng: Generator,
    stack: Sequence[Any] = ONE_LAYER,
    frozen: Sequence[str] = (),
    buffers: bool = False,
    reused: bool = False,
) -> Case:
    """`frozen` names the networks that require no gradient, and `buffers` says whether buffers are graded."""
    seeds = rng.choice(10**6, 2, replace=False).tolist()
    return {
        name: layers(*stack, seed=seed, grad=name not in frozen, buffers=buffers, reused=reused)
        for name, seed in zip(["online", "target"], seeds, strict=True)
    }


def tables(rng: Generator, size: float = 1, gap: float = 1) -> Case:
    """Two networks of one parameter each, whose values are of about this size and about this far apart."""
    online = size * (halves(rng, 2, 2) + rng.uniform(-0.2, 0.2, (2, 2)))
    online[0] = abs(online[0]) * [1, -1]
    target = online + gap * halves(rng, 2, 2)
    return {"online": lookup(table=online), "target": lookup(table=target)}
