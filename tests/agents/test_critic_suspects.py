"""A critic that has settled on a misreading of the tour is never given another mistake's name. Nothing is trained."""

import importlib

import numpy as np
import pytest

import synthetic
from grader.parts.actor_critic import TOLD_BY_VALUES, Rollout


def settled(rollout):
    values = np.zeros(8)
    for _ in range(300):
        own = values[rollout.states]
        errors = rollout.rewards + rollout.gamma * values[rollout.next_states] * ~rollout.terminated - own
        gaps = rollout.target_of(errors, own) - own
        values += 0.5 * np.bincount(rollout.states, gaps, 8) / np.bincount(rollout.states, minlength=8).clip(1)
    return values


@pytest.mark.parametrize(("mistake", "spellings"), TOLD_BY_VALUES, ids=[each.id for each, _ in TOLD_BY_VALUES])
def test_each_misreading_is_named_in_one_tour_and_misnamed_in_none(monkeypatch, mistake, spellings):
    monkeypatch.syspath_prepend(synthetic.ROOT / "assignments/policy-gradient")
    suspects, names = importlib.import_module("train_ppo.suspects"), set()
    for terminates in (False, True):
        tour = suspects.Tour(np.random.default_rng(0), 1, terminates)
        states = np.array(tour.ROUTE)
        columns = [tour.column(field)[states] for field in ("reward", "to", "terminated", "truncated")]
        wrong = Rollout.of([states, *columns], 0.7, 0.3).misread(spellings[0])
        names.add(suspects.culprit(tour, settled(wrong), 0.7, 0.3))
    assert names - {None} == {mistake}
