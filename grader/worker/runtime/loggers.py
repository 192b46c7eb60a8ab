"""The few parts of progress bars and loggers that hand something back to a program, and so have to work."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from grader.worker.runtime.stand_ins import StandIn

_TQDM_MODULES = ("tqdm", "tqdm.auto", "tqdm.autonotebook", "tqdm.notebook", "tqdm.std", "tqdm.rich")
_PYPLOT = """
    annotate axhline axis axvline bar cla clf close colorbar draw figure fill_between gca gcf grid hist imshow ioff ion
    legend pause plot rcParams savefig scatter show style subplot subplots suptitle text tight_layout title xlabel xlim
    xticks ylabel ylim yscale yticks
"""


class ProgressBar:
    """It passes on its items and counts, as tqdm does, and draws nothing."""

    def __init__(self, iterable: Any = None, desc: Any = None, total: Any = None, *_: Any, **options: Any) -> None:
        self.iterable, self.desc, self.n = iterable, desc, options.get("initial", 0)
        self.total = len(iterable) if total is None and hasattr(iterable, "__len__") else total
        self.start_t = time.time()

    def __iter__(self) -> Iterator[Any]:
        for item in self.iterable:
            yield item
            self.n += 1

    def __len__(self) -> int:
        return len(self.iterable) if self.total is None else int(self.total)

    def __bool__(self) -> bool:
        return True

    def __call__(self, iterable: Iterable[Any]) -> "ProgressBar":
        return ProgressBar(iterable)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def __getattr__(self, name: str) -> Any:
        return getattr(StandIn("tqdm"), name)

    def update(self, n: float = 1, **_: Any) -> None:
        self.n += n

    def reset(self, total: Any = None) -> None:
        self.n, self.total = 0, self.total if total is None else total

    @property
    def format_dict(self) -> dict[str, Any]:
        elapsed = time.time() - self.start_t
        return {"n": self.n, "total": self.total, "elapsed": elapsed, "rate": self.n / max(elapsed, 1e-6)}

    @staticmethod
    def write(text: object = "", *_: Any, **__: Any) -> None:
        print(text)


def _bar_over_range(*bounds: int, **options: Any) -> ProgressBar:
    return ProgressBar(range(*bounds), **options)


class _Config(dict[str, Any]):
    """The settings that a program gives to wandb, and reads back from it by key or by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    __setattr__ = dict.__setitem__

    def update(self, settings: Any = (), **_: Any) -> None:  # type: ignore[override]
        is_an_object = hasattr(settings, "__dict__") and not isinstance(settings, dict)
        super().update(vars(settings) if is_an_object else settings)


def _wandb() -> dict[str, Any]:
    run, settings = StandIn("wandb.run"), _Config()
    vars(run)["config"] = settings

    def init(*_: Any, config: Any = None, **__: Any) -> StandIn:
        settings.update(config or {})
        return run

    return {"wandb.init": init, "wandb.config": settings, "wandb.run": run}


def working_parts() -> dict[str, Any]:
    """By their dotted names."""
    parts: dict[str, Any] = {
        "tqdm.tqdm_notebook": ProgressBar,
        "tqdm.tnrange": _bar_over_range,
        "tqdm.contrib.tenumerate": lambda iterable, start=0, **_: enumerate(iterable, start),
        "tqdm.contrib.tzip": lambda *iterables, **_: zip(*iterables, strict=False),
        "alive_progress.alive_it": ProgressBar,
        "progressbar.progressbar": ProgressBar,
        "progressbar.ProgressBar": ProgressBar,
        "matplotlib.pyplot.__all__": _PYPLOT.split(),
        "IPython.display.__all__": ["HTML", "Image", "Markdown", "Video", "clear_output", "display"],
    }
    for module in _TQDM_MODULES:
        parts[f"{module}.tqdm"], parts[f"{module}.trange"] = ProgressBar, _bar_over_range
        parts[f"{module}.__all__"] = ["tqdm", "trange"]
    for module in ("fastprogress", "fastprogress.fastprogress"):
        parts[f"{module}.progress_bar"] = parts[f"{module}.master_bar"] = ProgressBar
    return parts | _wandb()
