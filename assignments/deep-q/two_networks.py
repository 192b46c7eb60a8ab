"""What the DQN target and the Double DQN target share."""

from grader.authoring import Case, Task
from grader.parts.cases import transitions
from grader.parts.cases.transitions import ACTIONS, ENDINGS, ROWS, STATES, TWO_NETWORKS, Transitions
from grader.parts.formulas import targets
from grader.parts.mistakes import Gradient, TwoEstimates
from grader.parts.one_step import at, largest


def case(drawn: Transitions) -> Case:
    return {"batch": drawn.batch, "online": drawn.online(), "target": drawn.target(), "gamma": drawn.gamma}


def target_task() -> Task:
    """It lacks the part `future`. `next_q` and `picking_q` are the target and the online network's values in s'."""
    task = Task(transitions.strata(case, ROWS | ENDINGS | STATES | ACTIONS | TWO_NETWORKS), draws=2)
    task.define(
        targets.CONSTANT_ROWS,
        next_q=lambda target, next_states: target(next_states),
        picking_q=lambda online, next_states: online(next_states),
    )
    task.include(targets.OF_CONSTANT_ROWS + targets.OF_Q_VALUES)
    task.wrong(Gradient.LEFT_IN_EVAL_MODE, target=lambda target: target.eval())
    task.wrong(Gradient.LEFT_IN_EVAL_MODE, target=lambda target: target.eval(), online=lambda online: online.eval())
    task.wrong(TwoEstimates.ONLINE_NETWORK_BOOTSTRAPS, future=lambda picking_q: largest(picking_q))
    task.wrong(TwoEstimates.NETWORKS_SWAPPED, future=lambda picking_q, next_q: at(picking_q, next_q.argmax(1)))
    task.wrong(
        TwoEstimates.NETWORKS_COMBINED,
        future=[
            lambda picking_q, future: largest(picking_q).minimum(future),
            lambda picking_q, future: (largest(picking_q) + future) / 2,
            lambda picking_q, next_q: largest(picking_q).minimum(largest(next_q)),
            lambda picking_q, next_q: largest(picking_q.maximum(next_q)),
        ],
    )
    return task
