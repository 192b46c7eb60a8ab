"""What a program does where an episode ends. Its rule has been fit far from the ends, so each can be asked alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Flags, Floats, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Credit, EpisodeEnd, Mistake, Squashing
from grader.taped_source import OBSERVATION, REWARD, TERMINATED, TRUNCATED

Way = Literal[
    "stops",
    "bootstraps",
    "bootstraps from the reset",
    "bootstraps from its own state",
    "bootstraps too faintly",
    "runs on",
    "runs on unvalued",
    "runs on from the reset",
    "keeps the entropy",
    "drops the reward",
    "pays a fixed reward",
]
_BOOTSTRAPS: set[Way] = {"bootstraps", "bootstraps from the reset", "bootstraps from its own state"}
_RUNS_ON: set[Way] = {"runs on", "runs on unvalued", "runs on from the reset"}


@dataclass
class Ending:
    """Rows at or near the ends of episodes, with what each would be if the program treated its end in each way."""

    program: TapedRun
    steps: Ints  # the end that each row meets
    values: Floats
    ways: Mapping[Way, Floats]  # a column for each alternative within a way, where it has several
    tolerance: Floats
    shown: Mapping[str, Floats]  # columns for a table of rows

    def way_at(self, chosen: Flags, right: Way) -> Way | None:
        """The first way that gives every chosen row for which it can be worked out, if that is most of them.

        The right one is tried first, since a wrong one gives the same where a value happens to be near 0.
        """
        for way, expected in ({right: self.ways[right]} | dict(self.ways)).items():
            gaps = np.abs(expected.reshape(len(self.values), -1)[chosen] - self.values[chosen, None])
            is_known = np.isfinite(gaps).any(axis=1)
            is_matched = np.asarray((gaps <= self.tolerance[chosen, None]).any(axis=1))
            if is_known.sum() >= max(1, 0.4 * chosen.sum()) and is_matched[is_known].all():
                return way
        if len(np.unique(self.steps[chosen])) > 2 and np.ptp(self.values[chosen]) < self.tolerance[chosen].max():
            return "pays a fixed reward"
        return None

    def explained(self) -> int:
        """How many rows some way gives."""
        expected = np.column_stack([each.reshape(len(self.values), -1) for each in self.ways.values()])
        return int((np.abs(expected - self.values[:, None]) <= self.tolerance[:, None] / 10).any(axis=1).sum())

    def table(self, chosen: Flags, right: Way) -> dict[str, Floats]:
        columns = {**self.shown, "yours": self.values, "right": self.ways[right].reshape(len(self.values), -1)[:, 0]}
        return {name: column[chosen] for name, column in columns.items()}


@dataclass
class Places:
    """Where the next state's value is added, and where later steps are. Each is looked for only if it is needed."""

    value: Callable[[], int]
    trace: Callable[[], int]


def judge(ending: Ending, places: Places, may_stop_at_truncation: bool = False) -> tuple[Way | None, Way | None]:
    """Report what is wrong, and return the ways at termination and at truncation."""
    program, report = ending.program, ending.program.report
    is_known = np.isfinite(ending.values) & np.isfinite(ending.ways["stops"])
    terminated, truncated = (
        flags[ending.steps] & is_known for flags in (program.steps.terminated, program.steps.truncated)
    )
    at_termination = ending.way_at(terminated, "stops")
    at_truncation = ending.way_at(truncated, "stops" if may_stop_at_truncation else "bootstraps")
    step_place = program.step_place(ending.steps)
    heeds_termination = program.world.can_terminate or program.source.stores_alone(step_place, TERMINATED, TRUNCATED)

    def fault(mistake: Mistake, chosen: Flags, place: int) -> None:
        right: Way = "stops" if chosen is terminated or may_stop_at_truncation else "bootstraps"
        report.fault("targets", mistake, place, rows=ending.table(chosen, right))

    def where_flags_are_mixed() -> int:
        is_kept_apart = program.source.stores_alone(step_place, TERMINATED, without=TRUNCATED)
        stored = NOWHERE if is_kept_apart else program.source.storing(step_place, TRUNCATED)
        return places.value() if stored == NOWHERE else stored

    if at_termination in _BOOTSTRAPS and at_truncation == "stops" and not may_stop_at_truncation:
        fault(EpisodeEnd.FLAGS_SWAPPED, terminated, where_flags_are_mixed())
        return at_termination, at_truncation
    if at_termination in _RUNS_ON and at_truncation in _RUNS_ON:
        fault(Credit.RUNS_PAST_EPISODE_ENDS, terminated, places.trace())
        return at_termination, at_truncation

    if at_termination in _BOOTSTRAPS | _RUNS_ON and not heeds_termination:
        report.choice(f"no test for termination, which {program.world.name} never reaches")
    elif at_termination in _BOOTSTRAPS:
        fault(EpisodeEnd.TERMINATION_IGNORED, terminated, places.value())
    elif at_termination in _RUNS_ON:
        fault(Credit.RUNS_PAST_TERMINATION, terminated, places.trace())
    elif at_termination == "keeps the entropy":
        fault(Squashing.ENTROPY_AFTER_TERMINATION, terminated, places.value())
    elif at_termination == "drops the reward" and program.source.storing(step_place, REWARD, TERMINATED) == NOWHERE:
        fault(EpisodeEnd.TERMINAL_REWARD_DROPPED, terminated, places.value())
    elif at_termination in ("pays a fixed reward", "drops the reward"):
        report.choice("a fixed reward in place of the environment's where an episode terminates")
    elif at_termination is None and terminated.any():
        report.unread("What it does where an episode terminates fits no form that is known, right or wrong.")

    if at_truncation == "stops" and not may_stop_at_truncation and _rewards_may_hold_values(ending, truncated):
        report.unread("Its own rewards may hold the value of a truncated episode's last state, which was not checked.")
    elif at_truncation in ("stops", "keeps the entropy", "pays a fixed reward") and not may_stop_at_truncation:
        fault(EpisodeEnd.TRUNCATION_AS_TERMINATION, truncated, where_flags_are_mixed())
    elif at_truncation == "bootstraps from the reset":
        stored = program.source.storing(step_place, OBSERVATION)
        fault(EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE, truncated, places.value() if stored == NOWHERE else stored)
    elif at_truncation in _RUNS_ON:
        fault(Credit.RUNS_PAST_TRUNCATION, truncated, places.trace())
    elif at_truncation == "bootstraps too faintly":
        fault(Credit.SHORT_WINDOW_DISCOUNTED_IN_FULL, truncated, places.value())
    elif at_truncation == "bootstraps from its own state":
        fault(EpisodeEnd.TRUNCATED_STEPS_WRONG, truncated, places.value())
    elif at_truncation is None and truncated.any():
        report.unread("What it does where an episode is truncated fits no form that is known, right or wrong.")
    return at_termination, at_truncation


def _rewards_may_hold_values(ending: Ending, truncated: Flags) -> bool:
    """Whether it makes its own rewards, and asks a network about the last state as soon as an episode is truncated."""
    program = ending.program
    finals = program.steps.next_state[ending.steps[truncated]]
    lone_calls = (call for call in program.calls.by_node.values() if call.rows <= len(program.tape.worlds))
    return program.has_own_rewards and any(np.isin(call.states, finals).any() for call in lone_calls)
