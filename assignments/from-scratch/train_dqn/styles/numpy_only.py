"""A synthetic right answer with no torch in its training: one hidden layer, and gradients and Adam by hand."""

import numpy as np


def forward(weights, states):
    hidden = np.maximum(states @ weights[0] + weights[1], 0)
    return hidden, hidden @ weights[2] + weights[3]


def train_dqn(env, settings):
    np.random.seed(settings.seed)
    width, choices, units = env.observation_space.shape[0], env.action_space.n, 2 * settings.hidden
    weights = [
        np.random.randn(width, units) / np.sqrt(width),
        np.zeros(units),
        np.random.randn(units, choices) / units,
        np.zeros(choices),
    ]
    slow = [each.copy() for each in weights]
    means, squares = [0 * each for each in weights], [0 * each for each in weights]
    memory, updates = [], 0
    state, _ = env.reset()
    for step in range(settings.steps):
        knots = [0, settings.exploration * settings.steps]
        if np.random.rand() < np.interp(step, knots, [settings.epsilon_start, settings.epsilon_end]):
            action = np.random.randint(choices)
        else:
            action = forward(weights, state)[1].argmax()
        next_state, reward, terminated, truncated, _ = env.step(action)
        memory.append((state, action, reward, next_state, terminated))
        if len(memory) > settings.memory:
            memory.pop(0)
        state = env.reset()[0] if terminated or truncated else next_state
        if step % settings.learn_every:
            continue
        batch = [memory[row] for row in np.random.randint(len(memory), size=settings.batch_size)]
        states, actions, rewards, next_states, ends = map(np.array, zip(*batch, strict=True))
        targets = np.where(ends, rewards, rewards + settings.gamma * forward(slow, next_states)[1].max(axis=1))
        hidden, values = forward(weights, states)
        rows, errors = np.arange(len(batch)), np.zeros_like(values)
        errors[rows, actions] = (values[rows, actions] - targets) / len(batch)
        back = (errors @ weights[2].T) * (hidden > 0)
        updates += 1
        for i, gradient in enumerate([states.T @ back, back.sum(0), hidden.T @ errors, errors.sum(0)]):
            means[i] = 0.9 * means[i] + 0.1 * gradient
            squares[i] = 0.999 * squares[i] + 0.001 * gradient**2
            spread = np.sqrt(squares[i] / (1 - 0.999**updates)) + 1e-8
            weights[i] -= settings.learning_rate * means[i] / (1 - 0.9**updates) / spread
            slow[i] += settings.tau * (weights[i] - slow[i])
    return lambda states: forward(weights, np.asarray(states))[1]
