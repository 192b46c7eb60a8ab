import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from batch import Batch
from grader.authoring import Case, Task
from grader.parts.mistakes import Replay, Rewards, Storage


def across_the_end(capacity: int) -> list[int]:
    """Half as much again as fits."""
    return [3, capacity - 4, 3, capacity // 2 - 2]


def draw(
    rng: Generator,
    pushes: Callable[[int], list[int]] = across_the_end,
    capacities: Sequence[int] = (8, 9, 10),
    count: int | None = 4,
    state_shape: Sequence[int] | None = None,
    state_type: str = "float32",
    is_blank: bool = False,
    second_in_use: bool = False,
) -> Case:
    """`pushes` gives the rows of each push. Without a `count`, each sample is as large as the buffer."""
    capacity = int(rng.choice(capacities))
    return {
        "capacity": capacity,
        "rows in each push": pushes(capacity),
        "rows in each sample": count or min(capacity, sum(pushes(capacity))),
        "shape of a state": [int(rng.integers(2, 6))] if state_shape is None else list(state_shape),
        "type of a state": state_type,
        "every state and reward is 0": is_blank,
        "a second buffer is in use": second_in_use,
    }


task = Task(
    strata={
        "the buffer is not yet full": partial(draw, pushes=lambda capacity: [1, 2], count=1),
        "the buffer is exactly full": partial(draw, pushes=lambda capacity: [2, capacity - 3, 1]),
        "single rows are pushed until one must go": partial(draw, pushes=lambda capacity: [1] * (capacity + 1)),
        "a push as large as the capacity follows a smaller one": partial(draw, pushes=lambda capacity: [2, capacity]),
        "a push crosses the end of the storage": draw,
        "a push is as large as the capacity": partial(draw, pushes=lambda capacity: [capacity, 2, capacity]),
        "the buffer fills several times over": partial(draw, pushes=lambda capacity: [capacity - 1] * 5),
        "a sample is as large as the buffer": partial(draw, count=None),
        "the capacity is 1": partial(draw, pushes=lambda capacity: [1, 1, 1], capacities=[1], count=1),
        "the buffer is large": partial(draw, capacities=range(260, 280), count=70),
        "a state is an image of bytes": partial(draw, state_shape=[1, 2, 2], state_type="uint8"),
        "a state is one integer": partial(draw, state_shape=[], state_type="int64"),
        "a state is one number in a vector": partial(draw, state_shape=[1], count=1),
        "states are float64": partial(draw, state_type="float64"),
        "every state and reward is 0": partial(draw, is_blank=True),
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

    spare = 0  # slots beyond its capacity

    def __init__(self, capacity: int) -> None:
        self.capacity, self.pushed = capacity + self.spare, 0
        self.rows = self.storage()
        self.columns: list[Any] = []  # the rows, stacked once for all the samples until the next push

    def storage(self) -> list[Any]:
        return []

    def push(self, batch: Batch) -> None:
        for row in zip(*self.kept(batch), strict=True):
            slot = self.slot()
            self.rows[slot : slot + 1] = [[field.numpy() for field in row]]  # NumPy picks rows in half the time
            self.pushed += 1
        self.columns = []

    def kept(self, batch: Batch) -> Batch:
        return Batch(*(field.clone() for field in batch))

    def slot(self) -> int:
        return self.pushed % self.capacity

    def slots(self, count: int) -> list[int]:
        return random.choices(range(self.drawn_below()), k=count)

    def drawn_below(self) -> int:
        return len(self.rows)

    def gather(self, slots: list[int]) -> Batch:
        """A slot past the last row holds zeros."""
        if not self.columns:
            self.columns = [np.array([*column, np.zeros_like(column[0])]) for column in zip(*self.rows, strict=True)]
        places = np.array(slots)
        return Batch(*[torch.from_numpy(column.take(places, 0, mode="clip")) for column in self.columns])

    def sample(self, count: int) -> Batch:
        return self.gather(self.slots(count))

    def __len__(self) -> int:
        return len(self.rows)

    def stored(self) -> int:
        return min(self.pushed, self.capacity)


def ring(**members: Any) -> type:
    """A Ring with these members in place of its own."""
    return type("WrongRing", (Ring,), members)


def keeping(change: Callable[[Batch], Batch]) -> type:
    return ring(kept=lambda self, batch: Ring.kept(self, change(batch)))


def converting(names: Sequence[str], convert: Callable[[torch.Tensor], torch.Tensor]) -> type:
    return keeping(lambda batch: batch._replace(**{name: convert(getattr(batch, name)) for name in names}))


def swapping(one: str, other: str) -> type:
    return keeping(lambda batch: batch._replace(**{one: getattr(batch, other), other: getattr(batch, one)}))


task.wrong(Replay.ONE_SLOT_OVER, ring(spare=1))
task.wrong(Replay.ONE_SLOT_SHORT, ring(spare=-1))
task.wrong(Replay.ONE_SLOT_SHORT, ring(spare=-1, __len__=lambda self: min(self.pushed, self.capacity + 1)))
task.wrong(Replay.MEMORY_NOT_LIMITED, ring(slot=lambda self: self.pushed))
task.wrong(Replay.MEMORY_KEEPS_OLDEST, ring(slot=lambda self: min(self.pushed, self.capacity - 1)))
task.wrong(
    Replay.MEMORY_KEEPS_OLDEST, ring(slot=lambda self: self.pushed, drawn_below=Ring.stored, __len__=Ring.stored)
)
task.wrong(Replay.WRONG_LENGTH, ring(__len__=lambda self: self.capacity), ring(__len__=Ring.slot))
task.wrong(Replay.WRONG_LENGTH, ring(__len__=lambda self: self.pushed))
SHARED: list[Any] = []
task.wrong(Replay.ONE_STORAGE_FOR_ALL, ring(storage=lambda self: SHARED))

task.wrong(Replay.EMPTY_SLOTS_SAMPLED, ring(drawn_below=lambda self: self.capacity))
task.wrong(Replay.SAMPLED_BELOW_POINTER, ring(drawn_below=Ring.slot))
task.wrong(Replay.NOT_RANDOM, ring(slots=lambda self, count: list(range(count))))

STATES, FLAGS = ("states", "next_states"), ("terminated", "truncated")
task.wrong(Storage.KEEPS_A_REFERENCE, ring(kept=lambda self, batch: batch))
task.wrong(Storage.FIELDS_SWAPPED, swapping(*STATES), swapping(*FLAGS))
task.wrong(Storage.STATES_FLATTENED, converting(STATES, lambda states: states.reshape(len(states), -1)))
task.wrong(Rewards.REWARDS_ROUNDED, converting(["rewards"], torch.Tensor.long))
for names in (Batch._fields, STATES, FLAGS, STATES + FLAGS):
    task.wrong(Storage.TYPES_CHANGED, converting(names, torch.Tensor.float))


@task.mistake(Replay.MODULO_BIAS)
class DrawAmongAllPushed(Ring):
    def slots(self, count: int) -> list[int]:
        return [serial % self.capacity for serial in random.choices(range(self.pushed), k=count)]


@task.mistake(Replay.NOT_RANDOM)
class OneRun(Ring):
    def slots(self, count: int) -> list[int]:
        start = random.randrange(len(self))
        return [(start + step) % len(self) for step in range(count)]


@task.mistake(Replay.FIELDS_SAMPLED_APART)
class DrawForEachField(Ring):
    def sample(self, count: int) -> Batch:
        return Batch(*(self.gather(self.slots(count))[field] for field in range(len(Batch._fields))))


@task.mistake(Storage.NEXT_STATE_FROM_NEXT_SLOT)
class WithoutNextStates(Ring):
    def gather(self, slots: list[int]) -> Batch:
        following = super().gather([(slot + 1) % len(self.rows) for slot in slots])
        return super().gather(slots)._replace(next_states=following.states)


@task.mistake(Replay.SAMPLING_REMOVES)
class Draining(Ring):
    def sample(self, count: int) -> Batch:
        batch = super().sample(count)
        del self.rows[:count]
        return batch
