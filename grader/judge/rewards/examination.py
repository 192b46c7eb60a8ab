"""The examination of a reward task."""

from concurrent.futures import Executor, Future
from functools import cached_property, partial

from grader.formats import result
from grader.formats.bundle import AgentReward, Reward
from grader.formats.points import tidy
from grader.judge.examination import Examination
from grader.judge.rewards.attempts import Attempts, RewardEvidence
from grader.judge.rewards.measuring import Measurement
from grader.judge.settings import SettingsExamination


class RewardExamination(Examination[Reward]):
    trains = True
    _started: Future[list[Measurement]] | None = None

    @classmethod
    def checks(cls, task: Reward) -> str:
        return "from grader.checks import test_reward  # noqa: F401\n"

    @cached_property
    def agents(self) -> list[Attempts]:
        """One, unless the hand-in has different answers. The thresholds of a ladder share them and their trainings."""
        first = next(each for each in self.sitting.bundle.rewards if each.training == self.task.training)
        if first.id != self.task.id:
            return self.examinations.of(first.id, RewardExamination).agents
        return self._new_agents()

    @cached_property
    def _evidence(self) -> RewardEvidence:
        return RewardEvidence(self.task, self._attempts)

    def begin(self, pool: Executor) -> None:
        self._started = pool.submit(self._worst, self.agents)

    def evidence(self, hidden: bool) -> RewardEvidence:
        return self._evidence

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        outcome.threshold = self.task.threshold
        if best := self._evidence.best:
            outcome.mean_return, outcome.greedy_return, outcome.curve = best.mean_return, best.greedy_return, best.curve
            outcome.trained = best.trained
            outcome.attempts = len(self._evidence.measurements)
            if self.task.tuned_by:
                whole.leaderboard["Mean return"] = min(agent.mean_return for agent in self.agents)
        waits_for = self.sitting.waiting_for(self.task.id) if outcome.status == "blocked" else []
        if self.task.tuned_by and waits_for and self.task.tuned_by not in waits_for:
            whole.deferred_points = tidy(whole.deferred_points + self.task.points)

    def _attempts(self) -> list[Measurement]:
        __tracebackhide__ = True
        return self._started.result() if self._started else self._worst(self.agents)

    def _worst(self, agents: list[Attempts]) -> list[Measurement]:
        """Of different answers the lower counts, here as for a rule."""
        __tracebackhide__ = True
        tried = [agent.until_reached(self.task) for agent in agents]
        return min(tried, key=lambda measurements: max(each.mean_return for each in measurements))

    def _new_agents(self) -> list[Attempts]:
        sitting, bundle, tuned_by = self.sitting, self.sitting.bundle, self.task.tuned_by
        budget = sitting.timesheet.account(self.task.id)
        if isinstance(self.task, AgentReward):
            return [
                Attempts(bundle, partial(sitting.worker, [answer], budget=budget), sitting.options.on_progress)
                for answer in sitting.answers.to(self.task.agent)
            ]
        if not tuned_by:
            new_worker = partial(sitting.worker, sitting.runnable(self.task.needs), budget=budget)
            agent = Attempts(bundle, new_worker, sitting.options.on_progress)
            if not sitting.options.trains_to_the_end:
                agent.enough = max(each.threshold for each in bundle.rewards if each.training == self.task.training)
            return [agent]
        # The autograder has the reference's rules, so there none of the student's code runs beside the
        # training, and nothing can stretch the budget.
        rules = [task for task in bundle.agents[self.task.agent] if task != tuned_by]
        source = sitting.of_sources(bundle.solutions) if bundle.solutions else sitting
        settings = self.examinations.of(tuned_by, SettingsExamination)
        new_worker = partial(source.worker, source.runnable(rules), budget=budget)
        return [
            Attempts(bundle, partial(new_worker, {tuned_by: each}), sitting.options.on_progress)
            for each in dict.fromkeys(settings.chosen())
        ]
