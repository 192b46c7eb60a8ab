"""A synthetic right answer that learns, and lowers epsilon, only between episodes. It copies every 20 steps."""

import copy
import random
from collections import deque

import numpy as np
import torch
from torch import nn


def train_dqn(env, settings):
    width, choices = env.observation_space.shape[0], int(env.action_space.n)
    model = nn.Sequential(nn.Linear(width, 256), nn.LeakyReLU(), nn.Linear(256, choices)).double()
    old = copy.deepcopy(model)
    optimiser = torch.optim.Adam(model.parameters(), lr=settings.learning_rate)
    memory = deque(maxlen=settings.memory)
    taken = learned = 0
    while taken < settings.steps:
        share = min(1, taken / settings.steps / settings.exploration)
        epsilon = (1 - share) * settings.epsilon_start + share * settings.epsilon_end
        state, over = env.reset()[0], False
        while not over:
            chances = np.full(choices, epsilon / choices)
            chances[model(torch.tensor(state).double()).argmax()] += 1 - epsilon
            action = np.random.choice(choices, p=chances)
            next_state, reward, terminated, truncated, _ = env.step(action)
            memory.append((state, action, reward, next_state, terminated))
            state, over, taken = next_state, terminated or truncated, taken + 1
        while learned < taken:
            learned += 1
            if learned % 20 == 0:
                old = copy.deepcopy(model)
            if learned % settings.learn_every == 0:
                batch = random.sample(memory, min(len(memory), settings.batch_size))
                states, actions, rewards, next_states, ends = map(np.array, zip(*batch, strict=True))
                values = model(torch.tensor(states).double())
                wanted = values.detach().numpy().copy()
                future = old(torch.tensor(next_states).double()).detach().numpy().max(1)
                wanted[range(len(batch)), actions] = rewards + settings.gamma * future * (1 - ends)
                optimiser.zero_grad()
                nn.MSELoss()(values, torch.tensor(wanted)).backward()
                optimiser.step()
    return lambda states: model(states.double())
