"""The records of a rule: its cases, and what the probe saw of the reference and of each known mistake."""

from msgspec import Struct

from grader.values import Case, Observation, Sample


class Fingerprint(Struct):
    """What the probe saw of one known mistake."""

    id: str
    message: str
    # For each case, what differs from the reference; None where the mistake raised.
    seen: list[Observation | None]
    raises: str = ""  # words of its exception, if those are what it is known by
    unsteady: bool = False  # it is known by giving different answers to one input


class Suite(Struct):
    cases: list[Case]
    expected: list[Observation]
    mistakes: list[Fingerprint]

    @property
    def is_random(self) -> bool:
        return any(isinstance(value, Sample) for seen in self.expected for value in seen.values())
