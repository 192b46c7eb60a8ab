"""The one-step target. A task gives the part `future`, the value of each next state, and what it needs for that."""

from typing import Any

from grader.parts import one_step
from grader.parts.mistakes import Axes, EpisodeEnd, Future, Gradient, Rewards
from grader.parts.one_step import at, negated
from grader.parts.spelling import Formula, Spellings

TARGET: Formula = {
    "mask": lambda terminated: negated(terminated),
    "targets": lambda rewards, gamma, future, mask: rewards + gamma * future * mask,
}
# For a rule that returns a tensor with a number for each row, and with no gradient.
CONSTANT_ROWS: Formula = {
    **TARGET,
    "rows": lambda targets: targets,
    "result": lambda rows: rows.detach(),
}
# The targets for a critic, a network with one output.
CRITIC: Formula = {
    "values": lambda critic, states: critic(states).squeeze(1),
    "future": lambda critic, next_states: critic(next_states).squeeze(1),
}


def _zeroed(tensor: Any, rows: Any) -> Any:
    zeroed = tensor.clone()
    zeroed[rows] = 0
    return zeroed


def _left_in_the_rewards(targets: Any, rewards: Any) -> Any:
    rewards.copy_(targets.detach())
    return targets


# For any rule that has TARGET, and a batch of tensors.
OF_A_BATCH = [
    *one_step.TARGET,
    *one_step.NEXT_STATE,
    Spellings(EpisodeEnd.BITWISE_NOT_ON_INTEGERS, mask=lambda terminated: ~terminated.long()),
    Spellings(EpisodeEnd.BITWISE_NOT_ON_INTEGERS, mask=lambda terminated: ~terminated.byte()),
    Spellings(EpisodeEnd.FLAGS_AS_INDICES, mask=lambda mask, terminated: _zeroed(mask | True, terminated.long())),
    Spellings(
        EpisodeEnd.ONE_FLAG_FOR_THE_BATCH, mask=[lambda mask: mask.all(), lambda mask: mask.any(), lambda mask: mask[0]]
    ),
    Spellings(
        EpisodeEnd.TERMINAL_STATE_ZEROED,
        next_states=lambda next_states, terminated: _zeroed(next_states, terminated),
        mask=1,
    ),
    Spellings(Rewards.REWARDS_OVERWRITTEN, targets=_left_in_the_rewards),
]
# For any rule that has CONSTANT_ROWS.
OF_CONSTANT_ROWS = OF_A_BATCH + [
    Spellings(Gradient.CARRIES_GRADIENT, result=lambda rows: rows),
    Spellings(Axes.BATCH_AXIS_SQUEEZED, result=lambda result: result.squeeze()),
    Spellings(Axes.AVERAGED_OVER_BATCH, result=lambda result: result.mean()),
    Spellings(Axes.BROADCAST, future=lambda future: future.unsqueeze(1)),
]
# For a rule that looks `next_actions` up in `next_q`.
OF_A_LOOK_UP = [
    Spellings(Axes.COLUMNS_FOR_ALL_ROWS, future=lambda next_q, next_actions: next_q[:, next_actions]),
    Spellings(Axes.FIRST_ROW_FOR_ALL, future=lambda next_q, next_actions: next_q[0, next_actions]),
    Spellings(Axes.ONE_ACTION_FOR_THE_BATCH, future=lambda next_q, next_actions: next_q[:, next_actions[0]]),
    Spellings(
        Axes.GATHER_ALONG_BATCH,
        future=[
            lambda next_q, next_actions: next_q.gather(0, next_actions.unsqueeze(1)).squeeze(1),
            lambda next_q, next_actions: next_q.gather(0, next_actions.unsqueeze(0)).squeeze(0),
        ],
    ),
]
# For a rule that is given the `online` network.
OF_Q_VALUES = [
    Spellings(Gradient.LEFT_IN_EVAL_MODE, online=lambda online: online.eval()),
    Spellings(
        Future.ERROR_FOR_TARGET, rows=lambda targets, online, states, actions: targets - at(online(states), actions)
    ),
]
