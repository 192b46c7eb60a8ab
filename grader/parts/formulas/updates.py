"""The update of a target network. A task gives `blend`, which makes a tensor's new value from the two old ones."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

from grader.parts.mistakes import Form, TargetNetwork
from grader.parts.spelling import Formula, Spellings


class Pair(NamedTuple):
    """One parameter or buffer, in both networks."""

    name: str
    layer: nn.Module  # of the target network
    leader: Tensor
    follower: Tensor


def pairs_of(online: nn.Module, target: nn.Module, repeats: bool = False) -> list[Pair]:
    """With `repeats`, a layer that is used in two places counts twice."""

    def tensors(network: nn.Module) -> dict[str, Tensor]:
        parameters = network.named_parameters(remove_duplicate=not repeats)
        return dict([*parameters, *network.named_buffers(remove_duplicate=not repeats)])

    leaders = tensors(online)
    return [
        Pair(name, target.get_submodule(name.rpartition(".")[0]), leaders[name], follower)
        for name, follower in tensors(target).items()
    ]


def only(condition: Callable[[Pair], bool]) -> Callable[[list[Pair]], list[Pair]]:
    """A replacement for the part `pairs`."""
    return lambda pairs: [pair for pair in pairs if condition(pair)]


def _update(pairs: list[Pair], blend: Callable[[Tensor, Tensor], Tensor]) -> None:
    for pair in pairs:
        pair.follower.data = blend(pair.leader.data, pair.follower.data)


UPDATE: Formula = {"pairs": pairs_of, "result": _update}

OF_AN_UPDATE = [
    Spellings(Form.NO_EFFECT, result=None),
    Spellings(TargetNetwork.TARGET_UPDATE_REVERSED, online=lambda target: target, target=lambda online: online),
    Spellings(
        TargetNetwork.PARAMETERS_SKIPPED,
        pairs=[
            only(lambda pair: pair.name.endswith("weight")),
            only(lambda pair: not pair.name.endswith("bias")),
            only(lambda pair: pair.follower.ndim > 1),
            only(lambda pair: pair.name.count(".") == 1),
            only(lambda pair: pair.name.startswith("0.")),
            only(lambda pair: isinstance(pair.layer, nn.Linear)),
            only(lambda pair: pair.follower.requires_grad or not isinstance(pair.follower, nn.Parameter)),
            lambda pairs: pairs[:1],
        ],
    ),
]
