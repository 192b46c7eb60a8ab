"""The kinds of task. To add one, write its struct in `formats/bundle.py` and its Examination, and list them here."""

from typing import Any

from grader.formats.bundle import AgentReward, BundledTask, Reward, Rule, Settings, WholeAgent, Written
from grader.judge.agents.examination import AgentExamination
from grader.judge.agents.rewards import AgentRewardExamination
from grader.judge.examination import Examination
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
    AgentReward: AgentRewardExamination,
    Written: WrittenExamination,
}


def kind_of(task: BundledTask) -> type[Examination[Any]]:
    return _KINDS[type(task)]


def examination(sitting: Sitting, task_id: str) -> Examination[Any]:
    if task_id not in sitting.examinations:
        task = sitting.bundle.task(task_id)
        sitting.examinations[task_id] = kind_of(task)(sitting, task)
    found: Examination[Any] = sitting.examinations[task_id]
    return found
