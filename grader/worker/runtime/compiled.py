"""What `torch.compile` gives for a module in a worker: the same module, wrapped as torch wraps it, and not compiled."""

from typing import Any

from torch import nn


class Compiled(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._orig_mod = module  # torch's own name, which shows in the keys of a state_dict

    def forward(self, *arguments: Any, **options: Any) -> Any:
        return self._orig_mod(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        module = super().__getattr__("_orig_mod")
        return module if name == "_orig_mod" else getattr(module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_orig_mod", "training"):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)
