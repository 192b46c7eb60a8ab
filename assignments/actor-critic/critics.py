"""What the two rules that take a critic share."""

from grader.authoring import Case, Task
from grader.parts.cases import transitions
from grader.parts.cases.transitions import ENDINGS, ROWS, STATES, Transitions
from grader.parts.formulas import targets
from grader.parts.mistakes import Gradient


def case(drawn: Transitions) -> Case:
    return {"batch": drawn.batch, "critic": drawn.critic(), "gamma": drawn.gamma}


def critic_task() -> Task:
    task = Task(transitions.strata(case, ROWS | ENDINGS | STATES), draws=2)
    task.define(targets.TARGET, targets.CRITIC)
    task.wrong(Gradient.LEFT_IN_EVAL_MODE, critic=lambda critic: critic.eval())
    return task
