"""A synthetic right answer: Double DQN as a class, over three files, with a copy every 1 / tau updates."""

import copy

import torch
from buffer import Buffer

from networks import Dueling


class Agent:
    def __init__(self, width, actions, settings):
        self.settings, self.actions, self.updates = settings, actions, 0
        self.online = Dueling(width, settings.hidden, actions)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimiser = torch.optim.Adam(self.online.parameters(), settings.learning_rate)
        self.buffer = Buffer(settings.memory, width)

    @torch.inference_mode()
    def act(self, state, epsilon):
        if torch.rand(()) < epsilon:
            return torch.randint(self.actions, ()).item()
        return self.online(torch.from_numpy(state)).argmax().item()

    def learn(self):
        states, actions, rewards, ends, next_states = self.buffer.sample(self.settings.batch_size)
        chosen = self.online(next_states).argmax(1, keepdim=True)
        targets = rewards + self.settings.gamma * (1 - ends) * self.target(next_states).gather(1, chosen)
        loss = torch.nn.functional.huber_loss(self.online(states).gather(1, actions.long()), targets)
        self.online.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.online.parameters(), 1.0)
        self.optimiser.step()
        self.updates += 1
        if self.updates % round(1 / self.settings.tau) == 0:
            self.target.load_state_dict(self.online.state_dict())


def train_dqn(env, settings):
    agent = Agent(env.observation_space.shape[0], int(env.action_space.n), settings)
    ratio = (settings.epsilon_end / settings.epsilon_start) ** (1 / (settings.exploration * settings.steps))
    epsilon, over = settings.epsilon_start, True
    for step in range(1, settings.steps + 1):
        if over:
            state, _ = env.reset(seed=settings.seed + step)
        action = agent.act(state, epsilon)
        next_state, reward, terminated, truncated, _ = env.step(action)
        agent.buffer.add(state, action, reward, terminated, next_state)
        state, over = next_state, terminated or truncated
        epsilon = max(settings.epsilon_end, epsilon * ratio)
        if step >= 32 and step % settings.learn_every == 0:
            agent.learn()
    return agent.online
