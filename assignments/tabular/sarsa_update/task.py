import random
from collections.abc import Callable
from functools import partial
from typing import Any

from grader.authoring import Case, Task, array
from mistakes import Mistakes
from table_cases import Drawn, plans, strata
from table_mistakes import Formula, apply, formulas, right
from tables import Table, Transition


def case(drawn: Drawn) -> Case:
    q = array(drawn.tables[0])
    return {"q": q, "transition": drawn.transition, "next_action": drawn.next_action, **drawn.rates}


task = Task(strata=strata(case, plans("the next action")), draws=3, changes=["q"])


def really_taken(values: Table, taken: int, following: int) -> Any:
    return values[following]


def update(
    q: Table,
    transition: Transition,
    next_action: int,
    alpha: float,
    gamma: float,
    formula: Formula = right,
    future: Callable[[Table, int, int], Any] = really_taken,
) -> None:
    apply(formula, q, transition, lambda state: future(q[state], transition.action, next_action), alpha, gamma)


# The value of the next state, from its row of the table, a and a'.
futures = Mistakes()


@futures.add
def max_for_next_action(values: Table, taken: int, following: int) -> Any:
    """Your numbers are those of Q-learning: you value the best next action. SARSA values the one really taken."""
    return values.max()


@futures.add
def fresh_next_action(values: Table, taken: int, following: int) -> Any:
    """Your answer changes from call to call. Are you drawing a new action? Use `next_action`."""
    return random.choice(list(values))


@futures.add
def action_for_next_action(values: Table, taken: int, following: int) -> Any:
    """You look up the action just taken, a, in the next state. It should be the next action, a'."""
    return values[taken]


@futures.add
def expected_sarsa(values: Table, taken: int, following: int) -> Any:
    """You average over the next actions, as Expected SARSA does. SARSA values the one really taken."""
    return values.mean()


@futures.add_spelling(of=expected_sarsa)
def expected_under_epsilon_greedy(values: Table, taken: int, following: int) -> Any:
    return 0.9 * values.max() + 0.1 * values.mean()


@futures.add
def index_for_value(values: Table, taken: int, following: int) -> Any:
    """You bootstrap on the number of an action, not on its value."""
    return following


@futures.add_spelling(of=index_for_value)
def index_of_the_best(values: Table, taken: int, following: int) -> Any:
    return values.argmax()


@futures.add
def next_action_zero_as_terminal(values: Table, taken: int, following: int) -> Any:
    """You drop the next state's value when the next action is 0. In Python, `if next_action:` is false for 0."""
    return values[following] if following else 0


@task.mistake
def next_action_updated(q: Table, transition: Transition, next_action: int, alpha: float, gamma: float) -> None:
    """You update the cell q[s, a']. The reward came from a, so it is q[s, a] that learns."""
    update(q, transition._replace(action=next_action), next_action, alpha, gamma)


formulas.add_to(task, lambda formula: partial(update, formula=formula))
futures.add_to(task, lambda future: partial(update, future=future))
