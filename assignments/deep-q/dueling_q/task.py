from collections.abc import Iterator

from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.judge.rules.naming import BROADCAST


def cases(rng: Generator) -> Iterator[Case]:
    for rows, actions in [(3, 4), (3, 3), (1, 5), (4, 2), (20, 6)]:
        value, advantage = halves(rng, rows)[:, None].copy(), halves(rng, rows, actions)
        value[0] = -abs(value[0])
        if rows > 8:
            value, advantage = (
                value * rng.uniform(0.5, 3, value.shape),
                advantage * rng.uniform(0.5, 3, advantage.shape),
            )
        yield {"value": tensor(value, grad=True), "advantage": tensor(advantage, grad=True)}
    # When the agent acts, nothing requires a gradient, and an update in place raises no error.
    yield {"value": tensor(halves(rng, 2)[:, None]), "advantage": tensor(halves(rng, 2, 3) + 0.25)}


task = Task(cases)


def mean(advantage: Tensor) -> Tensor:
    return advantage.mean(1, keepdim=True)


task.wrong(
    "mean_over_everything",
    "You subtract one mean of the whole tensor, so a state's values depend on the rest of its batch. "
    "Each row needs its own mean.",
    lambda value, advantage: value + advantage - advantage.mean(),
)
task.wrong(
    "max_over_everything",
    "You subtract the maximum of the whole tensor. Each row should lose its own mean.",
    lambda value, advantage: value + advantage - advantage.max(),
)
task.wrong(
    "mean_over_batch",
    "You average down the batch. Each row needs the mean of its own actions.",
    lambda value, advantage: value + advantage - advantage.mean(0),
)
task.wrong(
    "no_centring",
    "You add V and A without centring A, so the network can shift any amount from one to the other.",
    lambda value, advantage: value + advantage,
)
task.wrong(
    "mean_axis_dropped",
    "Your row means have shape [B], so they line up with the columns and not the rows. Keep their axis.",
    lambda value, advantage: value + advantage - advantage.mean(1),
)
task.wrong(
    "max_for_mean",
    "You subtract each row's maximum. That is the paper's other variant; this task asks for the mean.",
    lambda value, advantage: value + advantage - advantage.amax(1, keepdim=True),
)
task.wrong(
    "sum_for_mean",
    "You subtract each row's sum, not its mean.",
    lambda value, advantage: value + advantage - advantage.sum(1, keepdim=True),
)
task.wrong(
    "mean_divided_twice",
    "You divide the mean by the number of actions a second time.",
    lambda value, advantage: value + advantage - mean(advantage) / advantage.shape[1],
    lambda value, advantage: value + advantage - mean(advantage) / 4,
)
task.wrong(
    "action_count_fixed",
    "You divide by 4, but the number of actions comes from the shape of `advantage`.",
    lambda value, advantage: value + advantage - advantage.sum(1, keepdim=True) / 4,
)
task.wrong(
    "sign_flipped",
    "A sign is flipped. V and A are both added, and the mean of A is subtracted.",
    lambda value, advantage: value + advantage + mean(advantage),
    lambda value, advantage: value - advantage + mean(advantage),
    lambda value, advantage: value - advantage - mean(advantage),
)
task.wrong(
    "value_omitted", "The state's value is missing from your sum.", lambda value, advantage: advantage - mean(advantage)
)
task.wrong(
    "relu_on_streams",
    "You pass V or A through a ReLU, but both must be free to go negative.",
    lambda value, advantage: value.relu() + advantage.relu() - mean(advantage.relu()),
    lambda value, advantage: value.relu() + advantage.relu() - mean(advantage),
    lambda value, advantage: value.relu() + advantage - mean(advantage),
    lambda value, advantage: value + advantage.relu() - mean(advantage.relu()),
)
task.wrong(
    "relu_and_mean_divided_twice",
    "Two things: you pass V and A through a ReLU, and you divide the mean by the number of actions again.",
    lambda value, advantage: value.relu() + advantage.relu() - mean(advantage.relu()) / advantage.shape[1],
)
task.wrong(*BROADCAST, lambda value, advantage: value + advantage - mean(advantage).unsqueeze(1))
task.wrong(
    "mean_detached",
    "Your numbers are right, but no gradient flows through the mean. It is part of the network.",
    lambda value, advantage: value + advantage - mean(advantage).detach(),
)
task.wrong(
    "gradient_cut",
    "Your numbers are right, but the gradient to V or A is cut, so the network could not learn. "
    "Is there a `detach`, `no_grad` or trip through NumPy?",
    lambda value, advantage: (value + advantage - mean(advantage)).detach(),
    lambda value, advantage: value.detach() + advantage - mean(advantage),
    lambda value, advantage: value + (advantage - mean(advantage)).detach(),
)
task.wrong(
    "advantage_overwritten",
    "You centre `advantage` in place, which changes the caller's tensor. Build a new one.",
    lambda value, advantage: value + advantage.sub_(mean(advantage)),
    raises="leaf Variable",
)
