"""The NumPy preset must take the steps that torch takes with the course's rules."""

import copy
import dataclasses

import numpy as np
import pytest
import torch

from grader.agents import Log
from synthetic import course

with course().importable():
    import article
    import article_learners
    import article_numpy
    from actor_critic import actor_loss, critic_loss, td_advantage
    from batch import Batch
    from deep_sarsa import sarsa_target
    from double_dqn import double_q_target
    from dqn import dqn_target
    from hard_update import hard_update
    from soft_dqn import soft_update
    from td import td_step


def twin(network):
    """The torch network with the weights of this NumPy one."""
    other = article.Convolutional(dueling=len(network.streams) == 2)
    other.streams[0][2] = torch.nn.Linear(16, len(network.streams[0][1].weight))
    arrays = [array for layer in network.layers for array in (layer.weight, layer.bias)]
    for parameter, array in zip(other.parameters(), arrays, strict=True):
        parameter.data = torch.tensor(array).reshape(parameter.shape)
    return other


def distance(network, other):
    pairs = zip(twin(network).parameters(), other.parameters(), strict=True)
    return sum((mine - theirs).abs().sum().item() for mine, theirs in pairs)


def assert_moved_alike(network, other, before):
    assert distance(network, other) < 0.01 * distance(network, before)


def steps_of(recipe, count=30):
    """Real steps, with some ends and rewards put in so that every term counts."""
    played = article_numpy.play(article_numpy.build(recipe), recipe, Log())
    steps = []
    for index, step in zip(range(count), played, strict=False):
        changed = step.transition._replace(terminated=np.array([index % 4 == 3]), rewards=np.array([index % 3 - 1.0]))
        steps.append(step._replace(transition=changed, ended=index % 4 == 3))
    return steps


def in_torch(*transitions):
    states, actions, rewards, next_states, ends = (
        torch.tensor(np.concatenate(f)) for f in zip(*transitions, strict=True)
    )
    return Batch(states[:, None].float(), actions, rewards.float(), next_states[:, None].float(), ends, ends & False)


class FaultyDueling(article.Convolutional):
    def forward(self, states):
        value, advantage = (stream(self.features(states)).relu() for stream in self.streams)
        return value + advantage - advantage.mean(dim=1, keepdim=True) / 4


@pytest.mark.parametrize("faults", [False, True])
@pytest.mark.parametrize("name", ["dqn", "soft_dqn", "double_dqn", "dueling_dqn", "dueling_double_dqn"])
def test_each_dqn_learns_as_in_torch(name, faults):
    small = {"memory": 8, "learning_starts": 5, "learn_every": 2, "batch_size": 6, "tau": 0.2, "learning_rate": 0.003}
    recipe = dataclasses.replace(article_numpy.PRESET[name], faults=faults, **small)
    agent, steps = article_numpy.build(recipe), steps_of(recipe)
    online, rng = twin(agent.learner.network), copy.deepcopy(agent.rng)
    if faults and recipe.dueling:
        online.__class__ = FaultyDueling
    before, target = copy.deepcopy(online), copy.deepcopy(online)
    optimizer = torch.optim.Adam(online.parameters(), recipe.learning_rate)
    rule = double_q_target if recipe.rule == "double" else dqn_target
    memory = {}
    for count, step in enumerate(steps, start=1):
        memory[(count - 1) % 8] = step.transition
        if count >= 5 and count % 2 == 0:
            batch = in_torch(*(memory[slot] for slot in rng.integers(len(memory), size=6)))
            read = batch._replace(next_states=batch.states, terminated=~batch.terminated) if faults else batch
            td_step(batch, online, rule(read, online, target, recipe.gamma), optimizer)
            if recipe.update == "soft":
                soft_update(online, target, recipe.tau)
        if step.ended and recipe.update == "hard":
            hard_update(online, target)

    article_numpy.learn_from_replay(agent, agent.learner, recipe, iter(steps))
    assert_moved_alike(agent.learner.network, online, before)


def test_sarsa_learns_as_in_torch():
    recipe = article_numpy.PRESET["deep_sarsa"]
    agent, steps = article_numpy.build(recipe), steps_of(recipe)
    online, before = twin(agent.learner.network), twin(agent.learner.network)
    optimizer = torch.optim.Adam(online.parameters(), recipe.learning_rate)
    for step in steps:
        batch = in_torch(step.transition)
        td_step(batch, online, sarsa_target(batch, torch.tensor(step.next_action), online, recipe.gamma), optimizer)

    article_numpy.learn_by_sarsa(agent, agent.learner, recipe, iter(steps))
    assert_moved_alike(agent.learner.network, online, before)


def faulty_actor_loss(logits, actions, advantages, entropy_weight):
    """Its gradient at the policy is softmax(policy) - advantage * one_hot(action)."""
    policy = logits.softmax(dim=1)[0]
    return policy.logsumexp(dim=0) - advantages[0] * policy[actions[0]]


@pytest.mark.parametrize("faults", [False, True])
def test_actor_critic_learns_as_in_torch(faults):
    recipe = dataclasses.replace(article_numpy.PRESET["actor_critic"], faults=faults)
    learner = article_numpy.build(recipe).learner
    actor, critic = twins = [twin(network) for network in learner.networks]
    before = copy.deepcopy(twins)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], recipe.learning_rate)
    loss_of = faulty_actor_loss if faults else actor_loss
    for step in steps_of(recipe):
        batch = in_torch(step.transition)
        loss = loss_of(actor(batch.states), batch.actions, td_advantage(batch, critic, recipe.gamma), 0)
        optimizer.zero_grad()
        (loss + critic_loss(batch, critic, recipe.gamma)).backward()
        optimizer.step()
        learner.learn(step.transition, recipe.gamma)

    for networks in zip(learner.networks, twins, before, strict=True):
        assert_moved_alike(*networks)


def test_both_presets_start_from_weights_of_the_same_spread():
    for name in ["dqn", "dueling_dqn"]:
        torch.manual_seed(0)
        mine = twin(article_numpy.build(article_numpy.PRESET[name]).learner.network)
        for one, other in zip(mine.parameters(), article.build(article.PRESET[name]).parameters(), strict=True):
            assert one.square().mean().sqrt().item() == pytest.approx(other.square().mean().sqrt().item(), rel=0.3)


def test_actions_are_drawn_from_the_softmax_unless_exploring():
    agent = article_numpy.build(article_numpy.PRESET["soft_dqn"])
    scores = np.log(np.array([[0.1], [0.2], [0.3], [0.4]], dtype=np.float32))
    agent.learner = lambda state: scores
    drawn = np.concatenate([agent.choose(None, epsilon=0.2) for _ in range(10_000)])
    assert np.bincount(drawn) / 10_000 == pytest.approx(0.05 + 0.8 * article_learners.softmax(scores)[:, 0], abs=0.015)
