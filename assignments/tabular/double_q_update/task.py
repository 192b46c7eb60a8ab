import random
from collections.abc import Callable
from functools import partial
from typing import Any

from grader.authoring import Case, Task, array
from mistakes import Mistakes
from table_cases import Drawn, plans, strata
from table_mistakes import Formula, Step, apply, formulas, right
from tables import Table, Transition


def case(drawn: Drawn, update_first: bool) -> Case:
    learner, other = map(array, drawn.tables)
    first, second = (learner, other) if update_first else (other, learner)
    coin = {"update_first": update_first}
    return {"first": first, "second": second, "transition": drawn.transition, **coin, **drawn.rates}


def when_learning(table: str) -> dict[str, Callable[..., Case]]:
    named = {f"{name} and `{table}` learns": plan for name, plan in plans("the learner's best next action").items()}
    return strata(partial(case, update_first=table == "first"), named)


task = Task(strata={**when_learning("first"), **when_learning("second")}, draws=2, changes=["first", "second"])


def double(learner: Table, other: Table) -> Any:
    return other[learner.argmax()]


def update(
    first: Table,
    second: Table,
    transition: Transition,
    update_first: bool,
    alpha: float,
    gamma: float,
    formula: Formula = right,
    future: Callable[[Table, Table], Any] = double,
) -> None:
    learner, other = (first, second) if update_first else (second, first)
    apply(formula, learner, transition, lambda state: future(learner[state], other[state]), alpha, gamma)


# The value of the next state, from its row in each table.
futures = Mistakes()


@futures.add
def other_tables_maximum(learner: Table, other: Table) -> Any:
    """The other table both picks the action and values it. The learner should pick."""
    return other.max()


@futures.add
def plain_q_learning(learner: Table, other: Table) -> Any:
    """Your numbers are those of plain Q-learning: the learner values its own pick. Ask the other table."""
    return learner.max()


@futures.add
def tables_swapped(learner: Table, other: Table) -> Any:
    """The tables have swapped roles: the other one picks the action and the learner values it."""
    return double(other, learner)


@futures.add
def both_tables_select(learner: Table, other: Table) -> Any:
    """You pick the next action by the sum or mean of the two tables. That is for acting; here the learner picks."""
    return double(learner + other, other)


@futures.add
def min_for_max(learner: Table, other: Table) -> Any:
    """You pick the learner's worst action, not its best."""
    return other[learner.argmin()]


@futures.add
def index_for_value(learner: Table, other: Table) -> Any:
    """You bootstrap on the index of the chosen action, not on the other table's value of it."""
    return learner.argmax()


# Whether the first table learns.
coins = Mistakes()


@coins.add
def coin_ignored(update_first: bool) -> bool:
    """The wrong table learns. It should be `first` if `update_first`, and otherwise `second`."""
    return True


@coins.add_spelling(of=coin_ignored)
def always_the_second(update_first: bool) -> bool:
    return False


@coins.add_spelling(of=coin_ignored)
def coin_inverted(update_first: bool) -> bool:
    return not update_first


@coins.add_spelling(of=coin_ignored)
def own_coin(update_first: bool) -> bool:
    """Your answer changes from call to call. It should draw nothing: `update_first` is the coin, and the learner's
    best action is its argmax."""
    return random.random() < 0.5


def with_coin(coin: Callable[[bool], bool]) -> Callable[..., None]:
    def answer(first: Table, second: Table, transition: Transition, update_first: bool, *rates: Any) -> None:
        update(first, second, transition, coin(update_first), *rates)

    return answer


answers = Mistakes()


@answers.add
def second_branch_mixed_up(first: Table, second: Table, transition: Transition, heads: bool, *rates: Any) -> None:
    """Your update of `first` is right, but when `second` learns, the two tables have not wholly swapped roles."""
    cell = transition.state, transition.action

    def error_of_first(step: Step) -> float:
        return step.old + step.alpha * (step.target - float(first[cell]))

    alpha, gamma = rates
    update(first, second, transition, heads, alpha, gamma, formula=right if heads else error_of_first)


def in_the_second_branch(future: Callable[[Table, Table], Any]) -> Callable[..., None]:
    def answer(first: Table, second: Table, transition: Transition, heads: bool, alpha: float, gamma: float) -> None:
        update(first, second, transition, heads, alpha, gamma, future=double if heads else future)

    return answer


for wrong_future in (other_tables_maximum, plain_q_learning, tables_swapped):
    answers.add_spelling(of=second_branch_mixed_up)(in_the_second_branch(wrong_future))


@answers.add
def both_tables_updated(first: Table, second: Table, transition: Transition, heads: bool, *rates: Any) -> None:
    """You update both tables, so they see the same luck and drift together. Only one learns from each step."""
    update(first, second, transition, True, *rates)
    update(first, second, transition, False, *rates)


@answers.add_spelling(of=both_tables_updated)
def both_updated_at_once(first: Table, second: Table, transition: Transition, heads: bool, *rates: Any) -> None:
    before = first.copy()
    update(first, second, transition, True, *rates)
    update(before, second, transition, False, *rates)


@answers.add
def selected_in_state(first: Table, second: Table, transition: Transition, heads: bool, *rates: Any) -> None:
    """You pick the best action in s, but it is to be taken in the next state s'."""
    learner, other = (first, second) if heads else (second, first)
    apply(right, learner, transition, lambda state: double(learner[transition.state], other[state]), *rates)


@answers.add
def action_taken_for_max(first: Table, second: Table, transition: Transition, heads: bool, *rates: Any) -> None:
    """You value the next state by the action just taken, not by the learner's best action there."""
    learner, other = (first, second) if heads else (second, first)
    apply(right, learner, transition, lambda state: other[state, transition.action], *rates)


formulas.add_to(task, lambda formula: partial(update, formula=formula))
futures.add_to(task, lambda future: partial(update, future=future))
coins.add_to(task, with_coin)
answers.add_to(task)
