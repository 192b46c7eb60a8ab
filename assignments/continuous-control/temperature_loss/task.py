from collections.abc import Sequence
from functools import partial

from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Loss, Temperature


def draw(rng: Generator, rows: int = 3, targets: Sequence[float] = (-1.2, -2.2, -3.2)) -> Case:
    return {
        "log_alpha": tensor(rng.choice([-2.5, -1.5, -0.5, 0.5]), grad=True),
        "log_probs": tensor(halves(rng, rows, largest=4), grad=True),
        "target_entropy": float(rng.choice(targets)),
    }


task = Task(
    strata={
        "there are a few rows": draw,
        "there is one row": partial(draw, rows=1),
        "the policy is narrower than the target": partial(draw, targets=[4.5, 6]),
        "the policy is wider than the target": partial(draw, targets=[-4.5, -6]),
    },
    draws=4,
)
task.define(
    entropy=lambda log_probs: -log_probs.detach().mean(),
    result=lambda log_alpha, entropy, target_entropy: log_alpha * (entropy - target_entropy),
)

task.wrong(Temperature.TEMPERATURE_SIGN_FLIPPED, result=lambda result: -result)
task.wrong(Temperature.TARGET_ENTROPY_NEGATED, target_entropy=lambda target_entropy: -target_entropy)
task.wrong(Temperature.TARGET_ENTROPY_IGNORED, target_entropy=0)
task.wrong(Temperature.ALPHA_FOR_ITS_LOGARITHM, log_alpha=lambda log_alpha: log_alpha.exp())
task.wrong(Temperature.TEMPERATURE_LOSS_TRAINS_ACTOR, entropy=lambda log_probs: -log_probs.mean())
task.wrong(Loss.SUM_FOR_MEAN, result=lambda result, log_probs: result * len(log_probs))
task.include(losses.GRADIENT_CUT)


@task.right
def row_by_row(log_alpha: Tensor, log_probs: Tensor, target_entropy: float) -> Tensor:
    return -(log_alpha * (log_probs + target_entropy).detach()).mean()
