from grader.authoring import Case, Task
from grader.parts import one_step
from grader.parts.mistakes import TableUpdate
from table_cases import Drawn, plans, strata
from table_rules import NAMES, add_update


def case(drawn: Drawn) -> Case:
    return {"q": drawn.table(0), "transition": drawn.transition, "next_action": drawn.next_action, **drawn.rates}


task = Task(strata(case, plans("the next action")), draws=3, changes=["q"])
task.define(next_q=lambda q, next_state: q[next_state], future=lambda next_q, next_action: next_q[next_action])
add_update(task)

task.include(one_step.NEXT_ACTION, **NAMES)
task.wrong(TableUpdate.NEXT_ACTION_UPDATED, action=lambda next_action: next_action)
