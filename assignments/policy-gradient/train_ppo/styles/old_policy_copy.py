"""A frozen copy of the actor acts. The log of the standard deviation comes from the network, and episodes are the
outer loop."""

import copy

import numpy as np
import torch
from torch import nn
from torch.distributions import MultivariateNormal


class Actor(nn.Module):
    def __init__(self, inputs, parts, hidden):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, hidden), nn.Tanh(), nn.Linear(hidden, 2 * parts)
        )

    def forward(self, x):
        mean, log_std = self.layers(x).chunk(2, dim=-1)
        return mean, (log_std - 0.3).clamp(-5, 2).exp()

    def distribution(self, x):
        mean, std = self(x)
        return MultivariateNormal(mean, scale_tril=torch.diag_embed(std), validate_args=False)


class Learner:
    def __init__(self, inputs, parts, settings):
        self.settings, self.memory = settings, []
        self.actor = Actor(inputs, parts, settings.hidden)
        self.old_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.critic = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))
        groups = [{"params": self.actor.parameters()}, {"params": self.critic.parameters()}]
        self.optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate)

    def act(self, state):
        return torch.normal(*self.old_actor(torch.tensor(state))).numpy()

    def remember(self, *step):
        self.memory.append(step)
        if len(self.memory) == self.settings.rollout:
            self.learn(*(torch.tensor(np.array(column)) for column in zip(*self.memory, strict=True)))
            self.old_actor.load_state_dict(self.actor.state_dict())
            self.memory.clear()

    def learn(self, states, actions, rewards, following, terminated, truncated):
        settings = self.settings
        with torch.no_grad():
            values = self.critic(states).flatten()
            errors = rewards.float() + settings.gamma * self.critic(following).flatten() * ~terminated - values
        advantages = errors.clone()
        for t in reversed(range(len(errors) - 1)):
            if not (terminated[t] or truncated[t]):
                advantages[t] += settings.gamma * settings.lam * advantages[t + 1]
        old = self.old_actor.distribution(states).log_prob(actions)
        for _ in range(settings.epochs):
            for rows in torch.arange(len(states)).split(settings.batch_size):
                policy = self.actor.distribution(states[rows])
                ratio = (policy.log_prob(actions[rows]) - old[rows]).exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows])
                loss = loss + 0.5 * (self.critic(states[rows]).flatten() - (advantages + values)[rows]) ** 2
                self.optimiser.zero_grad()
                (loss - settings.entropy_weight * policy.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(self.actor.parameters(), 1.0)
                self.optimiser.step()


def train_ppo(env, settings):
    learner = Learner(env.observation_space.shape[0], env.action_space.shape[0], settings)
    steps = 0
    while steps < settings.steps:
        state, _ = env.reset(seed=settings.seed + steps)
        terminated = truncated = False
        while not (terminated or truncated) and steps < settings.steps:
            action = learner.act(state)
            following, reward, terminated, truncated, _ = env.step(action)
            learner.remember(state, action, reward, following, terminated, truncated)
            state, steps = following, steps + 1
    return learner.actor, learner.critic
