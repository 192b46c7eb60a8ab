from grader.authoring import Case, Task
from grader.parts import one_step
from grader.parts.mistakes import Axes, TableUpdate
from table_cases import Drawn, plans, strata
from table_rules import NAMES, add_update


def case(drawn: Drawn) -> Case:
    return {"q": drawn.table(0), "transition": drawn.transition, **drawn.rates}


task = Task(strata(case, plans("the best next action")), draws=3, changes=["q"])
task.define(next_q=lambda q, next_state: q[next_state], future=lambda next_q: next_q.max())
add_update(task)

task.include(one_step.BEST_ACTION, **NAMES)
task.wrong(Axes.MAX_OVER_EVERYTHING, future=lambda q: q.max())
task.wrong(Axes.MAX_OVER_BATCH, future=lambda q, action: q[:, action].max())
task.wrong(TableUpdate.WHOLE_ROW_UPDATED, action=slice(None))
