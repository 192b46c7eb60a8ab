"""The record that `grade diagnose` gives: what a training program does, and what is wrong with it."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["sound", "faulty", "unread"]
Algorithm = Literal["dqn", "sarsa", "reinforce", "a2c", "ppo", "ddpg", "td3", "sac"]
Aspect = Literal["stepping", "storage", "targets", "gradients", "objective", "entropy", "target_networks", "optimisers"]

ALGORITHMS: dict[Algorithm, str] = {
    "dqn": "DQN",
    "sarsa": "Deep SARSA",
    "reinforce": "REINFORCE",
    "a2c": "A2C",
    "ppo": "PPO",
    "ddpg": "DDPG",
    "td3": "TD3",
    "sac": "SAC",
}
ASPECTS: dict[Aspect, str] = {
    "stepping": "stepping and resets",
    "storage": "what is stored",
    "targets": "targets and advantages",
    "gradients": "where gradients flow",
    "objective": "the actor's objective",
    "entropy": "entropy and squashing",
    "target_networks": "target networks",
    "optimisers": "optimisers",
}


class Fault(Struct):
    mistake: str
    message: str
    aspect: Aspect
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    code: str = ""  # that line
    detail: str = ""  # what was measured
    rows: dict[str, list[float]] = {}  # a few of the program's own rows, column by column

    @property
    def place(self) -> str:
        parts = [self.file, self.cell and f"cell {self.cell}", self.line and f"line {self.line}"]
        return ", ".join(part for part in parts if part)

    @property
    def evidence(self) -> str:
        """The detail, and the rows as a table."""
        columns = [[name, *(f"{value:.4f}" for value in values)] for name, values in self.rows.items()]
        widths = [max(map(len, column)) for column in columns]
        table = ["   ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
        return "\n".join([self.detail, *table] if self.detail else table)


class Diagnosis(Struct):
    format: int = 1
    verdict: Verdict = "unread"
    algorithm: Algorithm | None = None
    settings: dict[str, float | int | str] = {}
    choices: list[str] = []  # what the program does where another way would be right too
    checked: list[Aspect] = []
    findings: list[Fault] = []
    unread: list[str] = []  # each thing that could not be read, and why
    warnings: list[str] = []
