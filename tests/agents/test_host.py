"""The judge's end of an agent's environment, and the disguise, with no worker in between."""

import gymnasium
import numpy as np
import pytest

from grader.errors import GraderFault
from grader.formats.episodes import TrainAgent
from grader.judge.agents.host import SPARE_STEPS, Host
from grader.judge.rewards.disguise import Disguised
from grader.worker.environment import RemoteEnv, WorldRefused


def hosted(world="CartPole-v1", steps=50, seed=1):
    host = Host(gymnasium.make(world) if isinstance(world, str) else world, steps, seed)
    return host, RemoteEnv(TrainAgent("task", "", {}, host.observations, host.actions, seed=0), host.answer)


def play_episode(env):
    env.reset()
    while not any(env.step(env.action_space.sample())[2:4]):
        pass


def test_a_loop_over_episodes_ends_exactly_on_the_budget():
    host, env = hosted("MountainCar-v0", steps=250)
    while len(host.trace) < 250:
        play_episode(env)
    assert np.flatnonzero(host.trace.truncated).tolist() == [199, 249]
    assert host.trace.returns == [-200] and not host.fault


def test_a_few_spare_steps_are_let_through_and_then_every_call_is_refused():
    host, env = hosted()
    with pytest.raises(WorldRefused, match="was 50"):
        while True:
            play_episode(env)
    with pytest.raises(WorldRefused):
        env.reset()
    assert (len(host.trace), host.fault.mistake) == (50 + SPARE_STEPS, "past_the_budget")


@pytest.mark.parametrize("action", [2, -1, 0.0, [0, 1], None, "left", [[0], [0, 1]]])
def test_what_is_no_action_is_refused(action):
    host, env = hosted()
    env.reset()
    with pytest.raises(WorldRefused, match="from 0 to 1"):
        env.step(action)
    assert host.fault.mistake == "invalid_action"


def test_a_continuous_action_is_clipped_for_the_world_and_not_for_the_trace():
    (wild_host, wild), (_, tame) = hosted("Pendulum-v1"), hosted("Pendulum-v1")
    wild.reset(), tame.reset()
    assert np.array_equal(wild.step([50.0])[0], tame.step([2.0])[0])
    assert wild_host.trace.actions.tolist() == [[50.0]]
    with pytest.raises(WorldRefused, match="finite"):
        wild.step([np.nan])


def test_a_seed_repeats_a_start_but_does_not_give_it_away():
    _, env = hosted()
    start = env.reset(seed=3)[0]
    assert np.array_equal(start, env.reset(seed=np.int64(3))[0])
    assert not np.array_equal(start, gymnasium.make("CartPole-v1").reset(seed=3)[0])
    assert not np.array_equal(start, hosted(seed=2)[1].reset(seed=3)[0])


def test_a_world_that_raises_is_the_graders_fault():
    _, env = hosted(gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: int("x")))
    env.reset()
    with pytest.raises(GraderFault, match="ValueError"):
        env.step(0)


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "CliffWalking-v1"])
@pytest.mark.parametrize("seed", range(4))
def test_an_agent_is_measured_in_the_disguise_that_it_trained_in(name, seed):
    disguised, plain = Disguised(gymnasium.make(name), seed), gymnasium.make(name)
    disguised.reset(seed=0), plain.reset(seed=0)
    disguised.action_space.seed(seed)
    for _ in range(5):
        action = disguised.action_space.sample()
        if isinstance(plain.action_space, gymnasium.spaces.Discrete):
            meant = disguised.meant(np.eye(plain.action_space.n)[[action]])[0].argmax()
        else:
            meant = disguised.meant(action[None])[0]
        shown = disguised.step(action)[0]
        assert np.array_equal(shown, disguised.shown([plain.step(meant)[0]])[0])
        assert disguised.observation_space.contains(shown)
    assert len(set(disguised.observation_space.high)) == 1
