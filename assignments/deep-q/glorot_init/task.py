from collections.abc import Callable, Iterable
from functools import partial
from math import prod, sqrt

import torch
from numpy.random import Generator
from torch import nn

from grader.authoring import Case, Task
from grader.parts.mistakes import Form, Initialisation


def about(rng: Generator, size: int) -> int:
    """An even number from `size` to a quarter more."""
    return 2 * int(rng.integers(size // 2, size * 5 // 8 + 1))


# Most layers are far from square, so that the two fans can be told apart, and have thousands of weights.
def one_linear_layer(rng: Generator) -> Case:
    return {"network": f"Linear({about(rng, 40)}, {about(rng, 200)})", "calls": 2}


def tiny_layer(rng: Generator) -> Case:
    """Its bound is over 1. It takes many calls to draw enough weights."""
    inputs, outputs = rng.permutation([1, 2])
    return {"network": f"Linear({inputs}, {outputs})", "calls": 200}


def one_convolution(rng: Generator) -> Case:
    return {"network": f"Conv2d({about(rng, 40)}, 12, kernel_size=3)"}


def oblong_kernel(rng: Generator) -> Case:
    return {"network": f"Sequential(Conv2d(10, {about(rng, 60)}, kernel_size=(2, 4), stride=2, dilation=3), ReLU())"}


def no_biases(rng: Generator) -> Case:
    return {"network": f"Sequential(Conv2d(8, {about(rng, 100)}, 1, bias=False), Linear({about(rng, 100)}, 20, False))"}


def nested_layers(rng: Generator) -> Case:
    inner = f"ModuleList([Sequential(Sequential(Linear({about(rng, 120)}, 20))), Conv2d(6, {about(rng, 40)}, 2)])"
    return {"network": f"ModuleDict({{'body': {inner}, 'head': Linear({about(rng, 1000)}, 1)}})"}


def layers_alike(rng: Generator) -> Case:
    """Small enough that a fan which is off by one matters, and so many that it shows."""
    inputs, outputs = rng.permutation([20, int(rng.integers(24, 27))])
    return {"network": f"Sequential(*[Linear({inputs}, {outputs}) for _ in range(33)])"}


def other_layers(rng: Generator) -> Case:
    others = "Embedding(2, 2), Conv1d(1, 2, 2), ConvTranspose2d(1, 2, 1), BatchNorm1d(2), LayerNorm(2)"
    return {"network": f"Sequential({others}, Linear({about(rng, 80)}, 16))"}


def deep_and_wide(rng: Generator) -> Case:
    return {"network": "Sequential(" * 12 + f"Linear(1, {about(rng, 64_000)})" + ")" * 12 + ".eval()"}


def frozen_layer(rng: Generator) -> Case:
    return {"network": f"Sequential(Linear(16, {about(rng, 80)}).requires_grad_(False))"}


task = Task(
    strata={
        "the network is one Linear layer": one_linear_layer,
        "a layer has only two weights": tiny_layer,
        "the network is one Conv2d layer": one_convolution,
        "a kernel is not square": oblong_kernel,
        "the layers have no bias": no_biases,
        "layers are nested in containers": nested_layers,
        "many layers have the same size": layers_alike,
        "there are other kinds of layer": other_layers,
        "a very wide layer is nested very deep": deep_and_wide,
        "a layer requires no gradient": frozen_layer,
    },
    draws=1,
    changes=["network"],
)

Layer = nn.Linear | nn.Conv2d
Scale = Callable[[int, int], float]  # from fan_in and fan_out


def glorot(constant: float) -> Scale:
    return lambda fan_in, fan_out: sqrt(constant / (fan_in + fan_out))


RIGHT = glorot(6)


def one_fan(which: int, constant: float) -> Scale:
    return lambda *fans: sqrt(constant / fans[which])


def both_areas(kernel: list[int]) -> tuple[int, int]:
    return prod(kernel), prod(kernel)


def initialise(
    network: nn.Module,
    scale: Scale = RIGHT,
    fill: Callable[[torch.Tensor, float], object] = lambda weight, bound: weight.uniform_(-bound, bound),
    areas: Callable[[list[int]], tuple[int, int]] = both_areas,
    walk: Callable[[nn.Module], Iterable[nn.Module]] = nn.Module.modules,
    bias: float | None = 0,
) -> None:
    """Right, as it stands. `areas` gives what the inputs and the outputs of a layer are each multiplied by."""
    for layer in walk(network):
        if isinstance(layer, Layer):
            outputs, inputs, *kernel = layer.weight.shape
            fill(layer.weight.data, scale(inputs * areas(kernel)[0], outputs * areas(kernel)[1]))
            if bias is not None and layer.bias is not None:
                layer.bias.data.fill_(bias)


def uniform(bound: Scale) -> Callable[[nn.Module], None]:
    return partial(initialise, scale=bound)


def normal(deviation: Scale) -> Callable[[nn.Module], None]:
    return partial(initialise, scale=deviation, fill=lambda weight, scale: weight.normal_(0, scale))


def walking(condition: Callable[[Layer], bool]) -> Callable[[nn.Module], None]:
    return partial(initialise, walk=lambda network: filter(condition, layers_of(network)))


def layers_of(network: nn.Module) -> list[Layer]:
    return [layer for layer in network.modules() if isinstance(layer, Layer)]


task.wrong(
    Initialisation.SQUARE_ROOT_OMITTED,
    uniform(lambda fan_in, fan_out: 6 / (fan_in + fan_out)),
    uniform(lambda fan_in, fan_out: sqrt(6) / (fan_in + fan_out)),
    normal(lambda fan_in, fan_out: 2 / (fan_in + fan_out)),
)
task.wrong(Initialisation.BRACKETS_LOST, uniform(lambda fan_in, fan_out: sqrt(6 / fan_in + fan_out)))
task.wrong(Initialisation.BRACKETS_LOST, normal(lambda fan_in, fan_out: sqrt(2 / fan_in + fan_out)))
task.wrong(Initialisation.FANS_MULTIPLIED, uniform(lambda fan_in, fan_out: sqrt(6 / (fan_in * fan_out))))
task.wrong(Initialisation.DEVIATION_AS_BOUND, uniform(glorot(2)))
task.wrong(Initialisation.NORMAL_FOR_UNIFORM, normal(glorot(2)))
task.wrong(Initialisation.BOUND_AS_DEVIATION, normal(glorot(6)))
task.wrong(Initialisation.WRONG_CONSTANT, *map(uniform, map(glorot, [1, 1.5, 3, 4, 9, 12, 24])), normal(glorot(3)))
for which, mistake in enumerate([Initialisation.FAN_IN_ONLY, Initialisation.FAN_OUT_ONLY]):
    task.wrong(mistake, *(uniform(one_fan(which, constant)) for constant in (1, 3, 6)))
    task.wrong(mistake, *(normal(one_fan(which, constant)) for constant in (1, 2)))
task.wrong(Initialisation.ONE_SIDED, partial(initialise, fill=lambda weight, bound: weight.uniform_(0, bound)))
task.wrong(
    Initialisation.KERNEL_AREA_OMITTED,
    partial(initialise, areas=lambda kernel: (1, 1)),
    partial(initialise, areas=lambda kernel: (prod(kernel), 1)),
    partial(initialise, areas=lambda kernel: both_areas(kernel[:1])),
    partial(initialise, areas=lambda kernel: both_areas(kernel[:1] * 2)),
)

task.wrong(Initialisation.CONVOLUTIONS_SKIPPED, walking(lambda layer: isinstance(layer, nn.Linear)))
task.wrong(Initialisation.FROZEN_LAYERS_SKIPPED, walking(lambda layer: layer.weight.requires_grad))
task.wrong(Initialisation.NESTED_LAYERS_SKIPPED, partial(initialise, walk=nn.Module.children))
task.wrong(Initialisation.NESTED_LAYERS_SKIPPED, partial(initialise, walk=lambda top: [top, *top.children()]))
task.wrong(Initialisation.BARE_LAYER_SKIPPED, partial(initialise, walk=lambda top: list(top.modules())[1:]))
task.wrong(Form.NO_EFFECT, partial(initialise, fill=lambda weight, bound: None), lambda network: None)
task.wrong(Initialisation.BIASES_LEFT, partial(initialise, bias=None))
task.wrong(Initialisation.BIASES_NOT_ZERO, *(partial(initialise, bias=bias) for bias in (0.01, 0.1, 1)))


@task.mistake(Form.RESEEDED)
def seeded_once(network: nn.Module) -> None:
    torch.default_generator.manual_seed(0)
    initialise(network)


@task.mistake(Form.RESEEDED)
def seeded_for_each_layer(network: nn.Module) -> None:
    for layer in layers_of(network):
        seeded_once(layer)


def zero_every_bias(network: nn.Module) -> None:
    initialise(network)
    for layer in layers_of(network):
        layer.bias.data.zero_()  # type: ignore[union-attr]


def replace(name: str, network: nn.Module) -> None:
    initialise(network)
    for layer in layers_of(network):
        if (parameter := getattr(layer, name)) is not None:
            setattr(layer, name, nn.Parameter(parameter.detach()))


def also_zero(condition: Callable[[str, torch.Tensor], bool], network: nn.Module) -> None:
    initialise(network)
    for name, parameter in network.named_parameters():
        if condition(name, parameter):
            parameter.data.zero_()


task.wrong(Initialisation.BIAS_ASSUMED, zero_every_bias, raises="NoneType")
task.wrong(Initialisation.PARAMETER_REPLACED, partial(replace, "weight"), partial(replace, "bias"))
task.wrong(Initialisation.OTHER_LAYERS_CHANGED, partial(also_zero, lambda name, parameter: parameter.ndim == 1))
task.wrong(Initialisation.OTHER_LAYERS_CHANGED, partial(also_zero, lambda name, parameter: name.endswith("bias")))
