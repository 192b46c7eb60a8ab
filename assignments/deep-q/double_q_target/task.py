from grader.parts import one_step
from grader.parts.formulas import targets
from grader.parts.mistakes import Axes, TwoEstimates
from two_networks import target_task

task = target_task()
task.define(
    next_actions=lambda picking_q: picking_q.argmax(dim=1),
    future=lambda next_q, next_actions: one_step.at(next_q, next_actions),
)

task.include(one_step.PICKED_ACTION + targets.OF_A_LOOK_UP)
task.wrong(TwoEstimates.PLAIN_DQN, picking_q=lambda next_q: next_q)
task.wrong(TwoEstimates.SELECTED_IN_STATE, picking_q=lambda online, states: online(states))
task.wrong(TwoEstimates.EVALUATED_IN_STATE, next_q=lambda target, states: target(states))
task.wrong(TwoEstimates.STRAY_MAX, future=lambda future: future.max())
task.wrong(TwoEstimates.STRAY_MAX, future=lambda next_q, next_actions: next_q[:, next_actions].amax(dim=1))
task.wrong(Axes.MAX_OVER_BATCH, future=lambda picking_q, next_q: next_q.gather(1, picking_q.argmax(0)[:, None])[:, 0])
task.wrong(Axes.ONE_ACTION_FOR_THE_BATCH, next_actions=lambda picking_q: picking_q.argmax() % picking_q.shape[1])
