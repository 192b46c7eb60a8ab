import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from grader.worlds import BallFind3, Noisy, Pits, catalogue
from grader.worlds.evaluation import mean_return
from grader.worlds.remembered_policy import RememberedPolicy

STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def test_the_gymnasium_environment_passes_its_checker():
    check_env(gymnasium.make("grader.worlds:BallFind3-v0").unwrapped)


def test_the_batched_world_follows_the_rules_written_out_plainly():
    world, rng = BallFind3(40, seed=1), np.random.default_rng(2)
    places = [divmod(int(cell), 8) for cell in world.cells]
    balls = [{divmod(cell, 8) for cell in world.things(copy)} for copy in range(40)]
    for (row, column), each in zip(places, balls, strict=True):
        assert len(each) == 3 and all(r != row and c != column for r, c in each)
    live = set(range(40))
    for step in range(1, 201):
        actions = rng.integers(4, size=40)
        rewards, terminated, truncated = world.step(actions)
        windows = world.observe()
        for copy in sorted(live):
            row, column = places[copy] = tuple(np.clip(np.add(places[copy], STEPS[actions[copy]]), 0, 7))
            assert rewards[copy] == (1.0 if places[copy] in balls[copy] else -0.1)
            balls[copy].discard(places[copy])
            assert (terminated[copy], truncated[copy]) == (not balls[copy], step == 200 and bool(balls[copy]))
            cells = itertools.product(range(row - 3, row + 4), range(column - 3, column + 4))
            seen = [0 if not (0 <= r < 8 and 0 <= c < 8) else 6 if (r, c) in balls[copy] else 1 for r, c in cells]
            assert windows[copy].ravel().tolist() == seen
            if terminated[copy]:
                live.remove(copy)
    assert 0 < len(live) < 40


def test_random_moves_score_the_published_yardstick():
    world, rng = BallFind3(20_000, seed=0), np.random.default_rng(0)
    returns, live = np.zeros(20_000), np.ones(20_000, dtype=bool)
    for _ in range(200):
        rewards, terminated, _ = world.step(rng.integers(4, size=20_000))
        returns += rewards * live
        live &= ~terminated
    assert returns.mean() == pytest.approx(-14.96, abs=0.15)
    assert returns.std() == pytest.approx(5.2, abs=0.15)


def test_the_shortest_tours_score_the_published_ceiling():
    world = BallFind3(20_000, seed=0)
    cells = np.array([[world.cells[copy], *world.things(copy)] for copy in range(20_000)])
    points = np.stack(np.divmod(cells, 8), axis=-1)
    tours = [np.abs(np.diff(points[:, [0, *order]], axis=1)).sum((1, 2)) for order in itertools.permutations([1, 2, 3])]
    assert (3 - 0.1 * (np.min(tours, axis=0) - 3)).mean() == pytest.approx(2.017, abs=0.01)


@pytest.mark.parametrize(
    ("moves", "total"), [("0000011111", 0.1), ("000111", -1.5), ("001111", -1.5), ("011111", -1.5)]
)
def test_pits(moves, total):
    world = Pits(1)
    outcomes = [world.step(np.array([int(move)])) for move in moves]
    assert sum(each.rewards[0] for each in outcomes) == pytest.approx(total)
    assert [each.terminated[0] for each in outcomes] == [False] * (len(moves) - 1) + [True]


def test_the_noisy_world_is_worth_its_true_value():
    world = Noisy(400_000, seed=0)
    outcomes = [world.step(np.full(world.count, move)) for move in (0, 0, 1, 1, 2)]
    assert set(outcomes[0].rewards) == {-12, 10}
    assert not outcomes[3].terminated.any() and outcomes[4].terminated.all()
    assert sum(0.95**step * each.rewards.mean() for step, each in enumerate(outcomes)) == pytest.approx(0.36, abs=0.1)


def test_the_evaluation_rule_frees_an_agent_that_greedy_play_traps():
    def always_right_then_down(cells):
        return np.tile([3, 2, 1, 0], (len(cells), 1))

    assert mean_return(Pits(1), always_right_then_down, greedy=True) == pytest.approx(-20)
    assert mean_return(Pits(1), always_right_then_down) == pytest.approx(-0.4)


def test_a_quick_look_gives_up_on_a_lost_agent_and_not_on_one_that_is_merely_slow():
    def along_the_top_and_down(cells):
        return np.eye(4)[np.where(cells % 6 < 5, 0, 1)]

    def at_random(windows):
        calls.append(len(windows))
        return rng.random((len(windows), 4))

    pits = catalogue.arena_here("pits")
    assert pits.seems_to_reach(along_the_top_and_down, 0, 0.0)  # it is below 0 until its last step
    assert not pits.seems_to_reach(along_the_top_and_down, 0, 0.2)
    calls, rng = [], np.random.default_rng(0)
    assert not catalogue.arena_here("ballfind3").seems_to_reach(at_random, 0, 0.0)
    assert len(calls) <= 2 + 50  # two show that it is random, and a quarter of the clock follows


def test_a_remembered_policy_earns_the_same_and_meets_no_observation_twice():
    weights, asked = np.random.default_rng(0).integers(-9, 9, (49, 4)), []

    def policy(windows):
        asked.append([window.tobytes() for window in windows])
        return windows.reshape(-1, 49) @ weights

    expected, remembered = mean_return(BallFind3(30, 1), policy), RememberedPolicy(policy)
    asked.clear()
    assert mean_return(BallFind3(30, 1), remembered) == expected
    windows = [window for batch in asked[2:] for window in batch]  # the first two show that it is repeatable
    assert windows and len(windows) == len(set(windows))


def test_a_policy_that_answers_at_random_is_not_remembered():
    rng = np.random.default_rng(0)
    remembered = RememberedPolicy(lambda cells: rng.random((len(cells), 4)))
    first, second = (remembered(np.zeros(3, dtype=np.int64)) for _ in range(2))
    assert len(np.unique([first, second])) == 24
