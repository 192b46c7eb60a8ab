"""PPO's clip. A row must lose its gradient just where its ratio has left the clip the way that its advantage rewards.

A row that has lost it is *cut*. Its ratio has moved *outward* if that is the way that its advantage rewards.
"""

from typing import NamedTuple

import numpy as np

from grader.diagnosis.program import TapedRun
from grader.diagnosis.ratio import Weighted
from grader.diagnosis.steps import NONE, Flags, Floats
from grader.parts.mistakes import Ratio

_NEAR, _FAR = 0.01, 0.45  # from 1. No clip is so narrow, and few are so wide.
_USUAL_CLIP = 0.2
_DUAL_CLIP = 1.95  # some programs also cap so large a ratio
_FEWEST_ROWS = 3
_CLAMPS = ("clamp", "clip", "clamp_max", "clamp_min")
_CHOICES = ("min", "max", "minimum", "maximum", "where")


class ClippedRows(NamedTuple):
    ratios: Floats
    advantages: Floats
    is_cut: Flags

    @property
    def distances(self) -> Floats:
        return np.abs(self.ratios - 1)

    @property
    def is_outward(self) -> Flags:
        return np.asarray(np.sign(self.ratios - 1) == np.sign(self.advantages))

    def has_a_limit(self, among: Flags) -> bool:
        """Whether these rows are cut from some distance on, and not here and there as by a mask."""
        beyond = among & (self.distances >= self.distances[among & self.is_cut].min(initial=np.inf))
        return bool(beyond.sum() >= _FEWEST_ROWS and self.is_cut[beyond].mean() > 0.9)


def check(program: TapedRun, batches: list[Weighted]) -> None:
    report = program.report
    batches = [batch for batch in batches if batch.ratio is not None and batch.advantages is not None]
    if not batches:
        report.unread("Its clip could not be read, since the advantages of the clipped rows were not found.")
        return
    rows = _rows_of(program, batches)
    mistake, shown = _mistake_in(rows)
    if mistake == Ratio.UPDATE_NOT_LIMITED and batches[0].has_a_kl_penalty:
        report.choice("a KL penalty in place of the clip, whose form was not checked")
    elif mistake:
        is_clipped = rows.is_outward & (rows.distances > _USUAL_CLIP)
        table = {
            "ratio": rows.ratios,
            "advantage": rows.advantages,
            "your weight": np.where(rows.is_cut, 0, rows.advantages),
            "right": np.where(is_clipped, 0, rows.advantages),
        }
        place = _place_of(program, batches[0], mistake)
        report.fault("objective", mistake, place, rows={name: column[shown] for name, column in table.items()})
    elif rows.is_cut.any():
        report.setting("clip", _widest_clamp(program, batches) or float(rows.distances[rows.is_cut].min()))


def _rows_of(program: TapedRun, batches: list[Weighted]) -> ClippedRows:
    """An episode's last step is left out, since a program may mask it."""
    parts = []
    for batch in batches:
        assert batch.ratio is not None and batch.advantages is not None
        ratios, advantages = program.graph.values(batch.ratio), batch.advantages * len(batch.advantages)
        is_clear = (np.abs(advantages) > 1e-4) & (ratios < _DUAL_CLIP)
        is_used = is_clear & (batch.steps != NONE) & ~program.steps.is_last[batch.steps]
        parts.append((ratios[is_used], advantages[is_used], batch.weights[is_used] == 0))
    return ClippedRows(*map(np.concatenate, zip(*parts, strict=True)))


def _mistake_in(rows: ClippedRows) -> tuple[Ratio | None, Flags]:
    """With the rows that show it."""
    is_cut, is_outward, is_inward, is_above = rows.is_cut, rows.is_outward, ~rows.is_outward, rows.ratios > 1
    is_near = rows.distances < _NEAR
    if (is_near & is_cut).sum() >= max(_FEWEST_ROWS, is_near.sum() / 4):
        return Ratio.WRONG_LIMITS, is_near & is_cut

    cuts_above, cuts_below = (rows.has_a_limit(is_inward & side) for side in (is_above, ~is_above))
    if cuts_above or cuts_below:
        if not (is_outward & is_cut).any():
            return Ratio.MAX_FOR_MIN, is_inward & is_cut
        is_free_below = not cuts_below and (is_inward & ~is_above & ~is_cut & (rows.distances > _FAR)).any()
        return Ratio.MINIMUM_OF_THE_RATIOS if is_free_below else Ratio.MINIMUM_MISSING, is_inward & is_cut

    clip = rows.distances[is_outward & is_cut].min() if (is_outward & is_cut).any() else 0.0
    escapes = is_outward & ~is_cut & (rows.distances > max(_FAR, 1.5 * clip))
    if clip and any((escapes & side).any() and not (is_cut & side).any() for side in (is_above, ~is_above)):
        return Ratio.CLIPPED_ON_ONE_SIDE, escapes
    return Ratio.UPDATE_NOT_LIMITED if not clip and escapes.sum() >= _FEWEST_ROWS else None, escapes


def _place_of(program: TapedRun, batch: Weighted, mistake: Ratio) -> int:
    assert batch.ratio is not None
    gradients = program.tape.backwards[batch.backward].gradients
    later = [program.graph[node] for node in program.graph.descendants(batch.ratio) if node in gradients]
    clamps, choices = ([node.place for node in later if node.op in ops] for ops in (_CLAMPS, _CHOICES))
    if mistake == Ratio.MINIMUM_MISSING:
        return batch.place(program)
    places = choices if mistake in (Ratio.MAX_FOR_MIN, Ratio.MINIMUM_OF_THE_RATIOS) else clamps + choices
    return places[0] if places else batch.place(program)


def _widest_clamp(program: TapedRun, batches: list[Weighted]) -> float:
    graph = program.graph
    uses = [node for batch in batches if batch.ratio is not None for node in graph.children[batch.ratio]]
    return float(max((np.abs(graph.values(node) - 1).max() for node in uses if graph[node].op in _CLAMPS), default=0))
