from collections.abc import Callable, Iterator

import torch
from numpy.random import Generator
from torch import Tensor

from bootstrap_mistakes import Formula, add_target_mistakes, right
from grader.authoring import Case, Task
from grader.judge.rules.naming import BROADCAST
from transitions import transitions


def cases(rng: Generator) -> Iterator[Case]:
    for drawn in transitions(rng, values_only=True):
        yield {"batch": drawn.batch, "critic": drawn.network(0, "s", "s'"), "gamma": drawn.gamma}


task = Task(cases)


def spell(
    formula: Formula = right, combine: Callable[[Tensor, Tensor], Tensor] = lambda target, now: target - now
) -> Callable[..., Tensor]:
    return lambda batch, critic, gamma: combine(
        formula(batch, gamma, lambda states: critic(states)[:, 0]), critic(batch.states)[:, 0]
    )


def wrong(id: str, message: str, combine: Callable[[Tensor, Tensor], Tensor]) -> None:
    task.wrong(id, message, torch.no_grad()(spell(combine=combine)))


add_target_mistakes(task, spell)
wrong(
    "no_baseline",
    "You return the target alone. An advantage is how far that lies above what the critic expected, V(s).",
    lambda target, now: target,
)
wrong(
    "value_as_advantage",
    "You return V(s), which is what the critic expected, not how much better things went.",
    lambda target, now: now,
)
wrong(
    "error_reversed",
    "Your sign is reversed. A step that went better than expected should have a positive advantage.",
    lambda target, now: now - target,
)
wrong(*BROADCAST, lambda target, now: target - now[:, None])
