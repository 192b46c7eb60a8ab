"""Experience replay: learn from a random handful of recent transitions, not from the latest alone."""

import torch

from batch import Batch


class ReplayBuffer:
    """Holds the latest `capacity` transitions; when it is full, each new one replaces the oldest."""

    def __init__(self, capacity: int) -> None:
        """Start empty. Buffers share nothing with each other.

        Input ranges:
            capacity >= 1
        """
        # BEGIN SOLUTION
        self.capacity = capacity
        self.pushed = 0
        self.fields: list[torch.Tensor] = []
        # END SOLUTION

    def push(self, batch: Batch) -> None:
        """Store a copy of each row of `batch`, the first row being the oldest.

        The caller may overwrite its tensors afterwards.
        States may be of any shape and type, which are the same in every push.

        Input ranges:
            batch.states: [B, ...]
            1 <= B <= capacity
        """
        # BEGIN SOLUTION
        if not self.fields:
            self.fields = [field.new_zeros((self.capacity, *field.shape[1:])) for field in batch]
        slots = (self.pushed + torch.arange(len(batch.actions))) % self.capacity
        for stored, field in zip(self.fields, batch, strict=True):
            stored.index_copy_(0, slots, field)
        self.pushed += len(slots)
        # END SOLUTION

    def sample(self, count: int) -> Batch:
        """Return `count` whole transitions, with the shapes and types that were pushed.

        Every stored transition is equally likely, with or without replacement, and each call draws
        afresh. Nothing is removed.

        Input ranges:
            1 <= count <= len(self)
        """
        # BEGIN SOLUTION
        drawn = torch.randint(len(self), (count,))
        return Batch(*(stored.index_select(0, drawn) for stored in self.fields))
        # END SOLUTION

    def __len__(self) -> int:
        """Return how many transitions are stored now."""
        # BEGIN SOLUTION
        return min(self.pushed, self.capacity)
        # END SOLUTION
