"""Plain and prioritized replay, where a reward is rare (the blind cliff walk of Schaul et al., 2016).

In each of eight states one action leads on, and the other ends the episode with nothing. Only the eighth
step on gives a reward. The memory holds what moving at random would bring: one reward in 510 transitions.
"""

import torch
from torch import nn

from batch import Batch, constant
from dqn import dqn_target
from grader.experiments import Lines, Plot, main
from prioritized_dqn import importance_weights, sampling_probabilities, td_priorities, weighted_td_loss

LENGTH, GAMMA = 8, 0.9
ON, OFF = 0, 1
UPDATES, EVERY, BATCH_SIZE = 500, 25, 16
ALPHA, BETA, FLOOR = 0.8, 0.4, 0.001

PLOT = Plot(
    title="One reward among 510 memories",
    question="Which transitions have a high priority at the start, and which a little later? "
    "Why would you expect less of a gain on ballfind3?",
    x=list(range(EVERY, UPDATES + 1, EVERY)),
    x_label="updates",
    y_label="error of the Q-values (root mean square)",
    seeds=10,
)


def memories() -> Batch:
    """Half as many episodes reach each state as reached the one before."""
    steps = [(state, action) for state in range(LENGTH) for action in (ON, OFF)]
    states, actions = torch.tensor([step for step in steps for _ in range(2 ** (LENGTH - 1 - step[0]))]).T
    is_won = (states == LENGTH - 1) & (actions == ON)
    one_hot, terminated = torch.eye(LENGTH), is_won | (actions == OFF)
    never = torch.zeros_like(terminated)
    return Batch(one_hot[states], actions, is_won.float(), one_hot[(states + 1) % LENGTH], terminated, never)


def errors(alpha: float) -> list[float]:
    memory, true_values = memories(), GAMMA ** torch.arange(LENGTH).flip(0)
    table = nn.Linear(LENGTH, 2, bias=False)
    nn.init.zeros_(table.weight)
    optimizer = torch.optim.SGD(table.parameters(), 1.0)
    priorities = torch.ones(len(memory.actions))
    found = []
    for update in range(1, UPDATES + 1):
        probabilities = sampling_probabilities(priorities, alpha)
        drawn = torch.multinomial(probabilities, BATCH_SIZE, replacement=True)
        batch = Batch(*(field[drawn] for field in memory))
        targets = constant(dqn_target(batch, table, table, GAMMA))
        predictions = table(batch.states)[torch.arange(BATCH_SIZE), batch.actions]
        optimizer.zero_grad()
        weighted_td_loss(predictions, targets, constant(importance_weights(probabilities, drawn, BETA))).backward()
        optimizer.step()
        priorities[drawn] = td_priorities(targets - predictions.detach(), FLOOR).float()
        if update % EVERY == 0:
            found.append((table.weight[ON] - true_values).square().mean().sqrt().item())
    return found


def run(seed: int) -> Lines:
    return {"plain replay (alpha 0)": errors(0.0), f"prioritized (alpha {ALPHA})": errors(ALPHA)}


if __name__ == "__main__":
    main(__name__)
