"""A synthetic REINFORCE with a learned baseline, and the factor gamma ** t."""

import numpy as np
import torch
from torch import nn


def network(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def play(env, policy):
    state, _ = env.reset()
    while True:
        with torch.no_grad():
            action = torch.multinomial(policy(torch.tensor(state)).softmax(0), 1).item()
        after, reward, terminated, truncated, _ = env.step(action)
        yield state, action, reward
        if terminated or truncated:
            return
        state = after


def train_reinforce(env, settings):
    size = env.observation_space.shape[0]
    policy, value = network(size, settings.hidden, env.action_space.n), network(size, settings.hidden, 1)
    optimiser = torch.optim.Adam([*policy.parameters(), *value.parameters()], lr=settings.learning_rate)
    steps = 0
    while steps < settings.steps:
        states, actions, rewards = (torch.tensor(np.array(each)) for each in zip(*play(env, policy), strict=True))
        length = len(rewards)
        steps += length
        discounts = settings.gamma ** torch.arange(length)
        returns = torch.stack([(rewards[t:].float() * discounts[: length - t]).sum() for t in range(length)])
        errors = returns - value(states).squeeze(1)
        log_probs = policy(states).log_softmax(1)[torch.arange(length), actions]
        loss = errors.square().mean() - (discounts * errors.detach() * log_probs).sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return policy
