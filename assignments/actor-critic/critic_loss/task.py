from torch import Tensor

from critics import critic_task
from grader.parts.formulas import losses, targets
from grader.parts.mistakes import Axes, Gradient, Loss

task = critic_task()
task.equivalents = {"mse_loss: swap critic(batch.states).squeeze(1) and targets": "the squared error is symmetric"}
task.define(losses.SQUARED_ERROR, predictions=lambda values: values, result=lambda loss: loss)


def after_going_backward(loss: Tensor) -> Tensor:
    loss.backward(retain_graph=True)
    return loss


task.include(targets.OF_A_BATCH + losses.OF_SQUARED_ERROR + losses.GRADIENT_CUT)
task.wrong(Gradient.GRADIENT_THROUGH_TARGET, errors=lambda values, targets: values - targets)
task.wrong(Gradient.WRONG_SIDE_DETACHED, errors=lambda values, targets: values.detach() - targets)
task.wrong(Gradient.BACKWARD_CALLED, result=after_going_backward)
task.wrong(Axes.BROADCAST, values=lambda values: values.unsqueeze(1), future=lambda future: future.unsqueeze(1))
task.wrong(Loss.NOT_AVERAGED, result=lambda terms: terms)
