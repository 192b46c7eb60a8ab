"""A synthetic REINFORCE with a linear policy, its gradient worked out by hand, and its own Adam."""

import numpy as np


def train_reinforce(env, settings):
    rng = np.random.default_rng(settings.seed)
    weights = np.zeros((env.observation_space.shape[0] + 1, env.action_space.n))
    first, second = np.zeros_like(weights), np.zeros_like(weights)
    steps = updates = 0
    while steps < settings.steps:
        state, _ = env.reset()
        scores, rewards, over = [], [], False
        while not over:
            features = np.append(state, 1)
            logits = features @ weights
            chances = np.exp(logits - logits.max())
            chances /= chances.sum()
            action = rng.choice(len(chances), p=chances)
            state, reward, terminated, truncated, _ = env.step(action)
            scores.append(np.outer(features, np.eye(len(chances))[action] - chances))
            rewards.append(reward)
            over = terminated or truncated
        steps += len(rewards)

        gradient, total = np.zeros_like(weights), 0.0
        for score, reward in zip(scores[::-1], rewards[::-1], strict=True):
            total = reward + settings.gamma * total
            gradient += total * score
        updates += 1
        first = 0.9 * first + 0.1 * gradient
        second = 0.999 * second + 0.001 * gradient**2
        scale = np.sqrt(second / (1 - 0.999**updates)) + 1e-8
        weights += settings.learning_rate * first / (1 - 0.9**updates) / scale
    return lambda observations: np.asarray(observations) @ weights[:-1] + weights[-1]
