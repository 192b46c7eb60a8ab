"""Settings of the whole process, which a student's top-level code may change for its own experiments.

A leftover `torch.set_grad_enabled(False)` is no part of an answer, and must not reach the checks.
"""

import contextlib
import sys
import warnings
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def kept() -> Iterator[None]:
    streams = sys.stdin, sys.stdout, sys.stderr
    with warnings.catch_warnings(), np.errstate(**np.geterr()), _torch_state_kept():
        try:
            yield
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams


@contextlib.contextmanager
def _torch_state_kept() -> Iterator[None]:
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    is_recording, precision = torch.is_grad_enabled(), torch.get_default_dtype()
    try:
        yield
    finally:
        torch.set_grad_enabled(is_recording)
        torch.set_default_dtype(precision)
        torch.set_anomaly_enabled(False)
