"""A synthetic DQN with two bugs, for `grade diagnose` to find."""

import copy
import random

import gymnasium
import numpy as np
import torch
from torch import nn

GAMMA, BATCH_SIZE = 0.97, 64

env = gymnasium.make("CartPole-v1")
online = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))
target = copy.deepcopy(online)
optimiser = torch.optim.Adam(online.parameters(), lr=1e-3)
memory: list[tuple[object, ...]] = []

state, _ = env.reset()
for step in range(20_000):
    explores = random.random() < max(0.05, 1 - step / 4000)
    action = env.action_space.sample() if explores else int(online(torch.tensor(state)).argmax())
    next_state, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, next_state, terminated or truncated))
    state = env.reset()[0] if terminated or truncated else next_state
    if step < 200:
        continue

    columns = zip(*random.sample(memory, BATCH_SIZE), strict=True)
    states, actions, rewards, next_states, ended = (torch.tensor(np.array(each)) for each in columns)
    with torch.no_grad():
        targets = rewards.float() + GAMMA * target(next_states).amax(dim=1) * ~ended
    loss = nn.functional.mse_loss(online(states).gather(1, actions[:, None])[:, 0], targets)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    for follower, leader in zip(target.parameters(), online.parameters(), strict=True):
        follower.data.lerp_(leader.data, 0.99)
