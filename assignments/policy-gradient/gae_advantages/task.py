from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Task, halves, tensor
from grader.parts import one_step
from grader.parts.cases import rollouts
from grader.parts.formulas import targets, traces
from grader.parts.formulas.traces import following, with_zero_at
from grader.parts.mistakes import Advantage, Credit, Discount, EpisodeEnd, Gradient


def draw(
    rng: Generator, lams: Sequence[float] = (0.3, 0.7, 0.8), grad: bool = False, zeros: bool = False, **options: Any
) -> Any:
    case = rollouts.rollout(rng, **options)
    values, others = halves(rng, 2, len(case["rewards"]) + 1, 1)[..., 0]
    values[1::2] *= not zeros
    # Where an episode ends, the next value differs from that of the next row, which starts another episode.
    next_values = np.where(case["terminated"] | case["truncated"], (values + 0.25 + abs(others))[1:], values[1:])
    return case | {
        "values": tensor(values[:-1], grad),
        "next_values": tensor(next_values, grad),
        "lam": rng.choice(lams),
    }


def next_values_follow(values: Tensor, next_values: Tensor, terminated: Tensor, truncated: Tensor) -> bool:
    return bool(((next_values[:-1] == values[1:]) | (terminated | truncated)[:-1]).all())


task = Task(
    {
        "there are several episodes, and the values carry a gradient": partial(draw, grad=True),
        "the values carry a gradient": partial(draw, patterns=[".T.", ".C.", "..."], grad=True),
        "some values are 0": partial(draw, zeros=True),
        **rollouts.strata(draw),
    },
    edges=rollouts.edges(partial(draw, lams=(0.999,))),
    promise=next_values_follow,
    draws=3,
)
task.equivalents = {"torch.tensor(0.0) -> 0.0": "either is a zero"} | {
    f"rewards -> {other}": "only its length is used" for other in ("values", "next_values", "terminated", "truncated")
}
task.define(
    targets.TARGET,
    traces.TRACE,
    future=lambda next_values: next_values,
    terms=lambda targets, values: targets - values,
    decay=lambda gamma, lam: gamma * lam,
)

# The sum stays right, and only the TD errors go wrong.
task.include(one_step.TARGET, keeping=["carries"], without=[Discount.GAMMA_TWICE, Discount.GAMMA_IGNORED])
task.wrong(Discount.GAMMA_IGNORED, gamma=[0.9, 0.99])
task.wrong(Discount.LAM_AS_THE_DISCOUNT, gamma=[lambda decay: decay, lambda lam: lam], decay=lambda decay: decay)
task.wrong(EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE, future=lambda values, future: following(values, future[-1].item()))
task.wrong(EpisodeEnd.NEXT_VALUES_UNUSED, future=lambda values: following(values))
task.wrong(EpisodeEnd.ROLLOUT_END_AS_TERMINATION, future=lambda future: with_zero_at(future, -1))
task.wrong(EpisodeEnd.MASK_COVERS_TOO_MUCH, terms=lambda terms, mask: terms * mask)
task.wrong(EpisodeEnd.MASK_COVERS_TOO_MUCH, values=lambda values, mask: values * mask)
task.wrong(Advantage.NO_BASELINE, values=0)
task.wrong(Advantage.VALUES_SWAPPED, values=lambda future: future, future=lambda values: values)
task.wrong(Advantage.ERROR_REVERSED, terms=lambda terms: -terms)

task.include(traces.OF_A_TRACE)
task.wrong(Credit.RUNS_PAST_EPISODE_ENDS, ended=lambda terminated, truncated: terminated & truncated)
task.wrong(Credit.LAM_IGNORED, lam=[1, 0.95])
task.wrong(Credit.GAMMA_MISSING_FROM_THE_SUM, decay=lambda lam: lam)
task.wrong(EpisodeEnd.EPISODE_ENDS_IGNORED, mask=1, ended=lambda ended: ended & False)
task.wrong(
    EpisodeEnd.FLAGS_ONE_STEP_OFF,
    terminated=lambda terminated: following(terminated, terminated[-1]),
    truncated=lambda truncated: following(truncated),
)
task.wrong(Advantage.NO_BASELINE, result=lambda result, values: result + values.detach())
task.wrong(Advantage.ADVANTAGES_NORMALISED, result=traces.normalisers("result"))
task.wrong(Gradient.CARRIES_GRADIENT, result=lambda result, terms: result + (terms - terms.detach()))


@task.right
def lambda_return_less_the_value(*arguments: Any) -> Tensor:
    rewards, values, next_values, terminated, truncated, gamma, lam = arguments
    carries, values = gamma * lam * ~(terminated | truncated), values.detach()
    terms = rewards + gamma * next_values * ~terminated - carries * following(values)
    return traces.summed_backwards(terms, carries).sub(values)
