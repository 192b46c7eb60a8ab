"""The examination of a reward task."""

from concurrent.futures import Executor, Future
from functools import cached_property, partial

from grader.formats import result
from grader.formats.bundle import Reward
from grader.judge.examination import Examination
from grader.judge.rewards.attempts import Training, Trainings
from grader.judge.rewards.training import Measurement
from grader.judge.settings import SettingsExamination


class RewardExamination(Examination[Reward]):
    trains = True
    _started: Future[list[Measurement]] | None = None

    @classmethod
    def checks(cls, task: Reward) -> str:
        return "from grader.checks import test_reward  # noqa: F401\n"

    @cached_property
    def agents(self) -> list[Trainings]:
        """One, unless the hand-in has different settings. The thresholds of a ladder share them and their trainings."""
        rewards = [each for each in self.sitting.examinations.values() if isinstance(each, RewardExamination)]
        for other in rewards:
            if other.task.training == self.task.training and "agents" in vars(other):
                return other.agents
        return self._new_agents()

    @cached_property
    def _training(self) -> Training:
        return Training(self.task, self._attempts)

    def begin(self, pool: Executor) -> None:
        self._started = pool.submit(self._worst, self.agents)

    def evidence(self, hidden: bool) -> Training:
        return self._training

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        outcome.threshold = self.task.threshold
        if best := self._training.best:
            outcome.mean_return, outcome.greedy_return, outcome.curve = best.mean_return, best.greedy_return, best.curve
            outcome.trained = best.trained
            outcome.attempts = len(self._training.measurements)
            if self.task.tuned_by:
                whole.leaderboard["Mean return"] = min(agent.mean_return for agent in self.agents)
        waits_for = self.sitting.waiting_for(self.task.id) if outcome.status == "blocked" else []
        if self.task.tuned_by and waits_for and self.task.tuned_by not in waits_for:
            whole.deferred_points += self.task.points

    def _attempts(self) -> list[Measurement]:
        __tracebackhide__ = True
        return self._started.result() if self._started else self._worst(self.agents)

    def _worst(self, agents: list[Trainings]) -> list[Measurement]:
        """Of different answers the lower counts, here as for a rule."""
        __tracebackhide__ = True
        tried = [agent.attempts(self.task) for agent in agents]
        return min(tried, key=lambda measurements: max(each.mean_return for each in measurements))

    def _new_agents(self) -> list[Trainings]:
        sitting, bundle, tuned_by = self.sitting, self.sitting.bundle, self.task.tuned_by
        budget = sitting.timesheet.account(self.task.id)
        if not tuned_by:
            new_worker = partial(sitting.worker, sitting.runnable(self.task.needs), budget=budget)
            agent = Trainings(bundle, new_worker, sitting.options.on_progress)
            if not sitting.options.trains_to_the_end:
                agent.enough = max(each.threshold for each in bundle.rewards if each.training == self.task.training)
            return [agent]
        # The autograder has the reference's rules, so there none of the student's code runs beside the
        # training, and nothing can stretch the budget.
        rules = [task for task in bundle.agents[self.task.agent] if task != tuned_by]
        source = sitting.of_sources(bundle.solutions) if bundle.solutions else sitting
        settings = sitting.examinations.get(tuned_by) or SettingsExamination(sitting, bundle.rule(tuned_by))
        new_worker = partial(source.worker, source.runnable(rules), budget=budget)
        return [
            Trainings(bundle, partial(new_worker, {tuned_by: each}), sitting.options.on_progress)
            for each in dict.fromkeys(settings.chosen())
        ]
