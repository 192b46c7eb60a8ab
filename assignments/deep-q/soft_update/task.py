from collections.abc import Callable, Sequence
from functools import partial

from numpy.random import Generator
from torch import Tensor, nn

from grader.authoring import Case, Task
from grader.parts.cases import networks
from grader.parts.formulas import updates
from grader.parts.mistakes import TargetNetwork

PAIRS = networks.strata(buffers=False)


def draw(rng: Generator, pair: Callable[[Generator], Case], taus: Sequence[float] = (0.1, 0.2, 0.3)) -> Case:
    return pair(rng) | {"tau": float(rng.choice(taus))}


task = Task(
    strata={words: partial(draw, pair=pair) for words, pair in PAIRS.items()}
    | {"tau is over a half": partial(draw, pair=PAIRS["the two networks are close"], taus=[0.6, 0.7, 0.8])}
    | {"tau is tiny": partial(draw, pair=PAIRS["the target's parameters are all 0"], taus=[2e-6, 5e-6])},
    draws=2,
    changes=["target"],
)
task.equivalents = {
    "zip: drop strict=True": "the two networks have the same layers",
    "strict=True -> strict=False": "the two networks have the same layers",
}


def blend(share: float, kept: float) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda leader, follower: share * leader + kept * follower


task.define(updates.UPDATE, share=lambda tau: tau, kept=lambda tau: 1 - tau, blend=blend)

task.include(updates.OF_AN_UPDATE)
task.wrong(TargetNetwork.SWAPPED_TAU, tau=lambda tau: 1 - tau)
task.wrong(TargetNetwork.TAU_IGNORED, tau=[0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.125, 0.2, 0.25, 0.3, 0.5])
task.wrong(TargetNetwork.HARD_COPY, tau=1)
task.wrong(TargetNetwork.HARD_COPY, blend=lambda: lambda leader, follower: leader)
task.wrong(TargetNetwork.MOVES_AWAY, tau=lambda tau: -tau)
task.wrong(TargetNetwork.DECAY_MISSING, kept=1)
task.wrong(TargetNetwork.ONLINE_UNWEIGHTED, share=1)
task.wrong(TargetNetwork.OLD_TARGET_DROPPED, kept=0)
task.wrong(TargetNetwork.OLD_TARGET_COUNTED_TWICE, kept=lambda kept: kept + 1)
task.wrong(TargetNetwork.BLENDED_TWICE, pairs=lambda pairs: 2 * pairs)
task.wrong(TargetNetwork.SHARED_LAYER_BLENDED_TWICE, pairs=partial(updates.pairs_of, repeats=True))
task.wrong(
    TargetNetwork.TARGET_UPDATE_REVERSED,
    online=lambda target: target,
    target=lambda online: online,
    tau=lambda tau: 1 - tau,
)


def shares_at_one(tau: float) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda leader, follower: leader if tau == 1 else blend(tau, 1 - tau)(leader, follower)


def blends_every_buffer(online: nn.Module, target: nn.Module, tau: float) -> None:
    for leader, follower in zip(online.state_dict().values(), target.state_dict().values(), strict=True):
        follower.mul_(1 - tau).add_(tau * leader)


task.wrong(TargetNetwork.STORAGE_SHARED, blend=shares_at_one)
task.wrong(TargetNetwork.INTEGER_BUFFER_BLENDED, blends_every_buffer, raises="Long")
