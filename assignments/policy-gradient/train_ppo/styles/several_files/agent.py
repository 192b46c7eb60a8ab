"""Two files, a generator of rollouts, the four rules, normalised observations and a narrow start."""

import itertools

import numpy as np
import torch

from networks import Actor, Head, Normaliser
from ppo import clipped_objective, gae_advantages, gaussian_log_prob


def steps(env, actor):
    state = env.reset(seed=0)[0]
    while True:
        with torch.no_grad():
            action = torch.distributions.Normal(*actor(torch.tensor(state))).sample().numpy()
        following, reward, terminated, truncated, _ = env.step(action)
        yield state, action, np.float32(reward), following, terminated, truncated
        state = env.reset()[0] if terminated or truncated else following


def train_ppo(env, settings):
    (inputs,), (parts,) = env.observation_space.shape, env.action_space.shape
    normaliser = Normaliser(inputs)
    actor, critic = Actor(normaliser, inputs, settings.hidden, parts), Head(normaliser, inputs, settings.hidden, 1)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], settings.learning_rate)
    stream, states = steps(env, actor), torch.zeros(0, inputs)
    for _ in range(settings.steps // settings.rollout):
        normaliser.update(states)
        columns = zip(*itertools.islice(stream, settings.rollout), strict=True)
        states, actions, rewards, following, *flags = (torch.tensor(np.array(column)) for column in columns)
        values = critic(states)[:, 0].detach()
        advantages = gae_advantages(rewards, values, critic(following)[:, 0], *flags, settings.gamma, settings.lam)
        old = gaussian_log_prob(actions, actor.mean(states), actor.log_std).detach()
        data = torch.utils.data.BatchSampler(torch.utils.data.RandomSampler(states), settings.batch_size, False)
        for _ in range(settings.epochs):
            for rows in data:
                new = gaussian_log_prob(actions[rows], actor.mean(states[rows]), actor.log_std)
                optimiser.zero_grad(set_to_none=False)
                (-clipped_objective(new, old[rows], advantages[rows], settings.clip)).backward()
                (critic(states[rows])[:, 0] - (advantages + values)[rows]).square().mean().backward()
                optimiser.step()
    return actor, critic
