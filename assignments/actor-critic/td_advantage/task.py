from critics import critic_task
from grader.parts.formulas import targets
from grader.parts.mistakes import Advantage, Axes, EpisodeEnd

task = critic_task()
task.define(targets.CONSTANT_ROWS, rows=lambda targets, values: targets - values)

task.include(targets.OF_CONSTANT_ROWS)
task.wrong(Advantage.NO_BASELINE, values=0)
task.wrong(Advantage.BASELINE_ADDED, values=lambda values: -values)
task.wrong(Advantage.BASELINE_DISCOUNTED, values=lambda values, gamma: gamma * values)
task.wrong(EpisodeEnd.MASK_COVERS_TOO_MUCH, values=lambda values, mask: values * mask)
task.wrong(Axes.BROADCAST, values=lambda values: values.unsqueeze(1))
task.wrong(Advantage.VALUE_AS_ADVANTAGE, rows=lambda values: values)
task.wrong(Advantage.ERROR_REVERSED, rows=lambda rows: -rows)
task.wrong(
    Advantage.ADVANTAGE_SIGN_LOST, rows=[lambda rows: rows.abs(), lambda rows: rows**2, lambda rows: rows.relu()]
)
task.wrong(Advantage.ADVANTAGES_NORMALISED, rows=lambda rows: rows - rows.mean())
