from grader.parts import one_step
from grader.parts.mistakes import Axes, Future, TwoEstimates
from two_networks import target_task

task = target_task()
task.define(future=lambda next_q: next_q.amax(dim=1))

task.include(one_step.BEST_ACTION)
task.wrong(TwoEstimates.DOUBLE_DQN, future=lambda picking_q, next_q: one_step.at(next_q, picking_q.argmax(dim=1)))
task.wrong(Future.SOFT_MAXIMUM, future=lambda next_q: next_q.logsumexp(dim=1))
task.wrong(Axes.MAX_OVER_BATCH, future=lambda next_q: next_q.amax(dim=0))
task.wrong(Axes.MAX_OVER_EVERYTHING, future=lambda next_q: next_q.max())
