from grader.authoring import Case, Task, tensor
from grader.parts import one_step
from grader.parts.cases import transitions
from grader.parts.cases.transitions import ACTIONS, ENDINGS, ROWS, STATES, BatchPlan, Transitions
from grader.parts.formulas import targets


def case(drawn: Transitions) -> Case:
    next_actions = tensor(drawn.next_actions)
    return {"batch": drawn.batch, "next_actions": next_actions, "online": drawn.online(), "gamma": drawn.gamma}


def repeat_the_action(drawn: Transitions) -> None:
    drawn.actions = drawn.next_actions


REPEATED = {"the next action is the action just taken": BatchPlan(change=repeat_the_action)}
task = Task(transitions.strata(case, ROWS | ENDINGS | STATES | ACTIONS | REPEATED), draws=2)
task.define(
    targets.CONSTANT_ROWS,
    next_q=lambda online, next_states: online(next_states),
    future=lambda next_q, next_actions: one_step.at(next_q, next_actions),
)
task.include(targets.OF_CONSTANT_ROWS + targets.OF_Q_VALUES + targets.OF_A_LOOK_UP + one_step.NEXT_ACTION)
