"""The records of a rule: its cases, and what the probe saw of the reference and of each known mistake.

They are many, so they are stored as compressed MessagePack and unpacked only when they are used.
"""

import zlib
from functools import cached_property
from typing import Any

from msgspec import DecodeError, Struct, msgpack

from grader.errors import GraderFault
from grader.values import SIDE_CONDITIONS, Array, Case, Held, Observation, Sample, Value, arrays_in, aspect, contents

# How far a value may be from the recorded one: by this much more than rounding, or, where it is a choice,
# anywhere that this array of bools allows along its last axis.
Leeway = float | Array


class Record(Struct, omit_defaults=True, dict=True):
    """One case, and what a right answer does with it."""

    case: Case
    expected: Observation
    leeways: dict[str, Leeway] = {}  # by key of `expected`
    before: dict[str, Value] = {}  # the numbers of networks and containers, by path, as the probe would see them
    rows: int = 0  # of the result, if it has one for each row of a batch
    guard_room: dict[str, float] = {}  # by key: how much further a guard such as `+ 1e-8` could move the value

    def with_guards(self, key: str) -> Leeway:
        """The leeway within which an answer still passes, though with a note."""
        leeway = self.leeways.get(key, 0.0)
        return leeway if isinstance(leeway, Array) else leeway + self.guard_room.get(key, 0.0)

    @cached_property
    def given(self) -> dict[str, Value]:
        """What the arguments held before the call, by path."""
        return dict(pair for name, argument in self.case.items() for pair in arrays_in(name, argument)) | self.before

    @cached_property
    def untouched(self) -> Held:
        """The same, as a probe reports it."""
        return Held({path: contents(value) for path, value in self.given.items()})


class Trait(Struct):
    """Something that failures may have in common. Its masks are numbers, with the first case or row in bit 0."""

    words: str  # they complete "where ..."
    cases: bytes | None  # None for a trait that single rows have
    rows: bytes = b""
    is_stratum: bool = False


class Fingerprint(Struct, dict=True):
    """What the probe saw of one known mistake, in the public cases."""

    id: str
    message: str
    packed: bytes
    raises: str = ""  # words of its exception, if those are what it is known by
    unsteady: bool = False  # it gives different answers to one input
    packed_outcomes: bytes = b""

    @cached_property
    def outcomes(self) -> dict[int, list[Observation]]:
        """Of one that is unsteady: the values that it can give in a few small cases, by their numbers."""
        found: dict[int, list[Observation]] = {}
        return unpack(self.packed_outcomes, dict[int, list[Observation]]) if self.packed_outcomes else found

    @cached_property
    def seen(self) -> list[Observation | None]:
        """For each case, what differs from the reference; None where the mistake raised."""
        seen: list[Observation | None] = unpack(self.packed, list[Observation | None])
        return seen


class Suite(Struct, dict=True):
    packed: bytes
    mistakes: list[Fingerprint] = []
    packed_traits: bytes = b""
    returns: list[str] = []  # the names of the result's parts, which are then compared one by one
    watched: bool = False  # whether the probe sends what the arguments hold afterwards
    first_round: int = 1  # the number of cases, from the start, that covers every stratum once
    edges: int = 0  # the number of cases, at the end, that are edge cases

    @cached_property
    def records(self) -> list[Record]:
        records: list[Record] = unpack(self.packed, list[Record])
        return records

    @cached_property
    def traits(self) -> list[Trait]:
        """The author's own, and the strata. Any that a bundle holds after those, the judge reads off the inputs."""
        traits: list[Trait] = unpack(self.packed_traits, list[Trait]) if self.packed_traits else []
        return traits[: max((end for end, trait in enumerate(traits, 1) if trait.is_stratum), default=0)]

    def unpack_all(self) -> None:
        _ = [record.untouched for record in self.records], [mistake.seen for mistake in self.mistakes]

    @cached_property
    def cases(self) -> list[Case]:
        return [record.case for record in self.records]

    @cached_property
    def aspects(self) -> list[str]:
        """Those that the probe reports: first the values, in its order, and then the side conditions."""
        found = dict.fromkeys(aspect(key) for record in self.records for key in record.expected)
        return sorted(found, key=lambda each: each in SIDE_CONDITIONS)

    @cached_property
    def is_random(self) -> bool:
        return any(isinstance(value, Sample) for record in self.records for value in record.expected.values())


def pack(records: object) -> bytes:
    return zlib.compress(msgpack.encode(records))


def unpack(packed: bytes, kind: Any) -> Any:
    try:
        return msgpack.decode(zlib.decompress(packed), type=kind)
    except (zlib.error, DecodeError) as error:
        raise GraderFault(f"The bundle's records are damaged: {error}.") from None
