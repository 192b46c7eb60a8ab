"""A sum over the later steps of a rollout, as in a return or in GAE. A task gives `terms` and their `decay`."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from grader.parts.mistakes import Credit, EpisodeEnd
from grader.parts.spelling import Formula, RulePart, Spellings


def summed_backwards(terms: Tensor, carries: Tensor) -> Tensor:
    """Each step gets its own term, and its carry times the sum of the step after it."""
    sums = [0.0]
    for term, carry in zip(terms.tolist()[::-1], carries.tolist()[::-1], strict=True):
        sums.append(term + carry * sums[-1])
    return torch.tensor(sums[:0:-1])


def following(column: Tensor, last: Any = 0) -> Tensor:
    """Each step gets the entry of the step after it."""
    return torch.cat([column[1:], torch.as_tensor(last, dtype=column.dtype).reshape(1)])


def with_zero_at(column: Tensor, step: int) -> Tensor:
    changed = column.clone()
    changed[step] = 0
    return changed


def normalisers(name: str) -> list[RulePart]:
    """Replacements that normalise the value of this name, by NumPy's standard deviation and by torch's."""

    def normalised(values: Tensor, correction: int) -> Tensor:
        return (values - values.mean()) / (values.std(correction=correction) + 1e-8)

    return [RulePart(partial(normalised, correction=correction), (name,)) for correction in (0, 1)]


def _summed_forwards(terms: Tensor, carries: Tensor) -> Tensor:
    return summed_backwards(terms.flip(0), carries.flip(0)).flip(0)


TRACE: Formula = {
    "ended": lambda terminated, truncated: terminated | truncated,
    "carries": lambda decay, ended: decay * (1 - ended.double()),
    "result": lambda terms, carries: summed_backwards(terms, carries),
}

OF_A_TRACE = [
    Spellings(Credit.RUNS_PAST_TRUNCATION, ended=lambda terminated: terminated),
    Spellings(Credit.RUNS_PAST_TERMINATION, ended=lambda truncated: truncated),
    Spellings(Credit.RUNS_PAST_EPISODE_ENDS, ended=lambda ended: ended & False),
    Spellings(EpisodeEnd.BOTH_FLAGS_CANCEL, ended=lambda terminated, truncated: terminated ^ truncated),
    Spellings(EpisodeEnd.BOTH_FLAGS_CANCEL, ended=lambda terminated, truncated: terminated.int() + truncated.int()),
    Spellings(EpisodeEnd.FLAGS_ONE_STEP_OFF, ended=lambda ended: ended.roll(-1)),
    Spellings(EpisodeEnd.FLAGS_ONE_STEP_OFF, ended=lambda ended: with_zero_at(ended.roll(1), 0)),
    Spellings(Credit.LATER_REWARDS_IGNORED, decay=0),
    Spellings(
        Credit.ONLY_THE_NEXT_STEP, result=lambda terms, carries: terms.detach() + carries * following(terms.data)
    ),
    Spellings(Credit.ORDER_REVERSED, result=lambda result: result.flip(0)),
    Spellings(Credit.SUMMED_FORWARDS, result=lambda terms, carries: _summed_forwards(terms, carries)),
    Spellings(Credit.SUMMED_FORWARDS, result=lambda terms, carries: _summed_forwards(terms, carries.roll(1))),
    Spellings(Credit.FIRST_STEP_SKIPPED, result=lambda result: with_zero_at(result, 0)),
    Spellings(Credit.LAST_STEP_SKIPPED, terms=lambda terms: with_zero_at(terms, -1)),
]
