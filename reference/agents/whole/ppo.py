"""Proximal policy optimisation (PPO) with a Gaussian policy, for any Gymnasium environment with continuous actions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

Actor = Callable[[Tensor], tuple[Tensor, Tensor]]
Critic = Callable[[Tensor], Tensor]


@dataclass
class Settings:
    steps: int = 8192  # calls of env.step in the whole run
    rollout: int = 512  # steps that are collected, and then learned from
    epochs: int = 8  # passes over each rollout
    batch_size: int = 128  # steps in a minibatch
    learning_rate: float = 3e-3
    gamma: float = 0.9
    lam: float = 0.8
    clip: float = 0.2
    entropy_weight: float = 0.01
    hidden: int = 32  # units in a hidden layer
    seed: int = 0


SETTINGS = Settings()


def returns_to_go(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """Return the discounted reward from each step of a rollout to the end of its episode: a tensor of shape [T].

        G[t] = r[t]                       if step t terminated, was truncated, or is the rollout's last
        G[t] = r[t] + gamma * G[t + 1]    otherwise

    A rollout is T steps in the order taken, from one episode or several. A step may have both flags. Only
    the rewards that were seen count: nothing is estimated for an episode that was cut short. No argument is
    changed.

    Input ranges:
        rewards: [T], float32
        terminated, truncated: [T], bool
        T >= 1
        0 <= gamma <= 1
    """
    # BEGIN SOLUTION
    ended = terminated | truncated
    returns = torch.zeros_like(rewards)
    later = torch.tensor(0.0)
    for t in reversed(range(len(rewards))):
        later = rewards[t] + gamma * later * ~ended[t]
        returns[t] = later
    return returns
    # END SOLUTION


def gae_advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    lam: float,
) -> Tensor:
    """Return each step's generalised advantage estimate (GAE): a tensor of shape [T], carrying no gradient.

        delta[t] = r[t] - V(s[t])                       if step t terminated
        delta[t] = r[t] + gamma * V(s'[t]) - V(s[t])    otherwise, also when it was only truncated

        A[t] = delta[t]                             if step t terminated, was truncated, or is the rollout's last
        A[t] = delta[t] + gamma * lam * A[t + 1]    otherwise

    A step may have both flags. `values[t]` is V(s[t]). `next_values[t]` is V(s'[t]), for the observation
    that step t returned, so it is `values[t + 1]` except where an episode or the rollout ends. Either may
    carry a gradient. The advantages are not normalised. No argument is changed (Schulman et al., 2016).

    Input ranges:
        rewards, values, next_values: [T], float32
        terminated, truncated: [T], bool
        T >= 1
        0 <= gamma <= 1, 0 <= lam <= 1
    """
    # BEGIN SOLUTION
    errors = (rewards + gamma * next_values * ~terminated - values).detach()
    # A truncated episode has a future, which its last error counts. But the next row is another episode's.
    continues = ~(terminated | truncated)
    advantages = torch.zeros_like(rewards)
    later = torch.tensor(0.0)
    for t in reversed(range(len(rewards))):
        later = errors[t] + gamma * lam * later * continues[t]
        advantages[t] = later
    return advantages
    # END SOLUTION


def gaussian_log_prob(actions: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    """Return the log-density of each row's action under a Gaussian policy: a tensor of shape [B].

        std      = exp(log_std)
        log_prob = the sum over the K parts of the action of
                   -((action - mean) / std) ** 2 / 2 - log_std - log(2 * pi) / 2

    The result must be exact even far from the mean, where the density itself is too small for a float. The
    gradient flows into `mean` and `log_std`. `actions` carries none. No argument is changed.

    Input ranges:
        actions, mean: [B, K]
        log_std: [B, K] or [K]    # [K] if every row shares it
        B >= 1, K >= 1
        -10 <= log_std <= 10
        abs(actions - mean) <= 100 * log_std.exp()
    """
    # BEGIN SOLUTION
    deviations = (actions - mean) / log_std.exp()
    log_densities = -(deviations**2) / 2 - log_std - math.log(2 * math.pi) / 2
    return log_densities.sum(dim=1)
    # END SOLUTION


def clipped_objective(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Return PPO's clipped objective, which is to be maximised: a tensor of shape [].

        ratio     = exp(log_prob - old_log_prob)
        clipped   = the ratio, held between 1 - clip and 1 + clip
        objective = the mean over the B rows of min(ratio * advantage, clipped * advantage)

    The ratio must be exact even where the probabilities themselves are too small for a float. The
    advantages are used as they are given. The gradient flows into `log_probs` alone: the other two are
    constants even if they carry a gradient. No argument is changed (Schulman et al., 2017).

    Input ranges:
        log_probs, old_log_probs, advantages: [B]
        B >= 1
        log_probs >= -500, old_log_probs >= -500    # those of a density may be above 0
        abs(log_probs - old_log_probs) <= 10
        0 < clip < 1
    """
    # BEGIN SOLUTION
    ratios = (log_probs - old_log_probs.detach()).exp()
    plain = ratios * advantages.detach()
    held = ratios.clamp(1 - clip, 1 + clip) * advantages.detach()
    # The smaller of the two: a move past the clip gains nothing, but a move the wrong way still costs in full.
    return torch.minimum(plain, held).mean()
    # END SOLUTION


def train_ppo(env: gymnasium.Env[Any, Any], settings: Settings) -> tuple[Actor, Critic]:
    """Train PPO on `env`, and return `(actor, critic)` (Schulman et al., 2017).

    `env` has float32 observations of shape [D] and a `Box` of actions of shape [K]. It is a different world
    in each call, with other `settings`. The actor and the critic are modules or functions of a float32 tensor
    of observations [B, D], as `env` gives them. `actor` returns `(mean, std)`: the policy's means [B, K], and
    its standard deviations [B, K] or [K]. `critic` returns the values V(s), [B] or [B, 1].

    Stepping. Call `env.step` `settings.steps` times in all, which is a whole number of rollouts. More than 10
    further steps fail the task. Call `env.reset` at the start and whenever an episode has terminated or been
    truncated, and at no other time: an episode carries on from one rollout into the next. Do not give every
    reset the same seed.

    Acting. Draw each of an action's K parts independently from the actor's Gaussian, and neither squash nor
    rescale it. Both the mean and the standard deviation are learned. The mean starts near 0 and can reach any
    action of the Box. The standard deviation starts between 0.4 and 1.2, and can reach 0.1 and 2. `env` clips
    an action to its Box. You may clip what you send it too, but learn from the action as it was drawn.

    Learning. After every `rollout` steps, the last ones included, work out the advantages that
    `gae_advantages` describes, with `gamma`, `lam` and the rewards as `env` gave them. Then make `epochs`
    passes over that rollout, with no early stop, and never use it again. A pass is one update on the whole
    rollout, or one on each minibatch of `batch_size` steps. An update does two things:

        the actor   maximises what `clipped_objective` describes, with `clip`, where the ratio compares the
                    whole action's density now with its density under the policy that drew it
        the critic  moves V(s) towards the constant advantage + V(s), as they were before the first pass
                    and before any normalising

    For the critic, the target of lam = 0 or of lam = 1 is right too. Use Adam at `learning_rate`, with the same
    optimiser or optimisers for the whole run, and let each update use the gradient of its own batch alone. The
    rate may fall during the run, but the first rollout gets all of it.

    The rest is yours: separate networks or a shared one, a standard deviation that depends on the observation
    or not, normalised advantages or not, an entropy bonus of `entropy_weight` or none, the critic's loss and
    its weight, gradient clipping, and any helpers, classes or further files. You may call your four rules or
    do without them. The settings suit networks with two hidden layers of about `hidden` units. `seed` is there
    to make your runs repeatable. Do not use stable-baselines3.
    """
    # BEGIN SOLUTION
    assert isinstance(env.action_space, gymnasium.spaces.Box)
    action_size = env.action_space.shape[0]
    torch.manual_seed(settings.seed)
    state, _ = env.reset(seed=settings.seed)

    def perceptron(outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Linear(len(state), settings.hidden),
            nn.Tanh(),
            nn.Linear(settings.hidden, settings.hidden),
            nn.Tanh(),
            nn.Linear(settings.hidden, outputs),
        )

    mean_of, critic = perceptron(action_size), perceptron(1)
    log_std = nn.Parameter(torch.zeros(action_size))
    parameters = [*mean_of.parameters(), log_std, *critic.parameters()]
    optimiser = torch.optim.Adam(parameters, lr=settings.learning_rate)

    for _ in range(settings.steps // settings.rollout):
        # Act: collect a rollout with the policy as it stands.
        rollout: list[tuple[Any, ...]] = []
        for _ in range(settings.rollout):
            with torch.no_grad():
                action = torch.normal(mean_of(torch.as_tensor(state)), log_std.exp()).numpy()
            next_state, reward, terminated, truncated, _ = env.step(action)
            rollout.append((state, action, np.float32(reward), next_state, terminated, truncated))
            state = next_state
            if terminated or truncated:
                state, _ = env.reset()

        # Judge each action. All of this stays constant while the networks change.
        columns = [torch.as_tensor(np.array(column)) for column in zip(*rollout, strict=True)]
        states, actions, rewards, next_states, terminals, timeouts = columns
        with torch.no_grad():
            old_log_probs = gaussian_log_prob(actions, mean_of(states), log_std)
            values, next_values = critic(states).squeeze(1), critic(next_states).squeeze(1)
        advantages = gae_advantages(rewards, values, next_values, terminals, timeouts, settings.gamma, settings.lam)
        targets = advantages + values
        # With the advantages on one scale, the same settings suit worlds with large rewards and with small ones.
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Learn from the rollout several times over, which is safe because the objective is clipped.
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(rollout)).split(settings.batch_size):
                log_probs = gaussian_log_prob(actions[rows], mean_of(states[rows]), log_std)
                objective = clipped_objective(log_probs, old_log_probs[rows], advantages[rows], settings.clip)
                entropy = log_std.sum()  # a Gaussian's entropy, but for a constant
                critic_loss = nn.functional.mse_loss(critic(states[rows]).squeeze(1), targets[rows])
                loss = critic_loss - objective - settings.entropy_weight * entropy
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()

    def actor(observations: Tensor) -> tuple[Tensor, Tensor]:
        return mean_of(observations), log_std.exp()

    return actor, critic
    # END SOLUTION
