import math
from collections.abc import Callable, Iterable
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor, nn

from grader.authoring import Case, Task
from mistakes import Mistakes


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
    return {"network": f"Sequential(Conv2d(10, {about(rng, 60)}, kernel_size=(2, 4), stride=2), ReLU())"}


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
        "a layer requires no gradient": frozen_layer,
    },
    draws=1,
    changes=["network"],
)

Layer = nn.Linear | nn.Conv2d


def right_fans(outputs: int, inputs: int, kernel: list[int]) -> tuple[int, int]:
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def right_bound(fan_in: int, fan_out: int) -> float:
    return math.sqrt(6 / (fan_in + fan_out))


def uniform(weight: Tensor, bound: float) -> None:
    weight.uniform_(-bound, bound)


def right_fill(weight: Tensor, fan_in: int, fan_out: int) -> None:
    uniform(weight, right_bound(fan_in, fan_out))


def initialise(
    network: nn.Module,
    fill: Callable[[Tensor, int, int], None] = right_fill,
    fans: Callable[[int, int, list[int]], tuple[int, int]] = right_fans,
    walk: Callable[[nn.Module], Iterable[nn.Module]] = nn.Module.modules,
    bias: float | None = 0,
) -> None:
    for layer in walk(network):
        if isinstance(layer, Layer):
            outputs, inputs, *kernel = layer.weight.shape
            fill(layer.weight.data, *fans(outputs, inputs, kernel))
            if bias is not None and layer.bias is not None:
                layer.bias.data.fill_(bias)


# How one layer's weights are drawn.
fills = Mistakes()


