"""A trained agent on disk, format 1: a NumPy .npz, without pickles.

It holds `about` (JSON), `returns` (one for each training episode) and `weights:NAME` for each array.
"""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.errors import Refusal
from grader.formats import storage

WINDOW = 100  # episodes in the moving average


class About(msgspec.Struct, kw_only=True):
    format: int = 1
    agent: str
    preset: str | None
    settings: dict[str, Any]
    code: str  # a digest of the code that trained it
    mean_return: float
    greedy_return: float


@dataclass
class TrainedAgent:
    about: About
    returns: NDArray[Any]
    weights: dict[str, NDArray[Any]]

    @property
    def world(self) -> str:
        return str(self.about.settings.get("world"))

    @property
    def moving_average(self) -> NDArray[np.float64]:
        """After each episode, the mean of the last 100, or of all so far."""
        totals = np.concatenate([[0], np.cumsum(self.returns, dtype=np.float64)])
        ends = np.arange(1, len(totals))
        starts = np.maximum(ends - WINDOW, 0)
        return np.asarray((totals[ends] - totals[starts]) / (ends - starts))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {f"weights:{name}": array for name, array in self.weights.items()}
        buffer = io.BytesIO()
        np.savez_compressed(buffer, about=msgspec.json.encode(self.about).decode(), returns=self.returns, **arrays)
        storage.write(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> "TrainedAgent":
        try:
            with np.load(path, allow_pickle=False) as file:
                about = storage.parse_json(str(file["about"]).encode(), About, path)
                weights = {name.removeprefix("weights:"): file[name] for name in file if name.startswith("weights:")}
                return cls(about, file["returns"], weights)
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile, zlib.error):
            raise Refusal(f"{path} is not an agent that `grade train` saved, or it is damaged.") from None
