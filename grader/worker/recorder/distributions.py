"""Marks what torch's own distributions give, for those whose formula the reading does not know."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

from grader.worker.recorder.networks import Networks
from grader.worker.recorder.tensors import Tensors

_DRAWS_NOTED = 20


class Distributions:
    def __init__(self, tensors: Tensors, networks: Networks) -> None:
        self._tensors, self._networks = tensors, networks
        self._draws = 0
        self._validated: bool | None = None  # the program's own setting, while it is overruled

    def install(self) -> None:
        for kind in (distributions.Beta, distributions.MultivariateNormal, distributions.TransformedDistribution):
            kind.log_prob = self._noting(kind.log_prob)  # type: ignore[method-assign]
        draw: Callable[..., Tensor] = distributions.Categorical.sample

        def sample(distribution: Any, *arguments: Any, **options: Any) -> Any:
            self._note_draw(distribution)
            return draw(distribution, *arguments, **options)

        distributions.Categorical.sample = sample  # type: ignore[method-assign,assignment]

    def skip_validation(self, skips: bool) -> None:
        """torch's checks of a distribution's arguments take much of a step's time. The first steps have passed them."""
        kind = distributions.Distribution
        if skips and self._validated is None:
            self._validated = kind._validate_args
            kind.set_default_validate_args(False)
        elif not skips and self._validated is not None:
            kind.set_default_validate_args(self._validated)
            self._validated = None

    def _noting(self, real: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @functools.wraps(real)
        def log_prob(distribution: Any, value: Tensor) -> Tensor:
            result = real(distribution, value)
            with torch._C.DisableTorchFunction():
                if self._tensors.is_on and (origin := self._tensors.origin_of(result)):
                    scored = self._tensors.origin_of(value) or self._tensors.given(value)
                    self._tensors.add("log_prob", result, (*origin.nodes, *scored.nodes), is_live=True)
            return result

        return log_prob

    def _note_draw(self, distribution: Any) -> None:
        """The chances by which the first few discrete actions are drawn."""
        if self._draws < _DRAWS_NOTED:
            self._draws += 1
            with torch._C.DisableTorchFunction():
                self._tensors.add("chances", distribution.probs.detach(), self._networks.latest_outputs)
