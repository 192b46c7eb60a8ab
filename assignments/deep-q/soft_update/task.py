from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn

from grader.authoring import Case, Task
from mistakes import Mistakes
from network_pairs import NESTED, NO_BIAS, OTHER_KINDS, OWN_AND_NESTED, TWO_LAYERS, WITH_BUFFERS, stacks, tables


def draw(
    rng: Generator, pair: Callable[..., Case] = stacks, taus: Sequence[float] = (0.1, 0.2, 0.3), **options: Any
) -> Case:
    return pair(rng, **options) | {"tau": float(rng.choice(taus))}


task = Task(
    strata={
        "tau is 0": partial(draw, taus=[0.0]),
        "tau is tiny": partial(draw, pair=tables, taus=[0.0004, 0.0007], gap=10),
        "tau is over a half": partial(draw, taus=[0.6, 0.7, 0.8]),
        "tau is 1": partial(draw, taus=[1.0]),
        "the target requires no gradient": partial(draw, frozen=["target"]),
        "the online network requires no gradient": partial(draw, frozen=["online"]),
        "there are two layers": partial(draw, stack=TWO_LAYERS),
        "layers are nested": partial(draw, stack=NESTED),
        "a layer has no bias": partial(draw, stack=NO_BIAS),
        "the layers are not Linear": partial(draw, stack=OTHER_KINDS),
        "a layer has both parameters and a layer inside": partial(draw, stack=OWN_AND_NESTED),
        "the same networks were passed before": partial(draw, stack=WITH_BUFFERS, reused=True),
        "a layer has buffers": partial(draw, stack=WITH_BUFFERS),
        "the parameters are large": partial(draw, pair=tables, size=1e5, gap=1e4),
        "the two networks are close": partial(draw, pair=tables, taus=[0.6, 0.7], size=1e-3, gap=1e-4),
    },
    draws=2,
    changes=["target"],
)
task.equivalents = {
    "zip: drop strict=True": "the two networks have the same layers",
    "strict=True -> strict=False": "the two networks have the same layers",
}


def right(online: Tensor, target: Tensor, tau: float) -> Tensor:
    return tau * online + (1 - tau) * target


def update(
    online: nn.Module,
    target: nn.Module,
    tau: float,
    blend: Callable[[Tensor, Tensor, float], Tensor] = right,
    reaches: Callable[[str, nn.Module, Tensor], bool] | None = None,
) -> None:
    for (name, leader), follower in zip(online.named_parameters(), target.parameters(), strict=True):
        layer = target.get_submodule(name.rpartition(".")[0])
        if reaches is None or reaches(name, layer, follower):
            follower.data = blend(leader.data, follower.data, tau)


# The new value of one of the target's parameters.
blends = Mistakes()


@blends.add
def swapped_tau(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You have tau and 1 - tau swapped. A small tau should leave the target network almost where it was."""
    return right(online, target, 1 - tau)


@blends.add_for_each(0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.125, 0.2, 0.25, 0.3, 0.5)
def tau_ignored(online: Tensor, target: Tensor, tau: float, constant: float) -> Tensor:
    """You blend by a constant of your own, not by the `tau` that you are given."""
    return right(online, target, constant)


@blends.add
def hard_copy(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You copy the online network outright, even when tau is small. That is a hard update."""
    return online.clone()


@blends.add_spelling(of=hard_copy)
def same_tensor(online: Tensor, target: Tensor, tau: float) -> Tensor:
    return online


@blends.add
def decay_missing(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You add tau times the online weights but keep all of the target's, so they grow without bound."""
    return target + tau * online


@blends.add
def online_unweighted(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You shrink the target's weights but add the online ones in full. Both need their weight."""
    return online + (1 - tau) * target


@blends.add
def old_target_dropped(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You set the target to tau times the online weights, and keep nothing of what it held."""
    return tau * online


@blends.add
def old_target_counted_twice(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You add the blend to the target's weights. It should replace them."""
    return target + right(online, target, tau)


@blends.add
def moves_away(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """Your target network moves away from the online one. The step is tau * (online - target)."""
    return right(online, target, -tau)


@blends.add
def blended_twice(online: Tensor, target: Tensor, tau: float) -> Tensor:
    """You blend every parameter twice on one call."""
    return right(online, right(online, target, tau), tau)


# Which parameters are blended.
reaches = Mistakes()


@reaches.add
def parameters_skipped(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    """Some parameters are blended and others are left behind. Biases, nested layers, frozen ones and layers of every
    kind count too."""
    return name.endswith("weight")


@reaches.add_spelling(of=parameters_skipped)
def all_but_biases(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return not name.endswith("bias")


@reaches.add_spelling(of=parameters_skipped)
def only_matrices(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return parameter.ndim > 1


@reaches.add_spelling(of=parameters_skipped)
def only_children(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return name.count(".") == 1


@reaches.add_spelling(of=parameters_skipped)
def only_the_first_parameter(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return name in ("table", "0.weight", "0.0.weight", "0.1.0.0.weight")


@reaches.add_spelling(of=parameters_skipped)
def only_the_first_layer(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return name.startswith("0.")


@reaches.add_spelling(of=parameters_skipped)
def only_trainable(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return parameter.requires_grad


@reaches.add_spelling(of=parameters_skipped)
def only_linear_layers(name: str, layer: nn.Module, parameter: Tensor) -> bool:
    return isinstance(layer, nn.Linear)


answers = Mistakes()


@answers.add
def no_effect(online: nn.Module, target: nn.Module, tau: float) -> None:
    """The target network does not move. Rebinding a name, or filling a temporary `state_dict()`, changes nothing:
    write into the parameters."""


@answers.add
def writes_into_online(online: nn.Module, target: nn.Module, tau: float) -> None:
    """You change the online network and leave the target as it was. It is the target network that should move."""
    update(target, online, tau)


@answers.add_spelling(of=writes_into_online)
def right_blend_into_online(online: nn.Module, target: nn.Module, tau: float) -> None:
    update(target, online, 1 - tau)


@answers.add_raising("leaf Variable")
def autograd_on(online: nn.Module, target: nn.Module, tau: float) -> None:
    """You change a parameter in place while autograd is recording. This is not a step of learning: switch it off."""
    for leader, follower in zip(online.parameters(), target.parameters(), strict=True):
        follower.copy_(right(leader, follower, tau))


@answers.add_raising("Long")
def integer_buffer_blended(online: nn.Module, target: nn.Module, tau: float) -> None:
    """You do arithmetic in place on an integer buffer, such as BatchNorm's count of batches. Only the parameters need
    to move."""
    with torch.no_grad():
        for leader, follower in zip(online.state_dict().values(), target.state_dict().values(), strict=True):
            follower.mul_(1 - tau).add_(tau * leader)


answers.add_to(task)
blends.add_to(task, lambda blend: partial(update, blend=blend))
reaches.add_to(task, lambda reach: partial(update, reaches=reach))
