from collections.abc import Callable
from functools import partial
from typing import Any

from grader.authoring import Case, Task, array
from mistakes import Mistakes
from table_cases import Drawn, plans, strata
from table_mistakes import Formula, apply, formulas, right
from tables import Table, Transition


def case(drawn: Drawn) -> Case:
    return {"q": array(drawn.tables[0]), "transition": drawn.transition, **drawn.rates}


task = Task(strata=strata(case, plans("the best next action")), draws=3, changes=["q"])


def best(values: Table, taken: int) -> Any:
    return values.max()


def update(
    q: Table,
    transition: Transition,
    alpha: float,
    gamma: float,
    formula: Formula = right,
    future: Callable[[Table, int], Any] = best,
) -> None:
    apply(formula, q, transition, lambda state: future(q[state], transition.action), alpha, gamma)


# The value of the next state, from its row of the table and the action just taken.
futures = Mistakes()


@futures.add
def index_for_value(values: Table, taken: int) -> Any:
    """You bootstrap on the index of the best action, not on its value."""
    return values.argmax()


@futures.add
def action_taken_for_max(values: Table, taken: int) -> Any:
    """You value the next state by the action just taken, not by its best action."""
    return values[taken]


@futures.add
def mean_for_max(values: Table, taken: int) -> Any:
    """You average the next state's values. Q-learning assumes that the best action will be taken."""
    return values.mean()


@futures.add
def min_for_max(values: Table, taken: int) -> Any:
    """You take the worst action's value in the next state, not the best."""
    return values.min()


@futures.add
def action_count_fixed(values: Table, taken: int) -> Any:
    """You look at only the first four actions. A table may have any number."""
    return values[:4].max()


@task.mistake
def max_over_everything(q: Table, transition: Transition, alpha: float, gamma: float) -> None:
    """You take the maximum of the whole table. It should be that of the next state's row."""
    apply(right, q, transition, lambda state: q.max(), alpha, gamma)


@task.mistake
def max_over_states(q: Table, transition: Transition, alpha: float, gamma: float) -> None:
    """You take the maximum down the action's column. It should be along the next state's row."""
    apply(right, q, transition, lambda state: q[:, transition.action].max(), alpha, gamma)


@task.mistake
def whole_row_updated(q: Table, transition: Transition, alpha: float, gamma: float) -> None:
    """You move every action's value in s. Only the action taken has been tried."""
    future = 0 if transition.terminated else q[transition.next_state].max()
    q[transition.state] += alpha * (transition.reward + gamma * future - q[transition.state])


formulas.add_to(task, lambda formula: partial(update, formula=formula))
futures.add_to(task, lambda future: partial(update, future=future))
