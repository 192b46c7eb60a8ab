import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from numpy.random import Generator

from batch import Batch
from grader.authoring import Case, Task
from mistakes import Mistakes


# How many rows each push has, given the capacity.
def part_filled(capacity: int) -> list[int]:
    return [1, 2]


def exactly_full(capacity: int) -> list[int]:
    return [2, capacity - 3, 1]


def one_too_many(capacity: int) -> list[int]:
    return [1] * (capacity + 1)


def across_the_end(capacity: int) -> list[int]:
    """Half as much again as fits."""
    return [3, capacity - 4, 3, capacity // 2 - 2]


def whole_capacity(capacity: int) -> list[int]:
    return [capacity, 2, capacity]


def round_and_round(capacity: int) -> list[int]:
    return [capacity - 1] * 5


def one_at_a_time(capacity: int) -> list[int]:
    return [1, 1, 1]


def draw(
    rng: Generator,
    pushes: Callable[[int], list[int]] = across_the_end,
    capacities: Sequence[int] = (8, 9, 10),
    count: int | None = 4,
    state_shape: Sequence[int] | None = None,
    state_type: str = "float32",
    second_in_use: bool = False,
) -> Case:
    """Without a `count`, each sample is as large as the buffer."""
    capacity = int(rng.choice(capacities))
    return {
        "capacity": capacity,
        "rows in each push": pushes(capacity),
        "rows in each sample": count or min(capacity, sum(pushes(capacity))),
        "shape of a state": [int(rng.integers(2, 6))] if state_shape is None else list(state_shape),
        "type of a state": state_type,
        "a second buffer is in use": second_in_use,
    }


task = Task(
    strata={
        "the buffer is not yet full": partial(draw, pushes=part_filled, count=1),
        "the buffer is exactly full": partial(draw, pushes=exactly_full),
        "single rows are pushed until one must go": partial(draw, pushes=one_too_many),
        "a push crosses the end of the storage": draw,
        "a push is as large as the capacity": partial(draw, pushes=whole_capacity),
        "the buffer fills several times over": partial(draw, pushes=round_and_round),
        "a sample is as large as the buffer": partial(draw, count=None),
        "the capacity is 1": partial(draw, pushes=one_at_a_time, capacities=[1], count=1),
        "the buffer is large": partial(draw, capacities=range(260, 280), count=70),
        "a state is an image of bytes": partial(draw, state_shape=[1, 2, 2], state_type="uint8"),
        "a state is one integer": partial(draw, state_shape=[], state_type="int64"),
        "states are float64": partial(draw, state_type="float64"),
        "two buffers are in use": partial(draw, second_in_use=True),
    },
    draws=1,
)
task.equivalents = {
    "zip: drop strict=True": "every batch has the same six fields",
    "strict=True -> strict=False": "every batch has the same six fields",
    "min: swap self.pushed and self.capacity": "min is symmetric",
}


class Ring:
    """A right buffer, of which each mistake changes one part."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.pushed = capacity, 0
        self.rows: list[Any] = []

    def push(self, batch: Batch) -> None:
        for row in zip(*self.kept(batch), strict=True):
            self.store(row)
            self.pushed += 1

    def kept(self, batch: Batch) -> Batch:
        return Batch(*(field.clone() for field in batch))

    def store(self, row: Any) -> None:
        slot = self.pushed % self.capacity
        self.rows[slot : slot + 1] = [row]

    def slots(self, count: int) -> list[int]:
        return random.choices(range(len(self.rows)), k=count)

    def row(self, slot: int) -> Any:
        return self.rows[slot]

    def gather(self, slots: list[int]) -> Batch:
        return Batch(*map(torch.stack, zip(*map(self.row, slots), strict=True)))

    def sample(self, count: int) -> Batch:
        return self.gather(self.slots(count))

    def __len__(self) -> int:
        return len(self.rows)


# A mistake is a subclass, and its name is its id.
buffers = Mistakes()


@buffers.add
class empty_slots_sampled(Ring):
    """Before the buffer is full, you draw rows that were never pushed. Do you draw from the whole capacity?"""

    def slots(self, count: int) -> list[int]:
        return random.choices(range(self.capacity), k=count)

    def row(self, slot: int) -> Any:
        return self.rows[slot] if slot < len(self.rows) else tuple(map(torch.zeros_like, self.rows[0]))


@buffers.add
class sampled_below_pointer(Ring):
    """Once the buffer has wrapped round, you draw only from below the write position. The slots above it are full
    too."""

    def slots(self, count: int) -> list[int]:
        return random.choices(range(self.pushed % self.capacity), k=count)


@buffers.add
class one_slot_short(Ring):
    """Your buffer holds one transition fewer than its capacity. Does it wrap round one slot early?"""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity - 1)


@buffers.add_spelling(of=one_slot_short)
class one_slot_short_but_counted(one_slot_short):
    def __len__(self) -> int:
        return min(self.pushed, self.capacity + 1)


@buffers.add
class one_slot_over(Ring):
    """Your buffer holds one transition more than its capacity."""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity + 1)


@buffers.add
class never_evicts(Ring):
    """Your buffer grows past its capacity. When it is full, the oldest transition should go."""

    def store(self, row: Any) -> None:
        self.rows.append(row)


@buffers.add
class evicts_newest(Ring):
    """When your buffer is full, a recent transition is lost. It should be the oldest."""

    def store(self, row: Any) -> None:
        if len(self.rows) < self.capacity:
            self.rows.append(row)


@buffers.add_spelling(of=evicts_newest)
class replaces_the_last(Ring):
    def store(self, row: Any) -> None:
        self.rows[self.capacity - 1 :] = [row]


@buffers.add
class fields_sampled_apart(Ring):
    """A row of your sample mixes the fields of different transitions. Draw the indices once, for all the fields."""

    def sample(self, count: int) -> Batch:
        return Batch(*(self.gather(self.slots(count))[field] for field in range(len(Batch._fields))))


@buffers.add
class rewards_damaged(Ring):
    """The rewards come back without their fractions. Are they stored as integers?"""

    def kept(self, batch: Batch) -> Batch:
        return super().kept(batch._replace(rewards=batch.rewards.long()))


@buffers.add
class types_changed(Ring):
    """Some fields come back in another type than was pushed. Take each field's type from the batch."""

    floats: ClassVar[Sequence[str]] = Batch._fields

    def kept(self, batch: Batch) -> Batch:
        return super().kept(batch._replace(**{name: getattr(batch, name).float() for name in self.floats}))


@buffers.add_spelling(of=types_changed)
class flags_as_floats(types_changed):
    floats = ("terminated", "truncated")


@buffers.add_spelling(of=types_changed)
class states_as_floats(types_changed):
    floats = ("states", "next_states")


@buffers.add_spelling(of=types_changed)
class flags_and_states_as_floats(types_changed):
    floats = ("states", "next_states", "terminated", "truncated")


@buffers.add
class states_flattened(Ring):
    """The states come back in another shape than was pushed."""

    def kept(self, batch: Batch) -> Batch:
        rows = len(batch.actions)
        flat = batch._replace(states=batch.states.reshape(rows, -1), next_states=batch.next_states.reshape(rows, -1))
        return super().kept(flat)


@buffers.add
class next_state_from_next_slot(Ring):
    """Your `next_states` are the states of other transitions. The next slot's state is something else, so store s'
    too."""

    def gather(self, slots: list[int]) -> Batch:
        following = super().gather([(slot + 1) % len(self.rows) for slot in slots])
        return super().gather(slots)._replace(next_states=following.states)


@buffers.add
class fields_swapped(Ring):
    """Two of the fields come back in each other's places."""

    def kept(self, batch: Batch) -> Batch:
        return super().kept(batch._replace(states=batch.next_states, next_states=batch.states))


@buffers.add_spelling(of=fields_swapped)
class flags_swapped(Ring):
    def kept(self, batch: Batch) -> Batch:
        return super().kept(batch._replace(terminated=batch.truncated, truncated=batch.terminated))


@buffers.add
class keeps_a_reference(Ring):
    """You keep the caller's own tensors, which it then overwrites. Store a copy."""

    def kept(self, batch: Batch) -> Batch:
        return batch


@buffers.add
class not_random(Ring):
    """Your draws are not independent: you return the same transitions each time, or a run of neighbours."""

    def slots(self, count: int) -> list[int]:
        return list(range(count))


@buffers.add_spelling(of=not_random)
class a_run_that_wraps_round(Ring):
    def slots(self, count: int) -> list[int]:
        start = random.randrange(len(self))
        return [(start + step) % len(self) for step in range(count)]


@buffers.add
class wrong_length(Ring):
    """Your length is the capacity, the write position or the number of rows pushed. It should be how many are stored
    now."""

    def __len__(self) -> int:
        return self.capacity


@buffers.add_spelling(of=wrong_length)
class write_position_as_length(Ring):
    def __len__(self) -> int:
        return self.pushed % self.capacity


@buffers.add_spelling(of=wrong_length)
class rows_pushed_as_length(Ring):
    def __len__(self) -> int:
        return self.pushed


@buffers.add
class sampling_removes(Ring):
    """Your buffer is shorter after sampling. The transitions should stay."""

    def sample(self, count: int) -> Batch:
        batch = super().sample(count)
        del self.rows[:count]
        return batch


@buffers.add
class storage_shared(Ring):
    """A buffer of yours holds transitions that were pushed into another. Create the storage in `__init__`, not in the
    class or a default argument."""

    shared: ClassVar[list[Any]] = []

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self.rows = self.shared


@buffers.add
class modulo_bias(Ring):
    """Some transitions come up more often than others. Do you draw below the number pushed? Draw below the number
    stored."""

    def slots(self, count: int) -> list[int]:
        return [random.randrange(self.pushed) % self.capacity for _ in range(count)]


buffers.add_to(task)