@fills.add
def square_root_omitted(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your weights are too small: their scale falls with the sum of the fans, not with its root. The square root
    should cover the whole fraction."""
    uniform(weight, 6 / (fan_in + fan_out))


@fills.add_spelling(of=square_root_omitted)
def root_of_the_six_alone(weight: Tensor, fan_in: int, fan_out: int) -> None:
    uniform(weight, math.sqrt(6) / (fan_in + fan_out))


@fills.add_spelling(of=square_root_omitted)
def variance_as_deviation(weight: Tensor, fan_in: int, fan_out: int) -> None:
    weight.normal_(0, 2 / (fan_in + fan_out))


@fills.add
def brackets_lost(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your weights are huge, and grow with fan_out. Is it added after the division? The sum needs brackets."""
    uniform(weight, math.sqrt(6 / fan_in + fan_out))


@fills.add_spelling(of=brackets_lost)
def brackets_lost_in_a_normal_draw(weight: Tensor, fan_in: int, fan_out: int) -> None:
    weight.normal_(0, math.sqrt(2 / fan_in + fan_out))


@fills.add
def fans_multiplied(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your bound follows the product of the fans. It should follow their sum."""
    uniform(weight, math.sqrt(6 / (fan_in * fan_out)))


@fills.add
def deviation_as_bound(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your bound is the standard deviation of the normal form. A uniform draw needs a bound sqrt(3) times that."""
    uniform(weight, math.sqrt(2 / (fan_in + fan_out)))


@fills.add
def normal_for_uniform(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your weights have the right variance, but follow a normal distribution. This task asks for a uniform one."""
    weight.normal_(0, math.sqrt(2 / (fan_in + fan_out)))


@fills.add
def bound_as_deviation(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """You draw from a normal distribution with the bound as its standard deviation. Draw uniformly within it."""
    weight.normal_(0, right_bound(fan_in, fan_out))


@fills.add_for_each(1, 1.5, 3, 4, 9, 12, 24)
def wrong_constant(weight: Tensor, fan_in: int, fan_out: int, constant: float) -> None:
    """Your scale follows the fans, but is off by a constant factor. The draw is uniform, from minus to plus
    sqrt(6 / (fan_in + fan_out)), with no gain."""
    uniform(weight, math.sqrt(constant / (fan_in + fan_out)))


@fills.add_spelling(of=wrong_constant)
def wrong_constant_in_a_normal_draw(weight: Tensor, fan_in: int, fan_out: int) -> None:
    weight.normal_(0, math.sqrt(3 / (fan_in + fan_out)))


@fills.add_for_each(1, 3, 6)
def fan_in_only(weight: Tensor, fan_in: int, fan_out: int, constant: float) -> None:
    """Your scale depends on fan_in alone, as in LeCun's or He's scheme. Glorot's uses both fans."""
    uniform(weight, math.sqrt(constant / fan_in))


@fills.add_spelling(of=fan_in_only, for_each=[1, 2])
def normal_by_fan_in(weight: Tensor, fan_in: int, fan_out: int, constant: float) -> None:
    weight.normal_(0, math.sqrt(constant / fan_in))


@fills.add_for_each(1, 3, 6)
def fan_out_only(weight: Tensor, fan_in: int, fan_out: int, constant: float) -> None:
    """Your scale depends on fan_out alone. A weight's shape is [outputs, inputs, ...], and Glorot's uses both."""
    uniform(weight, math.sqrt(constant / fan_out))


@fills.add_spelling(of=fan_out_only, for_each=[1, 2])
def normal_by_fan_out(weight: Tensor, fan_in: int, fan_out: int, constant: float) -> None:
    weight.normal_(0, math.sqrt(constant / fan_out))


@fills.add
def one_sided(weight: Tensor, fan_in: int, fan_out: int) -> None:
    """Your weights are not negative, but the range runs from minus the bound to plus the bound."""
    weight.uniform_(0, right_bound(fan_in, fan_out))


# How a convolution's fans are counted. A Linear layer's `kernel` is empty.
fan_counts = Mistakes()


@fan_counts.add
def kernel_area_omitted(outputs: int, inputs: int, kernel: list[int]) -> tuple[int, int]:
    """Your Linear layers are right, but a convolution's fans must each count the kernel's height times its width."""
    return inputs, outputs


@fan_counts.add_spelling(of=kernel_area_omitted)
def area_in_fan_in_alone(outputs: int, inputs: int, kernel: list[int]) -> tuple[int, int]:
    return inputs * math.prod(kernel), outputs


@fan_counts.add_spelling(of=kernel_area_omitted)
def height_alone(outputs: int, inputs: int, kernel: list[int]) -> tuple[int, int]:
    return right_fans(outputs, inputs, kernel[:1])


@fan_counts.add_spelling(of=kernel_area_omitted)
def height_squared(outputs: int, inputs: int, kernel: list[int]) -> tuple[int, int]:
    return right_fans(outputs, inputs, kernel[:1] * 2)


# Which layers are reached.
walks = Mistakes()


@walks.add
def convolutions_skipped(network: nn.Module) -> Iterable[nn.Module]:
    """You leave the Conv2d layers' weights as they were."""
    return [layer for layer in network.modules() if isinstance(layer, nn.Linear)]


@walks.add
def nested_layers_skipped(network: nn.Module) -> Iterable[nn.Module]:
    """You miss layers that are nested inside others. They may lie at any depth, and the network may itself be one."""
    return network.children()


@walks.add_spelling(of=nested_layers_skipped)
def itself_and_its_children(network: nn.Module) -> Iterable[nn.Module]:
    return [network, *network.children()]


@walks.add
def bare_layer_skipped(network: nn.Module) -> Iterable[nn.Module]:
    """When the network is itself one layer, you leave its weights as they were."""
    return list(network.modules())[1:]


@walks.add
def frozen_layers_skipped(network: nn.Module) -> Iterable[nn.Module]:
    """You skip a layer that requires no gradient. Every Linear and Conv2d layer counts."""
    return [layer for layer in network.modules() if isinstance(layer, Layer) and layer.weight.requires_grad]


answers = Mistakes()


@answers.add
def no_effect(network: nn.Module) -> None:
    """The weights do not change. Building a new tensor leaves the layer as it was: write into its weight."""
    initialise(network, fill=lambda weight, fan_in, fan_out: None)


@answers.add_spelling(of=no_effect)
def nothing_done(network: nn.Module) -> None:
    pass


@answers.add
def biases_left(network: nn.Module) -> None:
    """Some biases are left as they were. Set them to 0."""
    initialise(network, bias=None)


@answers.add_for_each(0.01, 0.1, 1)
def biases_not_zero(network: nn.Module, constant: float) -> None:
    """You set the biases to a constant other than 0."""
    initialise(network, bias=constant)


@answers.add
def reseeded(network: nn.Module) -> None:
    """A second call leaves the same weights as the first. Do you seed a generator inside the function?"""
    torch.default_generator.manual_seed(0)
    initialise(network)


@fills.add_spelling(of=reseeded)
def seeded_for_each_layer(weight: Tensor, fan_in: int, fan_out: int) -> None:
    torch.default_generator.manual_seed(0)
    right_fill(weight, fan_in, fan_out)


@answers.add_raising("leaf Variable")
def autograd_on(network: nn.Module) -> None:
    """You change a parameter in place while autograd is recording. This is not a step of learning: switch it off."""
    for layer in network.modules():
        if isinstance(layer, Layer) and layer.weight.requires_grad:
            layer.weight.uniform_()
    initialise(network)


@answers.add_raising("NoneType")
def bias_assumed(network: nn.Module) -> None:
    """Your code fails on a layer that has no bias. Its `bias` is then None."""
    initialise(network)
    for layer in network.modules():
        if isinstance(layer, Layer):
            layer.bias.data.zero_()  # type: ignore[union-attr]


@answers.add
def parameter_replaced(network: nn.Module) -> None:
    """You give the layers new Parameter objects, so an optimiser that holds the old ones would train nothing."""
    initialise(network)
    for layer in network.modules():
        if isinstance(layer, Layer):
            layer.weight = nn.Parameter(layer.weight.detach())


@answers.add_spelling(of=parameter_replaced)
def only_biases_replaced(network: nn.Module) -> None:
    initialise(network)
    for layer in network.modules():
        if isinstance(layer, Layer) and layer.bias is not None:
            layer.bias = nn.Parameter(layer.bias.detach())


@answers.add
def other_layers_changed(network: nn.Module) -> None:
    """You also change layers that are neither Linear nor Conv2d."""
    initialise(network)
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter.data.zero_()


@answers.add_spelling(of=other_layers_changed)
def every_bias_zeroed(network: nn.Module) -> None:
    initialise(network)
    for name, parameter in network.named_parameters():
        if name.endswith("bias"):
            parameter.data.zero_()


answers.add_to(task)
fills.add_to(task, lambda fill: partial(initialise, fill=fill))
fan_counts.add_to(task, lambda fans: partial(initialise, fans=fans))
walks.add_to(task, lambda walk: partial(initialise, walk=walk))
