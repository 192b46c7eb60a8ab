import torch
from torch import nn


class Normaliser(nn.Module):
    """Scales observations by running statistics, which change only between rollouts."""

    def __init__(self, size):
        super().__init__()
        self.count, self.mean, self.square = 500, torch.zeros(size), torch.ones(size)

    def update(self, batch):
        self.count += len(batch)
        self.mean += (batch - self.mean).sum(0) / self.count
        self.square += (batch**2 - self.square).sum(0) / self.count

    def forward(self, x):
        return (x - self.mean) / (self.square - self.mean**2 + 0.1).sqrt()


class Head(nn.Sequential):
    def __init__(self, normaliser, inputs, hidden, outputs):
        body = [nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ELU(), nn.Linear(hidden, hidden), nn.ELU()]
        super().__init__(normaliser, *body, nn.Linear(hidden, outputs))


class Actor(nn.Module):
    def __init__(self, normaliser, inputs, hidden, parts):
        super().__init__()
        self.mean = Head(normaliser, inputs, hidden, parts)
        self.log_std = nn.Parameter(torch.full([parts], -0.8))

    def forward(self, x):
        return self.mean(x), self.log_std.exp()
