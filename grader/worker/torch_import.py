"""Imports torch without the parts that only its tracers and its meta device use, which take two fifths of the time.

They are imported, in their usual order, as soon as anything asks for one of them.
"""

import importlib
import importlib.metadata
import sys
from collections.abc import Iterable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_TRIED_VERSION = "2.13."  # any other is imported whole, since its parts may need each other in other ways
_PUT_OFF = ("export", "_meta_registrations")
_WITH_THEM = (*_PUT_OFF, "_custom_ops", "_decomp", "_export", "_prims", "_refs")
_NEEDING_THEM = {f"torch.{name}" for name in (*_WITH_THEM, "_dynamo", "_inductor")}
_SIGNS_OF_THE_META_DEVICE = ('"meta"', "'meta'", "skip_init")


class _OnDemand(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _NEEDING_THEM else None

    def exec_module(self, module: ModuleType) -> None:
        """Python takes whatever then stands under the module's name."""
        del sys.modules[module.__name__]
        _import_the_rest()
        importlib.import_module(module.__name__)


_on_demand = _OnDemand()


def import_torch() -> ModuleType:
    if "torch" in sys.modules or not _is_the_tried_version():
        return importlib.import_module("torch")
    sys.modules.update({f"torch.{name}": ModuleType(f"torch.{name}") for name in _PUT_OFF})
    try:
        torch = importlib.import_module("torch")
    finally:
        for name in _PUT_OFF:
            del sys.modules[f"torch.{name}"]
    for name in _PUT_OFF:
        del vars(torch)[name]
    vars(torch)["_lazy_modules"].update(_WITH_THEM)  # torch imports these when they are read as its attributes
    # The one thing that those parts do for ordinary code. Without it there is no `torch.Generator()`.
    vars(torch._C)["_set_generator_metaclass"](importlib.import_module("torch._opaque_base").OpaqueBaseMeta)
    sys.meta_path.insert(0, _on_demand)
    return torch


def complete_for(sources: Iterable[str]) -> None:
    """Code can use the meta device without importing anything, so its text has to show that it does."""
    if _on_demand in sys.meta_path and any(sign in text for text in sources for sign in _SIGNS_OF_THE_META_DEVICE):
        _import_the_rest()


def _import_the_rest() -> None:
    sys.meta_path.remove(_on_demand)
    for name in _PUT_OFF:
        importlib.import_module(f"torch.{name}")


def _is_the_tried_version() -> bool:
    try:
        return importlib.metadata.version("torch").startswith(_TRIED_VERSION)
    except importlib.metadata.PackageNotFoundError:
        return False
