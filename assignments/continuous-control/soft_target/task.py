from grader.authoring import Case, halves, tensor
from grader.parts.cases.transitions import Transitions
from grader.parts.mistakes import Squashing, Temperature
from twin_critics import target_case, target_task


def case(drawn: Transitions) -> Case:
    return dict(target_case(drawn)) | {
        "next_log_probs": tensor(halves(drawn.rng, len(drawn.rewards), largest=4), grad=True),
        "alpha": float(drawn.rng.choice([0.1, 0.3, 0.4])),
    }


task = target_task(case, future=lambda lower, bonus: lower + bonus)
task.define(bonus=lambda alpha, next_log_probs: -alpha * next_log_probs)

task.wrong(Squashing.ENTROPY_MISSING_FROM_THE_TARGET, alpha=0)
task.wrong(Squashing.ENTROPY_SUBTRACTED_IN_THE_TARGET, bonus=lambda bonus: -bonus)
task.wrong(Temperature.TEMPERATURE_IGNORED, alpha=[1, 0.2])
task.wrong(
    Squashing.ENTROPY_NOT_DISCOUNTED,
    targets=lambda rewards, gamma, lower, bonus, mask: rewards + (gamma * lower + bonus) * mask,
)
task.wrong(
    Squashing.ENTROPY_AFTER_TERMINATION,
    targets=lambda rewards, gamma, lower, bonus, mask: rewards + gamma * (lower * mask + bonus),
)
