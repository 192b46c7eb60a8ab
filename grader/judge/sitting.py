"""One hand-in under examination. The checks draw their evidence from here."""

from concurrent.futures import Executor, Future
from functools import partial

from grader.formats.bundle import Bundle, Reward
from grader.formats.protocol import Load
from grader.handin.answers import HandIn
from grader.handin.files import Gathered, Upload
from grader.judge.options import OnProgress
from grader.judge.rewards.attempts import Agent, Training
from grader.judge.rewards.training import Measurement
from grader.judge.rules.evidence import Evidence, Shortfall, Trial, try_answer
from grader.sandbox.launcher import Launcher
from grader.text import listed


def of_sources(sources: dict[str, str], bundle: Bundle) -> HandIn:
    """A hand-in of these modules."""
    return HandIn(Gathered([Upload(f"{name}.py", source.encode()) for name, source in sources.items()]), bundle)


def load_request(handin: HandIn, tasks: list[str]) -> Load:
    return Load([program for task in tasks for answer in handin.answers(task)[:1] if (program := answer.program)])


class Sitting:
    def __init__(self, launcher: Launcher, handin: HandIn, on_progress: OnProgress | None = None) -> None:
        self.launcher, self.handin, self.bundle = launcher, handin, handin.bundle
        self.unpassed: set[str] = set()  # the rules of which a check has failed
        self._on_progress = on_progress or (lambda agent, fraction: None)
        self._trials: dict[str, list[Trial]] = {}
        self._agents: dict[str, Agent] = {}
        self._started: dict[str, Future[list[Measurement]]] = {}
        self.trainings: dict[str, Training] = {}

    def trials(self, task: str) -> list[Trial]:
        if task not in self._trials:
            rule = self.bundle.rule(task)
            self._trials[task] = [
                try_answer(self.launcher, self.bundle, rule, each) for each in self.handin.answers(task)
            ]
        return self._trials[task]

    def evidence(self, task: str, hidden: bool) -> Evidence:
        return Evidence(self.bundle.rule(task), self.trials(task), hidden)

    def waiting_for(self, reward: Reward) -> list[str]:
        return [task for task in reward.needs if task in self.unpassed or not self.handin.can_run(task)]

    def start_training(self, rewards: list[Reward], pool: Executor) -> None:
        """Train in the background, ahead of the checks that will ask for the outcomes one by one."""
        for reward in rewards:
            if not self.waiting_for(reward):
                self._started[reward.id] = pool.submit(self.agent(reward).attempts, reward)

    def _attempts(self, reward: Reward) -> list[Measurement]:
        __tracebackhide__ = True
        if waiting := self.waiting_for(reward):
            raise Shortfall(f"needs {listed(waiting)}", "blocked")
        started = self._started.get(reward.id)
        return started.result() if started else self.agent(reward).attempts(reward)

    def agent(self, reward: Reward) -> Agent:
        if reward.agent not in self._agents:
            self._agents[reward.agent] = Agent(self.launcher, self.bundle, self._load(reward), self._on_progress)
        return self._agents[reward.agent]

    def training(self, reward: Reward) -> Training:
        self.trainings[reward.id] = Training(reward, partial(self._attempts, reward))
        return self.trainings[reward.id]

    def _load(self, reward: Reward) -> Load:
        if not reward.tuned_by:
            return load_request(self.handin, reward.needs)
        # Settings cross as plain data. The autograder also has the reference's rules, so there none of the
        # student's code runs beside the training, and nothing can stretch the budget.
        rules = [task for task in self.bundle.agents[reward.agent] if task != reward.tuned_by]
        source = of_sources(self.bundle.solutions, self.bundle) if self.bundle.solutions else self.handin
        outcomes = self.trials(reward.tuned_by)[0].outcomes.get(False)
        settings = outcomes and (outcomes[0].observation or {}).get("settings")
        return Load(
            load_request(source, rules).programs, {reward.tuned_by: settings if isinstance(settings, str) else ""}
        )
