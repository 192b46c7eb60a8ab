import random
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.random import Generator

from double_q_learning import double_q_update
from grader.authoring import Case, Task
from grader.parts import one_step
from grader.parts.mistakes import Form, TwoEstimates
from table_cases import Drawn, plans, strata
from table_rules import NAMES, add_update
from tables import Table, Transition


def case(drawn: Drawn, update_first: bool) -> Case:
    learner, other = drawn.table(0), drawn.table(1)
    first, second = (learner, other) if update_first else (other, learner)
    coin = {"update_first": update_first}
    return {"first": first, "second": second, "transition": drawn.transition, **coin, **drawn.rates}


def when_learning(table: str) -> dict[str, Callable[..., Case]]:
    named = {f"{name} and `{table}` learns": plan for name, plan in plans("the learner's best next action").items()}
    return strata(partial(case, update_first=table == "first"), named)


def with_equal_tables(rng: Generator) -> Case:
    drawn = next(iter(when_learning("second").values()))(rng)
    return drawn | {"first": drawn["second"]}


task = Task(
    {**when_learning("first"), **when_learning("second")},
    draws=2,
    edges={"the tables are equal and `second` learns": with_equal_tables},
    changes=["first", "second"],
)
task.define(
    q=lambda first, second, update_first: first if update_first else second,
    other=lambda first, second, update_first: second if update_first else first,
    picking_q=lambda q, next_state: q[next_state],
    next_q=lambda other, next_state: other[next_state],
    next_action=lambda picking_q: picking_q.argmax(),
    future=lambda next_q, next_action: next_q[next_action],
)
add_update(task)

task.include(one_step.PICKED_ACTION, **NAMES)
task.wrong(TwoEstimates.SELECTED_IN_STATE, picking_q=lambda q, state: q[state])
task.wrong(TwoEstimates.COIN_IGNORED, update_first=[True, False, lambda update_first: not update_first])
task.wrong(Form.UNSTEADY, update_first=lambda: random.random() < 0.5)

task.wrong(TwoEstimates.OTHER_TABLES_MAXIMUM, picking_q=lambda next_q: next_q)
task.wrong(TwoEstimates.PLAIN_Q_LEARNING, next_q=lambda picking_q: picking_q)
task.wrong(TwoEstimates.TABLES_SWAPPED, picking_q=lambda next_q: next_q, next_q=lambda picking_q: picking_q)

# In the second branch, one of the roles is still that of the first.
FIRST_PICKS: dict[str, Any] = {"picking_q": lambda first, next_state: first[next_state]}
SECOND_VALUES: dict[str, Any] = {"next_q": lambda second, next_state: second[next_state]}
for roles in (FIRST_PICKS, SECOND_VALUES, FIRST_PICKS | SECOND_VALUES):
    task.wrong(TwoEstimates.SECOND_BRANCH_MIXED_UP, **roles)
task.wrong(
    TwoEstimates.SECOND_BRANCH_MIXED_UP,
    targets=lambda targets, old, first, state, action: targets + old - first[state, action],
)


def update_both(at_once: bool, first: Table, second: Table, transition: Transition, coin: bool, *rates: float) -> None:
    seen_by_second = first.copy() if at_once else first
    double_q_update(first, second, transition, True, *rates)
    double_q_update(seen_by_second, second, transition, False, *rates)


task.wrong(TwoEstimates.BOTH_TABLES_UPDATED, partial(update_both, False), partial(update_both, True))
