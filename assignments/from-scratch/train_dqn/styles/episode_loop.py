"""A synthetic right answer: a loop over episodes, Huber loss, AdamW, clipped gradients and a soft update each step."""

import math
import random
from collections import deque, namedtuple
from itertools import count

import torch
import torch.nn.functional as F
from torch import nn

Transition = namedtuple("Transition", "state action next_state reward")


class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second, self.last = nn.Linear(inputs, 128), nn.Linear(128, 128), nn.Linear(128, outputs)

    def forward(self, x):
        return self.last(F.relu(self.second(F.relu(self.first(x)))))


def optimise(policy, frozen, optimiser, memory, settings):
    batch = Transition(*zip(*random.sample(memory, settings.batch_size), strict=True))
    alive = torch.tensor([state is not None for state in batch.next_state])
    future = torch.zeros(settings.batch_size)
    with torch.no_grad():
        future[alive] = frozen(torch.cat([state for state in batch.next_state if state is not None])).max(1).values
    expected = torch.cat(batch.reward) + settings.gamma * future
    loss = nn.SmoothL1Loss()(policy(torch.cat(batch.state)).gather(1, torch.cat(batch.action)), expected[:, None])
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_value_(policy.parameters(), 100)
    optimiser.step()


def train_dqn(env, settings):
    sizes = env.observation_space.shape[0], env.action_space.n
    policy, frozen = Net(*sizes), Net(*sizes)
    frozen.load_state_dict(policy.state_dict())
    optimiser = torch.optim.AdamW(policy.parameters(), lr=settings.learning_rate, amsgrad=True)
    memory = deque([], maxlen=settings.memory)
    steps = 0
    while steps < settings.steps:
        state = torch.tensor(env.reset()[0]).unsqueeze(0)
        for _ in count():
            decay = math.exp(-4 * steps / (settings.exploration * settings.steps))
            if random.random() > settings.epsilon_end + (settings.epsilon_start - settings.epsilon_end) * decay:
                with torch.no_grad():
                    action = policy(state).max(1).indices.view(1, 1)
            else:
                action = torch.tensor([[env.action_space.sample()]])
            observation, reward, terminated, truncated, _ = env.step(action.item())
            steps += 1
            next_state = None if terminated else torch.tensor(observation).unsqueeze(0)
            memory.append(Transition(state, action, next_state, torch.tensor([reward])))
            state = next_state
            if steps % settings.learn_every == 0 and len(memory) >= settings.batch_size:
                optimise(policy, frozen, optimiser, memory, settings)
                blend = frozen.state_dict()
                for key, value in policy.state_dict().items():
                    blend[key] = settings.tau * value + (1 - settings.tau) * blend[key]
                frozen.load_state_dict(blend)
            if terminated or truncated:
                break
    return policy
