from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.optim import SGD

from batch import Batch
from grader.authoring import Case, Task, tensor
from grader.parts.cases import transitions
from grader.parts.cases.transitions import ACTIONS, ROWS, STATES, BatchPlan, Transitions
from grader.parts.formulas import losses
from grader.parts.mistakes import Gradient, Loss, Optimiser
from grader.parts.one_step import at


def case(drawn: Transitions, error: float = 0.25, share: float = 1, carry_gradient: bool = False) -> Case:
    """Each target is this `share` of its prediction, and off by `error` times a number from -12 to 12."""
    return {
        "batch": drawn.batch,
        "online": drawn.online(shown="s"),
        "targets": tensor(share * at(drawn.q, drawn.actions) + error * drawn.rewards),
        "the targets carry a gradient": carry_gradient,
        "SGD's rate": drawn.rng.choice([0.1, 0.2]),
        "SGD's momentum": 0.75,
    }


VARIANTS: dict[str, Callable[[Transitions], Case]] = {
    "the targets carry a gradient": partial(case, carry_gradient=True),
    "the errors are tiny": partial(case, error=1e-3),
    "the errors are all but 0": partial(case, error=1e-4),
    "every error is 0": partial(case, error=0),
    "every error of the second call is 0": partial(case, error=0, share=0.5),
}
strata = transitions.strata(case, ROWS | STATES | ACTIONS)
for words, variant in VARIANTS.items():
    strata |= transitions.strata(variant, {words: BatchPlan()})
task = Task(strata, draws=2, changes=["online"])
task.equivalents = {
    "mse_loss: swap predictions and targets.detach()": "the squared error is symmetric",
    "optimizer -> online": "online.zero_grad() clears the same gradients",
}


def update(calls: Sequence[Any], descended: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """Each call is "backward", a method of the optimiser, or a function of the parameters."""
    for each in calls:
        if callable(each):
            each(online.parameters())
        else:
            getattr(descended if each == "backward" else optimizer, each)()


def loss_now(update: None, online: nn.Module, batch: Batch, targets: Tensor) -> float:
    return float((at(online(batch.states), batch.actions) - targets).square().mean().item())


task.define(
    losses.SQUARED_ERROR,
    q=lambda online, states: online(states),
    predictions=lambda q, actions: at(q, actions),
    descended=lambda loss: loss,
    calls=lambda: ("zero_grad", "backward", "step"),
    update=update,
    result=lambda loss, update: loss.item(),
)

task.include(losses.OF_SQUARED_ERROR)
task.wrong(Loss.ACTION_NOT_THE_ONE_TAKEN, predictions=[lambda q: q.T, lambda q: q.amax(dim=1)])
task.wrong(Loss.AVERAGED_OVER_ACTIONS, loss=lambda loss, q: loss / q.shape[1])
task.wrong(Loss.TERMINAL_ROWS_DROPPED, terms=lambda terms, terminated: terms * ~terminated)
task.wrong(Gradient.GRADIENT_THROUGH_TARGET, errors=lambda predictions, targets: predictions - targets)
task.wrong(Loss.LOSS_NOT_A_FLOAT, result=lambda result: np.float32(result))
task.wrong(Loss.LOSS_AFTER_STEP, result=loss_now)

task.wrong(Optimiser.NEVER_UPDATES, calls=("backward", "zero_grad", "step"))
task.wrong(Optimiser.STEP_BEFORE_BACKWARD, calls=("step", "zero_grad", "backward"))
task.wrong(Optimiser.GRADIENTS_NOT_CLEARED, calls=("backward", "step"))
task.wrong(Optimiser.TWO_STEPS, calls=("zero_grad", "backward", "step", "step"))
task.wrong(Optimiser.GRADIENT_ASCENT, descended=lambda loss: -loss, loss=lambda loss: loss)
task.wrong(
    Optimiser.OPTIMISER_REBUILT, optimizer=lambda online, optimizer: SGD(online.parameters(), optimizer.defaults["lr"])
)
CLIPS = [partial(nn.utils.clip_grad_norm_, max_norm=limit) for limit in (0.5, 1, 5, 10, 100)]
for clip in [*CLIPS, *(partial(nn.utils.clip_grad_value_, clip_value=limit) for limit in (1, 100))]:
    task.wrong(Optimiser.GRADIENT_CLIPPED, calls=("zero_grad", "backward", clip, "step"))
