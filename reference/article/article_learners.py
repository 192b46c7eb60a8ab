"""How each of the article's agents learns, in NumPy, with or without the faults in the article's code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numpy_network import Adam, Floats, Network

ACTIONS = 4


class Transitions(NamedTuple):
    states: NDArray[np.uint8]
    actions: NDArray[np.int64]
    rewards: NDArray[Any]
    next_states: NDArray[np.uint8]
    terminated: NDArray[np.bool_]


def softmax(scores: Floats) -> Floats:
    """Of each column."""
    weights: Floats = np.exp(scores - scores.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


class QFunction:
    """With faults, a dueling network has a ReLU on both streams and divides the mean advantage by 4 again."""

    def __init__(self, dueling: bool, faults: bool, learning_rate: float) -> None:
        self.dueling = dueling
        self.network = Network(1, ACTIONS, relu_on_outputs=faults) if dueling else Network(ACTIONS)
        self.networks = [self.network]
        self.optimizer = Adam(self.network, learning_rate)
        self.share = 1 / ACTIONS**2 if faults else 1 / ACTIONS  # of each advantage in what is subtracted

    def __call__(self, states: NDArray[np.uint8]) -> Floats:
        """Q, of shape [A, B]."""
        outputs = self.network.forward(states)
        if not self.dueling:
            return outputs[0]
        value, advantage = outputs
        q: Floats = advantage + (value - self.share * advantage.sum(axis=0))
        return q

    def td_step(self, batch: Transitions, targets: NDArray[Any]) -> None:
        q = self(batch.states)
        taken = batch.actions, np.arange(len(targets))
        gradient = np.zeros_like(q)
        gradient[taken] = (q[taken] - targets) * (2 / len(targets))
        if self.dueling:
            total = gradient.sum(axis=0, keepdims=True)
            self.network.backward([total, gradient - self.share * total])
        else:
            self.network.backward([gradient])
        self.optimizer.step()


def with_target_faults(batch: Transitions) -> Transitions:
    """The article's DQN targets read s for s', and look ahead only when the episode has terminated."""
    return batch._replace(next_states=batch.states, terminated=~batch.terminated)


def bootstrapped(batch: Transitions, future: Floats, gamma: float) -> NDArray[Any]:
    targets: NDArray[Any] = batch.rewards + gamma * future * ~batch.terminated
    return targets


def value_of(q: QFunction, states: NDArray[np.uint8], actions: NDArray[np.int64]) -> Floats:
    values: Floats = q(states)[actions, np.arange(len(actions))]
    return values


def dqn_targets(batch: Transitions, chooser: QFunction, target: QFunction, gamma: float) -> NDArray[Any]:
    """`chooser` picks the next action: it is `target` itself for DQN, and the online network for Double DQN."""
    if chooser is target:
        return bootstrapped(batch, target(batch.next_states).max(axis=0), gamma)
    chosen = chooser(batch.next_states).argmax(axis=0)
    return bootstrapped(batch, value_of(target, batch.next_states, chosen), gamma)


class ActorCritic:
    def __init__(self, faults: bool, learning_rate: float) -> None:
        self.faults = faults
        self.actor, self.critic = self.networks = [Network(ACTIONS), Network(1)]
        self.optimizers = [Adam(network, learning_rate) for network in self.networks]

    def __call__(self, states: NDArray[np.uint8]) -> Floats:
        """The actor's logits, of shape [A, B]."""
        return self.actor.forward(states)[0]

    def learn(self, step: Transitions, gamma: float) -> None:
        """From a single transition."""
        target = bootstrapped(step, self.critic.forward(step.next_states)[0], gamma)
        advantage = (target - self.critic.forward(step.states)[0]).astype(np.float32)
        self.critic.backward([-2 * advantage])
        self.actor.backward([self._at_logits(softmax(self(step.states)), step.actions[0], advantage.item())])
        for optimizer in self.optimizers:
            optimizer.step()

    def _at_logits(self, policy: Floats, action: int, advantage: float) -> Floats:
        """The gradient of the actor's loss, which should be -advantage * log(policy[action]).

        The article hands the policy to a cross-entropy that expects logits, with the advantage as the label.
        That function's gradient is softmax(logits) - labels, which is right only for labels that sum to 1.
        """
        if self.faults:
            at_policy = softmax(policy)
            at_policy[action] -= advantage
            return policy * (at_policy - np.vdot(policy, at_policy))
        gradient = advantage * policy
        gradient[action] -= advantage
        return gradient
