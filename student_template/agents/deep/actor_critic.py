"""One-step actor-critic: the actor chooses, and the critic says whether it went better than expected."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from batch import Batch, as_batch, constant
from grader.agents import Log, main
from grader.worlds import make_many
from networks import FUSED, Network, Perceptron


@dataclass(frozen=True)
class ActorCriticSettings:
    world: str = "ballfind3"
    seed: int = 0
    worlds: int = 128
    steps: int = 1500
    learning_rate: float = 5e-3  # at the start; it falls to 0
    gamma: float = 0.8
    entropy_weight: float = 0.02
    hidden: int = 64


SETTINGS = ActorCriticSettings()


def td_advantage(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """Return how much better each transition went than expected: a tensor of shape [B], with no gradient.

        y = r                    if the episode terminated
        y = r + gamma * V(s')    otherwise, also when it was only truncated
        advantage = y - V(s)

    `critic` maps states to V. No argument is changed.

    Input ranges:
        batch.states: [B, ...]
        critic(batch.states): [B, 1]
        B >= 1
        0 <= gamma <= 1
    """
    raise NotImplementedError("td_advantage is not written yet.")


def critic_loss(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """Return the critic's loss: a tensor of shape [].

        y = r                    if the episode terminated
        y = r + gamma * V(s')    otherwise, also when it was only truncated
        loss = the mean over the B rows of (y - V(s)) ** 2

    `critic` maps states to V. The gradient flows through V(s) alone: y is a constant. Leave `backward()` to
    the caller. No argument is changed.

    Input ranges:
        batch.states: [B, ...]
        critic(batch.states): [B, 1]
        B >= 1
        0 <= gamma <= 1
    """
    raise NotImplementedError("critic_loss is not written yet.")


def actor_loss(logits: Tensor, actions: Tensor, advantages: Tensor, entropy_weight: float) -> Tensor:
    """Return the actor's loss: a tensor of shape [].

        pi      = the softmax of each row of `logits`
        entropy = -sum_b pi(b) * log pi(b)
        loss    = the mean over the B rows of -log pi(a) * advantage - entropy_weight * entropy

    `actions` holds the actions taken. The gradient flows into `logits` alone: `advantages` is a constant
    even if it carries a gradient. The loss must be exact even where the action taken is all but impossible,
    so log(pi(a) + 1e-8) will not do. No argument is changed.

    Input ranges:
        logits: [B, A]
        actions: [B], int64
        advantages: [B]
        B >= 1, A >= 1
        logits.amax(dim=1) - logits.amin(dim=1) <= 200
        0 <= actions < A
        entropy_weight >= 0
    """
    raise NotImplementedError("actor_loss is not written yet.")


class ActorCritic(Network):
    estimates_values = False  # its scores are logits

    def __init__(self, world: str, hidden: int) -> None:
        super().__init__(world)
        self.actor = Perceptron(world, hidden)
        self.critic = Perceptron(world, hidden, outputs=1)

    def forward(self, states: Tensor) -> Tensor:
        logits: Tensor = self.actor(states)
        return logits


def build(settings: ActorCriticSettings) -> ActorCritic:
    return ActorCritic(settings.world, settings.hidden)


def train(network: ActorCritic, settings: ActorCriticSettings, log: Log) -> None:
    env = make_many(settings.world, settings.worlds)
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=FUSED)
    observations, _ = env.reset(seed=settings.seed)
    states = network.encode(observations)

    for step in range(settings.steps):
        # Draw an action from the actor's policy in every copy of the world.
        logits = network.actor(states)
        actions = torch.multinomial(logits.detach().softmax(dim=1), 1).squeeze(1)
        observations, rewards, terminated, truncated, _ = env.step(actions.numpy())
        next_states = network.encode(observations)
        batch = as_batch(states, actions, rewards, next_states, terminated, truncated)

        # Both networks learn from this step alone.
        advantages = constant(td_advantage(batch, network.critic, settings.gamma))
        loss = actor_loss(logits, actions, advantages, settings.entropy_weight)
        loss = loss + critic_loss(batch, network.critic, settings.gamma)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - step / settings.steps)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        # Start again wherever an episode has ended.
        ended = terminated | truncated
        if ended.any():
            observations, _ = env.reset(options={"reset_mask": ended})
            next_states = network.encode(observations)
        states = next_states
        log.step(rewards, ended)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
