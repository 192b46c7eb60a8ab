"""What a mistake is."""

from enum import Enum
from typing import Any


class Mistake(Enum):
    """The mistakes in one part of a rule are a subclass of this. Each member's value is what the student reads."""

    @property
    def id(self) -> str:
        """What results and pages call it."""
        return self.name.lower()

    @property
    def sentence(self) -> str:
        return str(self.value)


def id_and_sentence(mistake: Mistake | str, rest: tuple[Any, ...]) -> tuple[str, str, tuple[Any, ...]]:
    """Reads the arguments of `task.wrong`: a Mistake, or an id and a sentence. Then come the others."""
    if isinstance(mistake, Mistake):
        return mistake.id, mistake.sentence, rest
    if not rest or not isinstance(rest[0], str):
        raise ValueError(f"the mistake {mistake} needs a sentence after its id: it is what the student reads")
    return mistake, rest[0], rest[1:]
