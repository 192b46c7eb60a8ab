from collections.abc import Callable
from functools import partial

from torch import nn

from grader.authoring import Task
from mistakes import Mistakes
from network_pairs import (
    NESTED,
    NO_BIAS,
    ONLY_BUFFERS,
    OTHER_KINDS,
    OWN_AND_NESTED,
    TWO_LAYERS,
    WITH_BUFFERS,
    stacks,
    tables,
)

draw = partial(stacks, buffers=True)
task = Task(
    strata={
        "there is one layer": draw,
        "there are two layers": partial(draw, stack=TWO_LAYERS),
        "layers are nested": partial(draw, stack=NESTED),
        "a layer has no bias": partial(draw, stack=NO_BIAS),
        "the layers are not Linear": partial(draw, stack=OTHER_KINDS),
        "a layer has both parameters and a layer inside": partial(draw, stack=OWN_AND_NESTED),
        "the same networks were passed before": partial(draw, stack=WITH_BUFFERS, reused=True),
        "only the buffers differ": partial(draw, stack=ONLY_BUFFERS),
        "a layer has buffers": partial(draw, stack=WITH_BUFFERS),
        "the target requires no gradient": partial(draw, frozen=["target"]),
        "the online network requires no gradient": partial(draw, frozen=["online"]),
        "the parameters are large": partial(tables, size=1e5, gap=1e4),
        "the two networks are close": partial(tables, size=1e-3, gap=1e-4),
        "the two networks are equal": partial(tables, gap=0),
    },
    draws=2,
    changes=["target"],
)


def copy(online: nn.Module, target: nn.Module, reaches: Callable[[str, nn.Module], bool]) -> None:
    reached = {name: values for name, values in online.state_dict().items() if reaches(name, target)}
    target.load_state_dict(reached, strict=False)


# Which tensors are copied, by their names in the target.
reaches = Mistakes()


@reaches.add
def buffers_skipped(name: str, target: nn.Module) -> bool:
    """You copy the parameters but not all the buffers, such as BatchNorm's running statistics and count of batches."""
    return name in dict(target.named_parameters())


@reaches.add_spelling(of=buffers_skipped)
def only_floats(name: str, target: nn.Module) -> bool:
    return bool(target.state_dict()[name].is_floating_point())


@reaches.add
def parameters_skipped(name: str, target: nn.Module) -> bool:
    """Some tensors are copied and others are left behind. Biases, nested layers, frozen ones and layers of every kind
    count too."""
    return name.endswith("weight")


@reaches.add_spelling(of=parameters_skipped)
def all_but_biases(name: str, target: nn.Module) -> bool:
    return not name.endswith("bias")


@reaches.add_spelling(of=parameters_skipped)
def only_children(name: str, target: nn.Module) -> bool:
    return name.count(".") == 1


@reaches.add_spelling(of=parameters_skipped)
def only_linear_layers(name: str, target: nn.Module) -> bool:
    return isinstance(target.get_submodule(name.rpartition(".")[0]), nn.Linear)


@reaches.add_spelling(of=parameters_skipped)
def all_but_frozen_parameters(name: str, target: nn.Module) -> bool:
    return name not in [each for each, parameter in target.named_parameters() if not parameter.requires_grad]


answers = Mistakes()


@answers.add
def no_effect(online: nn.Module, target: nn.Module) -> None:
    """The target network does not change. Rebinding the name `target`, or loading its own weights, does nothing to the
    caller's network."""


@answers.add
def storage_shared(online: nn.Module, target: nn.Module) -> None:
    """The two networks now share their tensors, so the target would move with every step of learning. Copy the
    values."""
    target.load_state_dict(online.state_dict(), assign=True)


@answers.add_spelling(of=storage_shared)
def parameters_assigned(online: nn.Module, target: nn.Module) -> None:
    for leader, follower in zip(online.parameters(), target.parameters(), strict=True):
        follower.data = leader.data


@answers.add_spelling(of=storage_shared)
def layers_shared(online: nn.Module, target: nn.Module) -> None:
    vars(target).update(vars(online))


@answers.add
def buffers_shared(online: nn.Module, target: nn.Module) -> None:
    """Where a layer has buffers, the two networks now share a tensor. Copy the values of the buffers too."""
    target.load_state_dict(online.state_dict())
    for leader, follower in zip(online.buffers(), target.buffers(), strict=True):
        follower.data = leader.data


@answers.add
def copies_into_online(online: nn.Module, target: nn.Module) -> None:
    """You change the online network and leave the target as it was, which throws away what was learned."""
    online.load_state_dict(target.state_dict())


@answers.add_raising("leaf Variable")
def autograd_on(online: nn.Module, target: nn.Module) -> None:
    """You change a parameter in place while autograd is recording. This is not a step of learning: switch it off."""
    for leader, follower in zip(online.parameters(), target.parameters(), strict=True):
        follower.copy_(leader)


answers.add_to(task)
reaches.add_to(task, lambda reach: partial(copy, reaches=reach))
