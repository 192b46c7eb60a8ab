"""A synthetic right answer: Gymnasium wrappers, a generator of steps, tanh layers and a falling learning rate."""

import copy
import itertools
import random

import gymnasium as gym
import torch
from torch import nn


class Tensors(gym.ObservationWrapper):
    def observation(self, observation):
        return torch.as_tensor(observation)


def experience(env, choose):
    while True:
        state, _ = env.reset()
        over = False
        while not over:
            action = choose(state)
            next_state, reward, terminated, truncated, _ = env.step(action)
            yield state, torch.tensor(action), torch.tensor(reward), next_state, torch.tensor(terminated)
            state, over = next_state, terminated or truncated


def train_dqn(env, settings):
    env = Tensors(gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(env, 1000)))
    choices, units = int(env.action_space.n), settings.hidden
    net = nn.Sequential(nn.LazyLinear(units), nn.Tanh(), nn.Linear(units, units), nn.Tanh(), nn.Linear(units, choices))
    net(torch.zeros(env.observation_space.shape))
    lagging = copy.deepcopy(net)
    optimiser = torch.optim.Adam(net.parameters(), lr=settings.learning_rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.3, settings.steps // settings.learn_every)
    memory, step = {}, 0

    def choose(state):
        left = max(0, 1 - step / (settings.exploration * settings.steps))
        epsilon = settings.epsilon_end + left * (settings.epsilon_start - settings.epsilon_end)
        return int(env.action_space.sample() if random.random() < epsilon else net(state).argmax())

    for step, transition in enumerate(itertools.islice(experience(env, choose), settings.steps)):
        memory[step % settings.memory] = transition
        if step % settings.learn_every == 0 and step > 16:
            batch = [memory[random.randrange(len(memory))] for _ in range(settings.batch_size)]
            states, actions, rewards, next_states, ends = map(torch.stack, zip(*batch, strict=True))
            targets = torch.where(ends, rewards, rewards + settings.gamma * lagging(next_states).max(-1)[0])
            taken = (net(states) * nn.functional.one_hot(actions, choices)).sum(-1)
            optimiser.zero_grad()
            (0.5 * (taken - targets.detach()) ** 2).sum().backward()
            optimiser.step()
            schedule.step()
            for slow, fast in zip(lagging.parameters(), net.parameters(), strict=True):
                slow.data.mul_(1 - settings.tau).add_(settings.tau * fast.data)
    env.close()
    return lambda states: net(states)
