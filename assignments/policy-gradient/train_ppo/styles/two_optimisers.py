"""A buffer that finishes each path as it ends, returns-to-go for the critic, and an optimiser for each network."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Normal


def perceptron(inputs, hidden, outputs):
    return nn.Sequential(
        nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, outputs)
    )


class Actor(nn.Module):
    """The mean is kept inside the Box by a tanh."""

    def __init__(self, inputs, hidden, space):
        super().__init__()
        self.body, self.high = perceptron(inputs, hidden, space.shape[0]), torch.tensor(space.high)
        self.log_std = nn.Parameter(torch.full(space.shape, -0.5))

    def forward(self, x):
        return self.high * self.body(x).tanh(), self.log_std.exp()


def discounted_sums(numbers, discount):
    sums = np.array(numbers, dtype=np.float64)
    for t in reversed(range(len(sums) - 1)):
        sums[t] += discount * sums[t + 1]
    return sums


class Buffer:
    def __init__(self, gamma, lam):
        self.gamma, self.lam = gamma, lam
        self.states, self.actions, self.advantages, self.returns, self.rewards, self.values = [], [], [], [], [], []

    def finish_path(self, last_value):
        values = np.array([*self.values, last_value])
        errors = np.array(self.rewards) + self.gamma * values[1:] - values[:-1]
        self.advantages.extend(discounted_sums(errors, self.gamma * self.lam))
        self.returns.extend(discounted_sums([*self.rewards, last_value], self.gamma)[:-1])
        self.rewards, self.values = [], []


def train_ppo(env, settings):
    inputs = env.observation_space.shape[0]
    actor, critic = Actor(inputs, settings.hidden, env.action_space), perceptron(inputs, settings.hidden, 1)
    actor_optimiser = torch.optim.Adam(actor.parameters(), settings.learning_rate)
    critic_optimiser = torch.optim.Adam(critic.parameters(), settings.learning_rate)
    state = torch.tensor(env.reset(seed=settings.seed)[0])
    for _ in range(settings.steps // settings.rollout):
        buffer = Buffer(settings.gamma, settings.lam)
        with torch.no_grad():
            for t in range(settings.rollout):
                mean, std = actor(state)
                action = mean + std * torch.randn_like(mean)
                following, reward, terminated, truncated, _ = env.step(action.numpy())
                buffer.states.append(state)
                buffer.actions.append(action)
                buffer.rewards.append(reward)
                buffer.values.append(critic(state).item())
                state = torch.tensor(following)
                if terminated or truncated or t == settings.rollout - 1:
                    buffer.finish_path(0.0 if terminated else critic(state).item())
                if terminated or truncated:
                    state = torch.tensor(env.reset()[0])
            states, actions = torch.stack(buffer.states), torch.stack(buffer.actions)
            old = Normal(*actor(states)).log_prob(actions).sum(-1)
        advantages, returns = torch.tensor(buffer.advantages).float(), torch.tensor(buffer.returns).float()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        for _ in range(settings.epochs):
            ratio = (Normal(*actor(states)).log_prob(actions).sum(-1) - old).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            (-torch.min(ratio * advantages, clipped * advantages).mean()).backward()
            actor_optimiser.step()
            actor_optimiser.zero_grad()
        for _ in range(settings.epochs):
            ((critic(states)[:, 0] - returns) ** 2).mean().backward()
            critic_optimiser.step()
            critic_optimiser.zero_grad()
    return actor, critic
