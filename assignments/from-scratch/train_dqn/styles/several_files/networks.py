"""Part of a synthetic right answer: a dueling network with layer normalisation and orthogonal weights."""

from torch import nn


class Dueling(nn.Module):
    def __init__(self, inputs, hidden, actions):
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(inputs, hidden), nn.LayerNorm(hidden), nn.ELU(), nn.Linear(hidden, hidden), nn.ELU()
        )
        self.value, self.advantage = nn.Linear(hidden, 1), nn.Linear(hidden, actions)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, states):
        features = self.body(states)
        advantage = self.advantage(features)
        return self.value(features) + advantage - advantage.mean(dim=-1, keepdim=True)
