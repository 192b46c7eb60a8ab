"""Gives the layers that a constructor builds the same starting weights, in the reference and in every answer."""

import contextlib
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def seeded_layers(constructor: object) -> Iterator[None]:
    """A layer's weights depend on its shapes and on how many such layers came before it, and on no other layer.

    Afterwards torch draws as it would have, so a method that draws at random is still seen to.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    built: Counter[str] = Counter()

    def seed(layer: Any, name: str, parameter: Any) -> None:
        parameters = [*layer.parameters(recurse=False), parameter]
        shapes = str([list(each.shape) for each in parameters if not torch.nn.parameter.is_lazy(each)])
        built[shapes] += 1
        torch.default_generator.manual_seed(zlib.crc32(f"{shapes} {built[shapes]}".encode()))

    with torch.random.fork_rng(devices=[]), torch.nn.modules.module.register_module_parameter_registration_hook(seed):
        if isinstance(constructor, type) and issubclass(constructor, torch.nn.Module):
            torch.default_generator.manual_seed(0)  # for `nn.Parameter(torch.randn(n))`, which draws first
        yield
