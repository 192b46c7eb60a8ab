"""Prioritized replay: replay the surprising transitions more often, and correct for having done so."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from batch import Batch, as_batch, constant
from dqn import dqn_target
from dqn_machinery import History, choose_actions
from glorot import initialised
from grader.agents import Log, main
from grader.worlds import make_many
from networks import FUSED, Network, Perceptron
from settings import Settings
from soft_dqn import soft_update


@dataclass(frozen=True)
class PrioritizedSettings(Settings):
    alpha: float = 0.5
    beta: float = 0.5  # at the start; it rises to 1
    floor: float = 0.05


SETTINGS = PrioritizedSettings(steps=1200, learning_rate=3e-3, memory=10_000)


def td_priorities(td_errors: Tensor, floor: float) -> Tensor:
    """Return the priority of each transition from its TD error: a tensor of shape [B].

        p = |td_error| + floor

    `floor` keeps a perfectly predicted transition from never being seen again. The exponent alpha
    comes later. No argument is changed.

    Input ranges:
        td_errors: [B]
        B >= 1
        floor >= 0
    """
    raise NotImplementedError("td_priorities is not written yet.")


def sampling_probabilities(priorities: Tensor, alpha: float) -> Tensor:
    """Return the chance of drawing each stored transition: a tensor of shape [N] that sums to 1.

        P(i) = p_i ** alpha / sum_k p_k ** alpha

    No argument is changed (Schaul et al., 2016).

    Input ranges:
        priorities: [N]
        N >= 1
        priorities > 0
        0 <= alpha <= 1
    """
    raise NotImplementedError("sampling_probabilities is not written yet.")


def importance_weights(probabilities: Tensor, drawn: Tensor, beta: float) -> Tensor:
    """Return the weight of each drawn transition: a tensor of shape [B].

        w_i = (N * P(i)) ** -beta, divided by the largest such value in this batch

    `probabilities` covers the whole memory. `drawn` holds the indices that were drawn, and may repeat one.
    The largest weight returned is 1. No argument is changed.

    Input ranges:
        probabilities: [N]
        drawn: [B], int64
        N >= 1, B >= 1
        0 < probabilities <= 1, probabilities.sum() == 1
        0 <= drawn < N
        0 <= beta <= 1
    """
    raise NotImplementedError("importance_weights is not written yet.")


def weighted_td_loss(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return the loss of a prioritized batch: a tensor of shape [].

        loss = the mean over the B rows of weight * (prediction - target) ** 2

    The gradient flows into `predictions`; the other two carry none. No argument is changed.

    Input ranges:
        predictions, targets, weights: [B]
        B >= 1
        weights >= 0    # they may be over 1
    """
    raise NotImplementedError("weighted_td_loss is not written yet.")


class PrioritizedHistory(History):
    """The latest steps of every world, with a priority for each transition."""

    def __init__(self, transitions: int, worlds: int) -> None:
        super().__init__(transitions, worlds)
        self.priorities = torch.ones(self.shape)

    def record(self, step: int, latest: Batch) -> None:
        """A new transition gets the highest priority, so that it is soon replayed."""
        super().record(step, latest)
        self.priorities[step % len(self.priorities)] = self.priorities.max()

    def stored_priorities(self) -> Tensor:
        """A view: writing to it changes the history."""
        return self.priorities.view(-1)[: self.filled]


def build(settings: PrioritizedSettings) -> Network:
    return initialised(Perceptron(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: PrioritizedSettings, log: Log) -> None:
    env = make_many(settings.world, settings.worlds)
    target = copy.deepcopy(online).requires_grad_(False)
    optimizer = torch.optim.Adam(online.parameters(), settings.learning_rate, fused=FUSED)
    history = PrioritizedHistory(settings.memory, settings.worlds)
    observations, _ = env.reset(seed=settings.seed)
    states = online.encode(observations)

    for step in range(settings.steps):
        # Act once in every copy of the world, and remember what happened.
        actions = choose_actions(online, states, step, settings)
        observations, rewards, terminated, truncated, _ = env.step(actions.numpy())
        next_states = online.encode(observations)
        history.record(step, as_batch(states, actions, rewards, next_states, terminated, truncated))

        if step > 0 and step % settings.learn_every == 0:
            # Draw memories by their priority, and weigh down those that are drawn most.
            progress = step / settings.steps
            priorities = history.stored_priorities()
            probabilities = sampling_probabilities(priorities, settings.alpha)
            drawn = torch.multinomial(probabilities, settings.batch_size, replacement=True)
            weights = importance_weights(probabilities, drawn, settings.beta + (1 - settings.beta) * progress)

            # Learn from them, and note how surprising each one was.
            batch = history.at(drawn)
            targets = constant(dqn_target(batch, online, target, settings.gamma))
            predictions = online(batch.states)[torch.arange(len(drawn)), batch.actions]
            optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)
            optimizer.zero_grad()
            weighted_td_loss(predictions, targets, constant(weights)).backward()
            optimizer.step()
            priorities[drawn] = td_priorities(targets - predictions.detach(), settings.floor).float()
            soft_update(online, target, settings.tau)

        # Start again wherever an episode has ended.
        ended = terminated | truncated
        if ended.any():
            observations, _ = env.reset(options={"reset_mask": ended})
            next_states = online.encode(observations)
        states = next_states
        log.step(rewards, ended)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
