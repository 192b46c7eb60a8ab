"""Part of a synthetic right answer: a replay memory of torch tensors."""

import torch


class Buffer:
    def __init__(self, capacity, width):
        self.rows = torch.empty(capacity, 2 * width + 3)
        self.width, self.count = width, 0

    def add(self, state, action, reward, terminated, next_state):
        row = [*state.tolist(), action, reward, float(terminated), *next_state.tolist()]
        self.rows[self.count % len(self.rows)] = torch.tensor(row)
        self.count += 1

    def sample(self, size):
        batch = self.rows[torch.randint(min(self.count, len(self.rows)), (size,))]
        return batch.split([self.width, 1, 1, 1, self.width], dim=1)
