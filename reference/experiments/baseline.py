"""The noise in the policy gradient, with and without the critic's value taken away.

There is one state, and each episode is one step. The four actions give 0, 0, 0 and 1, plus a bonus that
is the same for all of them, and so should make no difference to what the actor learns.
"""

import torch
from torch import Tensor, nn

from actor_critic import actor_loss, critic_loss, td_advantage
from batch import Batch, constant
from grader.experiments import Lines, Plot, main

REWARDS = torch.tensor([0.0, 0.0, 0.0, 1.0])
BONUSES = [0, 1, 2, 4, 6, 8, 10]
EPISODES, GAMMA = 200, 0.9

PLOT = Plot(
    title="The noise in one episode's policy gradient",
    question="The bonus does not change which action is best. Why does it make the gradient noisier? Show that "
    "taking V(s) away does not change the gradient's mean.",
    x=list(BONUSES),
    x_label="bonus added to every reward",
    y_label="variance of the gradient",
    seeds=20,
    is_logarithmic=True,
)


def play(bonus: float) -> Batch:
    actions = torch.randint(len(REWARDS), (EPISODES,))
    states, always = torch.ones(EPISODES, 1), torch.ones(EPISODES, dtype=torch.bool)
    return Batch(states, actions, REWARDS[actions] + bonus, states, always, ~always)


def trained_critic(bonus: float) -> nn.Module:
    critic = nn.Linear(1, 1, bias=False)
    optimizer = torch.optim.SGD(critic.parameters(), 0.2)
    for _ in range(20):
        optimizer.zero_grad()
        critic_loss(play(bonus), critic, GAMMA).backward()
        optimizer.step()
    return critic


def variance(actions: Tensor, advantages: Tensor) -> float:
    """Each episode has its own row of logits, so each row of the gradient is that episode's."""
    logits = torch.zeros(EPISODES, len(REWARDS), requires_grad=True)
    (gradients,) = torch.autograd.grad(EPISODES * actor_loss(logits, actions, advantages, 0.0), logits)
    return gradients.var(dim=0).sum().item()


def run(seed: int) -> Lines:
    without, with_baseline = [], []
    for bonus in BONUSES:
        batch = play(bonus)
        without.append(variance(batch.actions, batch.rewards))
        with_baseline.append(variance(batch.actions, constant(td_advantage(batch, trained_critic(bonus), GAMMA))))
    return {"weighted by the reward": without, "weighted by the advantage": with_baseline}


if __name__ == "__main__":
    main(__name__)
