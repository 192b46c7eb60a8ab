"""The settings of the deep agents. Change any with `grade train AGENT --set NAME=VALUE`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    world: str = "ballfind3"  # or any other with discrete actions, such as "CartPole-v1"
    seed: int = 0
    worlds: int = 128  # copies of the world that are stepped together
    steps: int = 850  # steps taken in each copy
    learn_every: int = 1  # steps between updates of the online network
    learning_rate: float = 4e-3  # at the start; it falls to 0
    batch_size: int = 256
    memory: int = 20_000  # transitions that replay holds
    gamma: float = 0.8
    tau: float = 0.2  # for soft updates
    copy_every: int = 5  # steps between hard updates
    epsilon_start: float = 1.0
    epsilon_end: float = 0.05
    exploration: float = 0.3  # the share of the run over which epsilon falls
    hidden: int = 64
    initialisation: Literal["glorot", "normal", "zeros"] = "glorot"

    def __post_init__(self) -> None:
        for name in ("worlds", "steps", "learn_every", "batch_size", "memory", "copy_every", "hidden"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 1")
        for name in ("learning_rate", "gamma", "tau", "epsilon_start", "epsilon_end", "exploration"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1")

    @property
    def capacity(self) -> int:
        """Replay's size: `memory`, unless that would not hold one step or one batch."""
        return max(self.memory, self.worlds, self.batch_size)

    @property
    def exploration_steps(self) -> int:
        return max(1, round(self.exploration * self.steps))
