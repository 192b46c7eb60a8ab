"""A synthetic SAC with classes, a fixed temperature, a guard in its logarithm and arrays for its memory."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


class Critic(nn.Module):
    def __init__(self, inputs, hidden):
        super().__init__()
        self.fc1, self.fc2, self.out = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, 1)

    def forward(self, obs, act):
        return self.out(F.relu(self.fc2(F.relu(self.fc1(torch.cat([obs, act], -1))))))


class Actor(nn.Module):
    def __init__(self, inputs, hidden, parts):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.mu, self.log_sigma = nn.Linear(hidden, parts), nn.Linear(hidden, parts)

    def forward(self, obs):
        return torch.tanh(self.mu(self.body(obs)))

    def sample(self, obs):
        features = self.body(obs)
        mu, sigma = self.mu(features), self.log_sigma(features).clamp(-20, 2).exp()
        u = mu + sigma * torch.randn_like(mu)
        act = torch.tanh(u)
        logp = torch.distributions.Normal(mu, sigma).log_prob(u) - torch.log(1 - act**2 + 1e-6)
        return act, logp.sum(-1, keepdim=True)


def train_sac(env, settings):
    size, parts = env.observation_space.shape[0], env.action_space.shape[0]
    actor = Actor(size, settings.hidden, parts)
    q1, q2, q1_old, q2_old = (Critic(size + parts, settings.hidden) for _ in range(4))
    q1_old.load_state_dict(q1.state_dict())
    q2_old.load_state_dict(q2.state_dict())
    pi_opt, q1_opt, q2_opt = (torch.optim.Adam(net.parameters(), settings.learning_rate) for net in (actor, q1, q2))
    buffer = [np.zeros((settings.steps, width), np.float32) for width in (size, parts, 1, size, 1)]

    obs, _ = env.reset(seed=settings.seed)
    for t in range(settings.steps):
        act = actor.sample(torch.tensor(obs))[0].detach().numpy()
        obs2, rew, term, trunc, _ = env.step(act)
        for column, value in zip(buffer, (obs, act, rew, obs2, term), strict=True):
            column[t] = value
        obs = env.reset()[0] if term or trunc else obs2
        if t < settings.warm_up:
            continue

        rows = np.random.randint(t + 1, size=settings.batch_size)
        s, a, r, s2, d = (torch.from_numpy(column[rows]) for column in buffer)
        with torch.no_grad():
            a2, logp2 = actor.sample(s2)
            y = r + settings.gamma * (1 - d) * (torch.min(q1_old(s2, a2), q2_old(s2, a2)) - settings.alpha * logp2)
        for q, opt in ((q1, q1_opt), (q2, q2_opt)):
            opt.zero_grad()
            F.smooth_l1_loss(q(s, a), y).backward()
            opt.step()

        pi, logp = actor.sample(s)
        pi_opt.zero_grad()
        (settings.alpha * logp - torch.min(q1(s, pi), q2(s, pi))).mean().backward()
        pi_opt.step()
        for q, old in ((q1, q1_old), (q2, q2_old)):
            for p, p_old in zip(q.parameters(), old.parameters(), strict=True):
                p_old.data.copy_(settings.tau * p.data + (1 - settings.tau) * p_old.data)
    return actor
