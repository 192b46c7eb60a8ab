from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, tensor
from grader.parts.mistakes import Importance, Priority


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


def very_large_memory(rng: Generator) -> Case:
    """The last transitions, whose indices do not fit in 16 bits, have nearly all of the probability."""
    shares = np.concatenate([np.full(70_000, 1e-6), rng.permutation([1, 2, 4])])
    return draw(rng) | {"probabilities": tensor(shares / shares.sum()), "drawn": tensor(70_000 + rng.permutation(3))}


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
        "beta is 1": partial(draw, betas=[1.0], power=3),
    },
    edges={"the memory is very large": very_large_memory},
    draws=2,
)
task.define(
    everywhere=lambda probabilities, beta: (len(probabilities) * probabilities) ** -beta,
    weights=lambda everywhere, drawn: everywhere[drawn],
    divisor=lambda weights: weights.max(),
    result=lambda weights, divisor: weights / divisor,
)

task.wrong(Importance.EXPONENT_SIGN, beta=lambda beta: -beta)
task.wrong(Importance.BETA_OMITTED, beta=1)
task.wrong(Importance.BETA_IGNORED, beta=[0.4, 0.5])
task.wrong(Importance.WEIGHTS_NOT_NORMALISED, divisor=[1, lambda probabilities, beta: len(probabilities) ** -beta])
task.wrong(Importance.NORMALISED_BY_SUM, divisor=[lambda weights: weights.sum(), lambda weights: weights.mean()])
task.wrong(Importance.NORMALISED_BY_SMALLEST, divisor=lambda weights: weights.min())
task.wrong(Importance.MEMORY_MAXIMUM, divisor=lambda everywhere: everywhere.max())
task.wrong(Importance.WEIGHTS_CLIPPED, result=lambda weights: weights.clamp(max=1))
task.wrong(Importance.DRAWN_IGNORED, weights=lambda everywhere: everywhere)
task.wrong(Importance.ORDER_LOST, drawn=[lambda drawn: drawn.sort().values, lambda drawn: drawn.unique()])
for constant in (1e-4, 1e-3, 1e-2):
    task.wrong(Priority.CONSTANT_ADDED, probabilities=lambda probabilities, added=constant: probabilities + added)


@task.right
def as_the_docstring_has_it(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    weights = (len(probabilities) * probabilities[drawn]) ** -beta
    return weights / weights.max()
