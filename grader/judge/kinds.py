"""The Examination of each kind of task. docs/architecture.md lists what a new one needs."""

from typing import Any

from grader.formats.bundle import (
    AgentReward,
    BundledTask,
    HoleTask,
    Reward,
    Rule,
    Settings,
    TestedTask,
    TrainedTask,
    WholeAgent,
    Written,
)
from grader.judge.agents.examination import AgentExamination
from grader.judge.examination import Examination, Examinations
from grader.judge.homework.hole_examination import HoleExamination
from grader.judge.homework.test_examination import TestedExamination, TrainedExamination
from grader.judge.rewards.examination import RewardExamination
from grader.judge.rules.examination import RuleExamination
from grader.judge.settings import SettingsExamination
from grader.judge.sitting import Sitting
from grader.judge.written import WrittenExamination

_KINDS: dict[type[BundledTask], type[Examination[Any]]] = {
    Rule: RuleExamination,
    Settings: SettingsExamination,
    Reward: RewardExamination,
    WholeAgent: AgentExamination,
    AgentReward: RewardExamination,
    HoleTask: HoleExamination,
    TestedTask: TestedExamination,
    TrainedTask: TrainedExamination,
    Written: WrittenExamination,
}


def kind_of(task: BundledTask) -> type[Examination[Any]]:
    return _KINDS[type(task)]


def examinations(sitting: Sitting) -> Examinations:
    """Make these once for a sitting, since they keep what its workers have shown."""
    return Examinations(sitting, kind_of)
