"""Grades one hand-in. `grade check`, `run`, `batch` and `verify` and the notebook all come through here."""

from typing import Any

from grader.errors import Refusal
from grader.formats.bundle import Bundle, Reward, Rule
from grader.formats.result import Result, Status, Task, total, unfinished
from grader.handin.answers import HandIn
from grader.judge.options import Options, processors
from grader.judge.rules.evidence import conflict
from grader.judge.session import Ran, Session
from grader.judge.sitting import Sitting
from grader.sandbox.launcher import Launcher
from grader.text import unknown

AT_ONCE = 6  # more trainings than processors, so that none stands idle while the last one finishes
_GRAVEST_FIRST: list[Status] = ["grader_error", "not_started", "blocked", "timed_out", "failed", "passed"]


def select(bundle: Bundle, tasks: tuple[str, ...]) -> tuple[list[Rule], list[Reward]]:
    """These tasks, and the rules that the reward tasks among them wait for."""
    known = list(bundle.points)
    for task in tasks:
        if task not in known:
            raise Refusal(unknown("task", task, known))
    rewards = [reward for reward in bundle.rewards if not tasks or reward.id in tasks]
    wanted = {*(tasks or known), *(task for reward in rewards for task in reward.needs)}
    return [rule for rule in bundle.rules if rule.id in wanted], rewards


def grade(session: Session[Any], launcher: Launcher, handin: HandIn, options: Options) -> Result:
    bundle = handin.bundle
    rules, rewards = select(bundle, options.tasks)
    sitting = Sitting(launcher, handin, options.on_progress)
    chosen = [each.id for each in rules] + [each.id for each in rewards]
    result = unfinished(bundle.assignment, {task: bundle.points[task] for task in chosen})
    result.hidden_points = sum(rule.points for rule in rules if rule.hidden is None)
    for rule in rules:
        handin.answers(rule.id)  # while the warm process is still importing
    handin.review()
    ready = launcher.ready()
    result.isolation, result.protections = ready.isolation, ready.protections
    result.files, result.problems, result.warnings = handin.files, handin.problems, handin.warnings

    def record(task: Task) -> None:
        result.tasks = [task if each.id == task.id else each for each in result.tasks]
        result.score = total(result.tasks)
        if options.on_update:
            options.on_update(result)

    for rule in rules:
        record(_rule_task(sitting, rule, session.run(sitting, rule.id)))
    faulted = {task.id for task in result.tasks[: len(rules)] if task.status == "grader_error"}
    runnable = [] if options.rules_only else [reward for reward in rewards if faulted.isdisjoint(reward.needs)]
    with launcher.threads(options.jobs or (AT_ONCE if processors() > 1 else 1)) as pool:
        sitting.start_training(runnable, pool)
        for reward in rewards:
            if reward in runnable:
                task = _reward_task(sitting, reward, session.run(sitting, reward.id))
                if reward.tuned_by and (measured := sitting.trainings[reward.id].measurements):
                    result.leaderboard["Mean return"] = measured[0].mean_return  # a retry would favour a miss
                record(task)
            elif options.rules_only:
                record(Task(reward.id, "skipped", 0, reward.points, threshold=reward.threshold))
    return result


def _scored(task_id: str, points: int, ran: list[Ran]) -> Task:
    checks = [each.check for each in ran]
    status = min((check.status for check in checks), key=_GRAVEST_FIRST.index)
    only_side_conditions = all(each.check.status == "passed" or each.is_side_condition for each in ran)
    has_substance = any(not each.is_side_condition for each in ran)
    score = points if status == "passed" else points // 2 if only_side_conditions and has_substance else 0
    task = Task(task_id, status, None if status == "grader_error" else score, points, checks=checks)
    # The mistake of the first failed check alone: a later one may name a detail and miss the point.
    task.mistake = next((check.mistake for check in task.shortfalls()), None)
    return task


def _rule_task(sitting: Sitting, rule: Rule, ran: list[Ran]) -> Task:
    task = _scored(rule.id, rule.points, ran)
    if task.status != "passed":
        sitting.unpassed.add(rule.id)
    answers = sitting.handin.answers(rule.id)
    if answers:
        task.file, task.cell, task.line = answers[0].cell.path, answers[0].cell.number, answers[0].line
    if len(answers) > 1:
        task.message = conflict(rule.id, answers)
        notes = sitting.handin.warnings if task.status == "passed" else sitting.handin.problems
        notes.append(task.message)
    return task


def _reward_task(sitting: Sitting, reward: Reward, ran: list[Ran]) -> Task:
    task = _scored(reward.id, reward.points, ran)
    task.threshold = reward.threshold
    if task.status == "blocked":
        task.message, task.checks = task.checks[0].message, []
    training = sitting.trainings.get(reward.id)
    if training and (best := training.best):
        task.mean_return, task.greedy_return, task.curve = best.mean_return, best.greedy_return, best.curve
        task.attempts = len(training.measurements)
    return task
