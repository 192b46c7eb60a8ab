"""What an author writes about an agent task in its task.py: its algorithm, or the mistakes that its own checks name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grader.parts.mistakes.base import Mistake, id_and_sentence

# Pieces of the reference's module, each of which occurs once in it, and what to put in their place.
Edits = dict[str, str]


class WrongAgent(NamedTuple):
    id: str
    edits: Edits


@dataclass
class AgentTask:
    tries: int | None = None  # how often a check is run before the agent has failed it: 2, or 3 with an algorithm
    seconds: float = 30  # the worker's own time for one training of a check
    needs: Sequence[str] = ()  # earlier tasks that must pass first
    forbid: Sequence[str] = ()  # libraries, or functions of them, that would do the student's work
    algorithm: str | None = None  # naming it gives the task the kit's own checks
    continuous: bool | None = None  # whether its actions are, where the algorithm allows both
    learning_steps: int | None = None  # in which a right agent learns the small world of those checks
    sentences: dict[str, str] = field(default_factory=dict)  # by mistake
    wrong_agents: list[WrongAgent] = field(default_factory=list)

    def wrong(self, mistake: Mistake | str, *sentence_and_spellings: Any) -> None:
        """Add a mistake that a check may name. `grade verify` shows that each spelling gets that name."""
        id, sentence, spellings = id_and_sentence(mistake, sentence_and_spellings)
        self.sentences[id] = sentence
        self.spell(id, *spellings)

    def spell(self, id: str, *spellings: Edits) -> None:
        """Add spellings of a mistake that has its sentence already, such as one that the kit itself names."""
        self.wrong_agents += [WrongAgent(id, edits) for edits in spellings]
