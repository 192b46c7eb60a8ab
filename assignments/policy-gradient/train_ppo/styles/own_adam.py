"""No torch.nn and no torch.optim: lists of tensors, an Adam of its own, and NumPy's random numbers."""

import numpy as np
import torch


def layers(rng, *sizes):
    shapes = [(inputs + 1, outputs) for inputs, outputs in zip(sizes, sizes[1:], strict=False)]
    return [torch.tensor(rng.normal(0, 0.5 / shape[0] ** 0.5, shape), requires_grad=True) for shape in shapes]


def forward(weights, x):
    x = torch.as_tensor(x, dtype=torch.float64)
    for weight in weights[:-1]:
        x = torch.tanh(x @ weight[1:] + weight[0])
    return x @ weights[-1][1:] + weights[-1][0]


def adam(parameters, rate):
    """A generator that is sent each loss."""
    first, second = [0.0] * len(parameters), [0.0] * len(parameters)
    count = 0
    while True:
        gradients = torch.autograd.grad((yield), parameters)
        count += 1
        for i, gradient in enumerate(gradients):
            first[i] = 0.9 * first[i] + 0.1 * gradient
            second[i] = 0.999 * second[i] + 0.001 * gradient**2
            parameters[i].data -= rate * first[i] / (1 - 0.9**count) / ((second[i] / (1 - 0.999**count)).sqrt() + 1e-8)


def train_ppo(env, settings):
    rng = np.random.default_rng()
    sizes = (env.observation_space.shape[0], settings.hidden, settings.hidden)
    means, values = layers(rng, *sizes, env.action_space.shape[0]), layers(rng, *sizes, 1)
    log_std = torch.full(env.action_space.shape, 0.15, dtype=torch.float64, requires_grad=True)
    optimiser = adam([*means, *values, log_std], settings.learning_rate)
    next(optimiser)

    def log_density(states, actions):
        return (-0.5 * ((actions - forward(means, states)) / log_std.exp()) ** 2 - log_std).sum(1)

    state = env.reset()[0]
    for _ in range(0, settings.steps, settings.rollout):
        rows = []
        with torch.no_grad():
            while len(rows) < settings.rollout:
                action = rng.normal(forward(means, state).numpy(), log_std.exp().numpy())
                following, reward, terminated, truncated, _ = env.step(action)
                rows.append((state, action, reward, following, not terminated, not (terminated or truncated)))
                state = following if rows[-1][-1] else env.reset()[0]
            columns = (torch.tensor(np.array(column)) for column in zip(*rows, strict=True))
            states, actions, rewards, following, alive, goes_on = columns
            before, old = forward(values, states)[:, 0], log_density(states, actions)
            advantages = rewards + settings.gamma * alive * forward(values, following)[:, 0] - before
            for t in range(len(rows) - 1, 0, -1):
                advantages[t - 1] += settings.gamma * settings.lam * advantages[t] * goes_on[t - 1]
        scaled = advantages / (advantages.std() + 1e-8)
        for _ in range(settings.epochs):
            ratio = (log_density(states, actions) - old).exp()
            gain = torch.min(ratio * scaled, scaled + settings.clip * scaled.abs()).mean()
            optimiser.send((forward(values, states)[:, 0] - before - advantages).square().mean() - gain)

    return (lambda x: (forward(means, x), log_std.exp())), (lambda x: forward(values, x))
