from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, tensor
from mistakes import Mistakes


def draw(
    rng: Generator,
    stored: int = 5,
    ranks: Sequence[int] = (3, 1, 4),
    power: float = 1,
    betas: Sequence[float] = (0.3, 0.4, 0.7),
) -> Case:
    """`ranks` says which transitions are drawn, 0 being the rarest. A higher `power` spreads the probabilities."""
    priorities = rng.permutation(np.cumsum(rng.integers(1, 4, stored)))
    shares = priorities.astype(float) ** power
    return {
        "probabilities": tensor(shares / shares.sum()),
        "drawn": tensor(priorities.argsort()[list(ranks)]),
        "beta": float(rng.choice(betas)),
    }


def at_both_ends(rng: Generator) -> Case:
    return draw(rng) | {"drawn": tensor([4, 0, int(rng.integers(1, 4))])}


def large_memory(rng: Generator) -> Case:
    return draw(rng, stored=1100, ranks=rng.integers(1, 1100, 70).tolist())


def rare(
    rng: Generator, share: float, drawn: Sequence[int] = (1, 3, 0, 2), betas: Sequence[float] = (0.3, 0.4, 0.7)
) -> Case:
    shares = np.array([1, 10 * share, share, 100 * share]) * rng.uniform(1, 3, 4)
    return draw(rng, betas=betas) | {"probabilities": tensor(shares / shares.sum()), "drawn": tensor(drawn)}


task = Task(
    strata={
        "the rarest transition is not drawn": draw,
        "the rarest transition is drawn": partial(draw, ranks=[2, 4, 0]),
        "only the likeliest transitions are drawn": partial(draw, stored=8, ranks=[7, 6]),
        "only the rarest transitions are drawn": partial(draw, stored=8, ranks=[0, 1]),
        "the first and the last transition are drawn": at_both_ends,
        "one transition is drawn": partial(draw, ranks=[2]),
        "a transition is drawn twice": partial(draw, ranks=[3, 1, 3]),
        "every draw is the same transition": partial(draw, ranks=[2, 2, 2]),
        "there are as many draws as transitions": partial(draw, stored=4, ranks=[3, 1, 2, 1]),
        "there are more draws than transitions": partial(draw, stored=3, ranks=[2, 1, 2, 0, 1]),
        "the memory holds one transition": partial(draw, stored=1, ranks=[0, 0]),
        "the memory is large": large_memory,
        "all probabilities are equal": partial(draw, power=0),
        "some probabilities are small": partial(rare, share=1e-4),
        # A guard hardly moves these weights, so a floor or a cap on them shows.
        "a rare and a likely transition are drawn": partial(rare, share=3e-5, drawn=[0, 2], betas=[1.0]),
        "some probabilities are tiny": partial(rare, share=1e-9),
        "beta is 0": partial(draw, betas=[0.0]),
        "beta is 1": partial(draw, betas=[1.0], power=3),
    },
    draws=3,
)


def raw(probabilities: Tensor, beta: float) -> Tensor:
    return (len(probabilities) * probabilities) ** -beta


def scaled(weights: Tensor) -> Tensor:
    return weights / weights.max()


answers = Mistakes()


@answers.add
def exponent_sign(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """Your weights grow with the probability. They should make up for it: the exponent is minus beta."""
    return scaled(raw(probabilities, -beta)[drawn])


@answers.add
def not_normalised(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """Your weights are not divided by the largest, so they can scale a step up."""
    return raw(probabilities, beta)[drawn]


@answers.add_spelling(of=not_normalised)
def neither_counted_nor_normalised(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    return probabilities[drawn] ** -beta


@answers.add
def normalised_by_sum(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """You divide the weights by their sum or mean. Divide by the largest."""
    weights = raw(probabilities, beta)[drawn]
    return weights / weights.sum()


@answers.add_spelling(of=normalised_by_sum)
def normalised_by_mean(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    weights = raw(probabilities, beta)[drawn]
    return weights / weights.mean()


@answers.add
def normalised_by_smallest(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """You divide by the smallest weight, which is that of the likeliest transition. Divide by the largest."""
    weights = raw(probabilities, beta)[drawn]
    return weights / weights.min()


@answers.add
def weights_clipped(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """You cut the weights off at 1. Divide them all by the largest, which keeps their ratios."""
    return raw(probabilities, beta)[drawn].clamp(max=1)


@answers.add
def memory_maximum(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """You divide by the largest weight in the whole memory. This task asks for the largest in the batch."""
    return scaled(raw(probabilities, beta))[drawn]


@answers.add
def beta_omitted(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """Beta has no effect on your weights. At 0 it should make them all 1."""
    return scaled(raw(probabilities, 1)[drawn])


@answers.add_for_each(0.4, 0.5)
def beta_ignored(probabilities: Tensor, drawn: Tensor, beta: float, constant: float) -> Tensor:
    """You use an exponent of your own, not the `beta` that you are given."""
    return scaled(raw(probabilities, constant)[drawn])


@answers.add
def drawn_ignored(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """In the case shown, you return a weight for everything in the memory. Only the drawn transitions need one."""
    return scaled(raw(probabilities, beta))


@answers.add
def order_lost(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """Your weights come in the order of the memory. There should be one for each entry of `drawn`, in its order."""
    return scaled(raw(probabilities, beta)[drawn.sort().values])


@answers.add_spelling(of=order_lost)
def repeats_dropped(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    return scaled(raw(probabilities, beta)[drawn.unique()])


@answers.add_for_each(1e-4, 1e-3, 1e-2)
def constant_added(probabilities: Tensor, drawn: Tensor, beta: float, constant: float) -> Tensor:
    """You add a constant that is large enough to distort the weights of rare transitions. Every probability is
    positive, so none is needed."""
    return scaled(raw(probabilities + constant, beta)[drawn])


answers.add_to(task)
