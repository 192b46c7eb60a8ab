"""A synthetic right answer: prioritized replay, RMSprop at its own rate, a fixed warm-up and a copy every 200 steps."""

import copy

import numpy as np
import torch
from torch import nn


def train_dqn(env, settings):
    rng = np.random.default_rng(settings.seed)
    width, choices, units = env.observation_space.shape[0], int(env.action_space.n), settings.hidden
    net = nn.Sequential(nn.Linear(width, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU())
    net.append(nn.Linear(units, choices))
    target = copy.deepcopy(net)
    optimiser = torch.optim.RMSprop(net.parameters(), lr=1e-3, alpha=0.95, eps=1e-2)
    items, priorities = [None] * settings.memory, np.zeros(settings.memory)
    state, _ = env.reset(seed=settings.seed)
    for step in range(settings.steps + 1):
        fall = (settings.epsilon_start - settings.epsilon_end) * step / (settings.exploration * settings.steps)
        explore = rng.random() < max(settings.epsilon_end, settings.epsilon_start - fall)
        action = rng.integers(choices) if explore else net(torch.tensor(state)).argmax()
        next_state, reward, terminated, truncated, _ = env.step(action)
        items[step % settings.memory] = (state, int(action), np.float32(reward), next_state, terminated)
        priorities[step % settings.memory] = max(priorities.max(), 1e-2)
        state = env.reset()[0] if terminated or truncated else next_state
        if step >= 100 and step % settings.learn_every == 0:
            chances = priorities / priorities.sum()
            rows = rng.choice(settings.memory, settings.batch_size, p=chances)
            columns = zip(*(items[row] for row in rows), strict=True)
            states, actions, rewards, next_states, ends = (torch.tensor(np.array(column)) for column in columns)
            targets = rewards + settings.gamma * target(next_states).amax(1).masked_fill(ends, 0).detach()
            errors = net(states)[range(len(rows)), actions] - targets
            weights = torch.tensor(chances[rows] ** -1.0)
            optimiser.zero_grad()
            (weights / weights.mean() * errors**2).mean().backward()
            optimiser.step()
            priorities[rows] = (errors.detach().abs().numpy() + 1e-2) ** 0.6
        if step % 200 == 0:
            target.load_state_dict(net.state_dict())
    return net
