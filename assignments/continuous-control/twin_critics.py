"""What the rules with two critics share: their minimum, and the cases and mistakes of a target."""

from collections.abc import Callable

import torch
from torch import Tensor

from grader.authoring import Case, Task, tensor
from grader.parts import one_step
from grader.parts.cases import transitions
from grader.parts.formulas import targets
from grader.parts.mistakes import Axes, Gradient, TwoCritics
from grader.parts.spelling import Spellings

# These need `q1`, `q2` and the part `lower`.
OF_THE_LOWER = [
    Spellings(TwoCritics.HIGHER_CRITIC, lower=lambda q1, q2: torch.maximum(q1, q2)),
    Spellings(TwoCritics.SECOND_CRITIC_MISSING, lower=[lambda q1: q1, lambda q2: q2]),
    Spellings(TwoCritics.MINIMUM_OVER_THE_BATCH, lower=lambda lower: lower.min()),
    Spellings(Axes.BROADCAST, lower=lambda lower: lower.unsqueeze(1)),
]


def target_case(drawn: transitions.Transitions) -> Case:
    return {
        "rewards": tensor(drawn.rewards),
        "next_q1": tensor(drawn.next_q[:, 0], grad=True),
        "next_q2": tensor(drawn.next_q[:, 1], grad=True),
        "terminated": tensor(drawn.terminated),
        "truncated": tensor(drawn.truncated),
        "gamma": drawn.gamma,
    }


def target_task(case: Callable[[transitions.Transitions], Case], future: Callable[..., Tensor]) -> Task:
    """`future` is the next state's value, made from the part `lower`."""
    task = Task(strata=transitions.strata(case, transitions.ROWS | transitions.ENDINGS), draws=3)
    task.equivalents = {"minimum: swap next_q1 and next_q2": "the minimum is the same in either order"}
    task.define(targets.CONSTANT_ROWS, lower=lambda next_q1, next_q2: torch.minimum(next_q1, next_q2), future=future)
    task.include(one_step.TARGET)
    task.include(OF_THE_LOWER, q1="next_q1", q2="next_q2")
    task.wrong(TwoCritics.CRITICS_AVERAGED, lower=lambda next_q1, next_q2: (next_q1 + next_q2) / 2)
    task.wrong(Gradient.CARRIES_GRADIENT, result=lambda rows: rows)
    task.wrong(Axes.AVERAGED_OVER_BATCH, result=lambda result: result.mean())
    return task
