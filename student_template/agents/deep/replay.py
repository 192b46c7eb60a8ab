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
        raise NotImplementedError("ReplayBuffer is not written yet.")

    def push(self, batch: Batch) -> None:
        """Store a copy of each row of `batch`, the first row being the oldest.

        The caller may overwrite its tensors afterwards.
        States may be of any shape and type, which are the same in every push.

        Input ranges:
            batch.states: [B, ...]
            1 <= B <= capacity
        """
        raise NotImplementedError("ReplayBuffer is not written yet.")

    def sample(self, count: int) -> Batch:
        """Return `count` whole transitions, with the shapes and types that were pushed.

        Every stored transition is equally likely, with or without replacement, and each call draws
        afresh. Nothing is removed.

        Input ranges:
            1 <= count <= len(self)
        """
        raise NotImplementedError("ReplayBuffer is not written yet.")

    def __len__(self) -> int:
        """Return how many transitions are stored now."""
        raise NotImplementedError("ReplayBuffer is not written yet.")
