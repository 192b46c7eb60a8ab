"""The picture of a figure that was never drawn is one blank pixel, so a program can go on to make a film of it."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np


def _save(fname: Any, *_: Any, **__: Any) -> None:
    from PIL import Image  # here, because few programs save a figure

    if isinstance(fname, str | os.PathLike):
        with open(fname, "wb") as file:
            _save(file)
    else:
        Image.new("RGB", (1, 1)).save(fname, "PNG")


# By the names of matplotlib's functions and methods.
PICTURES: dict[str, Callable[..., Any]] = {
    "savefig": _save,
    "imsave": _save,
    "buffer_rgba": lambda: np.zeros((1, 1, 4), dtype=np.uint8),
    "tostring_rgb": lambda: bytes(3),
    "tostring_argb": lambda: bytes(4),
    "get_width_height": lambda **_: (1, 1),
}
