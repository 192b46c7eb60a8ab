"""A synthetic right answer: a ring of NumPy arrays, a warm-up of random steps, and a hard copy every 100 steps."""

import numpy as np
import torch
from torch import nn


def make_network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, outputs))


def train_dqn(env, settings):
    rng = np.random.default_rng(settings.seed)
    width, choices, size = env.observation_space.shape[0], int(env.action_space.n), settings.memory
    q, q_target = make_network(width, choices), make_network(width, choices)
    q_target.load_state_dict(q.state_dict())
    optimiser = torch.optim.Adam(q.parameters(), lr=settings.learning_rate)
    obs_buf, next_buf = np.zeros((size, width), np.float32), np.zeros((size, width), np.float32)
    act_buf, rew_buf, end_buf = np.zeros(size, np.int64), np.zeros(size, np.float32), np.zeros(size, np.float32)
    warm_up = settings.steps // 10
    slope = (settings.epsilon_end - settings.epsilon_start) / (settings.exploration * settings.steps)

    obs, _ = env.reset(seed=settings.seed)
    for t in range(settings.steps):
        if t < warm_up or rng.random() < max(slope * t + settings.epsilon_start, settings.epsilon_end):
            action = rng.integers(choices)
        else:
            action = q(torch.Tensor(obs)).argmax().numpy()
        new_obs, reward, terminated, truncated, _ = env.step(action)
        i = t % size
        obs_buf[i], act_buf[i], rew_buf[i], next_buf[i], end_buf[i] = obs, action, reward, new_obs, terminated
        obs = env.reset()[0] if terminated or truncated else new_obs
        if t > warm_up and t % settings.learn_every == 0:
            rows = rng.integers(min(t + 1, size), size=settings.batch_size)
            best = q_target(torch.from_numpy(next_buf[rows])).detach().numpy().max(axis=1)
            y = rew_buf[rows] + settings.gamma * best * (1 - end_buf[rows])
            predicted = q(torch.from_numpy(obs_buf[rows]))[np.arange(len(rows)), act_buf[rows]]
            ((predicted - torch.from_numpy(y)) ** 2).mean().backward()
            optimiser.step()
            optimiser.zero_grad(set_to_none=False)
        if t % 100 == 0:
            q_target.load_state_dict(q.state_dict())
    return q
