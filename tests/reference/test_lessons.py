"""What the handouts say of each experiment and of the tuning ladder, on few seeds. figures.md has the intervals."""

import ast
import dataclasses
import importlib

import numpy as np
import pytest
import torch

from grader import agents
from grader.formats import bundle as bundles
from grader.worlds import catalogue
from synthetic import course


@pytest.fixture(scope="module")
def module():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with course().importable(), catalogue.registered(course().worlds):
        yield importlib.import_module
    torch.set_num_threads(threads)


@pytest.mark.parametrize(
    ("name", "seeds", "holds"),
    [
        ("cliff", 1, lambda q_learning, sarsa: sarsa > q_learning + 10),
        ("overestimation", 40, lambda plain, double: plain > 0.1 and abs(double + 0.1) < 0.08),
        ("deep_overestimation", 1, lambda plain, double: 0 < double < 0.75 * plain),
        ("target_networks", 1, lambda none, hard, soft: none > 1e6 and max(hard, soft) < 0.5),
        ("many_actions", 2, lambda plain, dueling: dueling < 0.75 * plain),
        ("rare_reward", 1, lambda plain, prioritized: prioritized < plain / 10),
        ("baseline", 1, lambda without, with_baseline: without > 100 * with_baseline),
        ("initialisation", 1, lambda glorot, normal, zeros: glorot > 0 and max(normal, zeros) < -10),
    ],
)
def test_an_experiment_shows_what_its_lesson_says(module, name, seeds, holds):
    runs = []
    for seed in range(seeds):
        agents.seed_everything(seed)
        runs.append(list(module(name).run(seed).values()))
    assert np.shape(runs)[2] == len(module(name).PLOT.x) and holds(*np.mean(runs, axis=0)[:, -1])
    assert course().assignments["experiments"].manifest.written[name].prompt.endswith(module(name).PLOT.question)


def test_each_insight_climbs_one_rung_and_the_defaults_stop_at_two(module):
    tuned = module("tuned_dqn")
    arena = catalogue.find_arena("errands", course().worlds, module)
    ladder = [rung.threshold for rung in course().assignments["tuning"].manifest.rewards["tuned_dqn"]]

    def rungs(choices):
        network = agents.trained(tuned, tuned.within_budget(choices), agents.Log())
        return sum(arena.mean_return(network.scores, 0) >= threshold for threshold in ladder)

    stub = next(node for node in ast.parse(course().sources()["tuned_dqn"]).body if hasattr(node, "returns"))
    choices, climbed = ast.literal_eval(stub.body[-1].value), []
    for insight in [{}, {"initialisation": "glorot"}, {"learn_every": 1}, {"gamma": 0.98}, {"tau": 0.3}]:
        choices |= insight
        climbed.append(rungs(choices))
    defaults = dataclasses.asdict(module("soft_dqn").SETTINGS)
    assert climbed == [0, 1, 2, 3, 4] and rungs({name: defaults[name] for name in tuned.TUNABLE}) == 2


def test_the_order_names_every_assignment_and_each_needs_only_earlier_ones(generated):
    order = list(course().teaches)
    assert order == course().in_order
    taught = {task: order.index(name) for name, each in course().assignments.items() for task in each.manifest.tasks}
    for position, name in enumerate(order):
        bundle = bundles.read_public(generated(name) / "handout")
        assert all(taught[task] <= position for task in bundle.homes)
