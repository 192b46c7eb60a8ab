"""Stepping and resets, in the episodes that the program learns from. How it evaluates is its own affair."""

from collections import Counter

import numpy as np

from grader.diagnosis.calls import HeadOutputs
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import line_through
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Actor, Exploration, Greedy, Stepping


def check(program: TapedRun, trained: Ints) -> None:
    """`trained` are the steps that were learned from."""
    steps, report = program.steps, program.report
    trained = trained[trained != NONE]
    if not len(trained):
        return
    report.checked("stepping")
    step_place = program.step_place(trained)
    is_training = (steps.place == step_place) & np.isin(steps.world, steps.world[trained])
    is_training &= np.isin(steps.episode, steps.episode[trained]) | (len(np.unique(steps.place[:-1])) > 1)
    deciding = program.source.deciding_on_a_reset(step_place)
    place = step_place if deciding == NOWHERE else deciding
    last_trained = np.full(steps.count + 1, NONE)  # by episode
    np.maximum.at(last_trained, steps.episode[trained], trained)
    learns_on = np.arange(steps.count + 1) < last_trained[steps.episode]  # it may only idle, beside other worlds
    if (is_training & steps.ignored_termination & (learns_on | (len(np.unique(steps.world[trained])) == 1))).any():
        if not program.world.can_terminate:
            report.choice(f"no test for termination, which {program.world.name} never reaches")
        else:
            report.fault("stepping", Stepping.NO_RESET_AFTER_TERMINATION, place)
    is_overdue = (steps.place == step_place) & steps.is_overdue & np.isin(steps.world, steps.world[trained])
    if is_overdue.any():
        report.fault("stepping", Stepping.NO_RESET_AFTER_TRUNCATION, place)
    elif (is_training & steps.ignored_truncation).any():
        report.choice("its own count of an episode's steps, in place of `truncated`")
    if len(trained) > 20 and steps.is_last[trained].all() and not steps.age[trained].any():
        resets = [reset.place for reset in program.tape.resets]
        report.fault("stepping", Stepping.RESETS_MID_EPISODE, resets[-1])
    _check_seeds(program, trained)


def _check_seeds(program: TapedRun, trained: Ints) -> None:
    steps = program.steps
    firsts = set(steps.state[np.unique(steps.episode[trained])].tolist())
    resets = [reset for reset in program.tape.resets if reset.state in firsts]
    seeded = Counter((reset.world, reset.seed, reset.place) for reset in resets if reset.seed is not None)
    for (_, seed, place), count in seeded.most_common(1):
        if count >= 4:
            program.report.fault("stepping", Stepping.SAME_SEED_EVERY_EPISODE, place, f"The seed is always {seed}.")


def check_greedy_actions(program: TapedRun, critic: Critic) -> None:
    """A program that asks its network just before a step is mostly about to be greedy."""
    steps = program.steps
    acting = [call for call in program.calls.by_head[critic.call.head] if call.rows <= len(program.tape.worlds)]
    trained = {each.call for each in critic.predictions}
    if not (acting := [call for call in acting if call not in trained]):
        return
    answers = HeadOutputs(acting)
    entries = answers.latest(steps.state[:-1], steps.time[:-1])
    values, taken = answers.outputs[entries[entries != NONE]], steps.action[:-1, 0][entries != NONE]
    if len(taken) >= 25 and (taken == values.argmin(axis=1)).mean() > 0.97:
        program.report.fault("stepping", Greedy.TAKES_WORST_ACTION, acting[-1].place)


def check_exploration(program: TapedRun, actor_head: int, trained: Ints, is_stochastic: bool) -> None:
    """An actor learns nothing of other actions unless its own are drawn, or have noise added."""
    steps = program.steps
    acting = [call for call in program.calls.by_head[actor_head] if call.rows <= len(program.tape.worlds)]
    if not acting:
        return
    answers = HeadOutputs(acting)
    entries = answers.latest(steps.state[:-1], steps.time[:-1])
    acted = np.flatnonzero((entries != NONE) & np.isin(steps.episode[:-1], steps.episode[trained[trained != NONE]]))
    outputs, taken = answers.outputs[entries[acted], 0], steps.action[acted, 0]
    # Where the actor was not asked, the program may have explored by a random action.
    is_always_asked = len(acted) >= 6 and np.isin(_learned_since(program, trained, acted[0]), acted).all()
    if is_always_asked and any(line_through(taken, each) for each in (outputs, np.tanh(outputs))):
        if program.tape.updates_are_own:
            mistake = Actor.ACTIONS_NOT_DRAWN if is_stochastic else Exploration.NO_NOISE
            program.report.fault("stepping", mistake, program.step_place(acted))
        else:
            program.report.choice("no noise on its actions, which the library would add if it were asked to")


def _learned_since(program: TapedRun, trained: Ints, first: int) -> Ints:
    """The steps from this one on, in the episodes that were learned from."""
    episodes = program.steps.episode
    return first + np.flatnonzero(np.isin(episodes[first:-1], episodes[trained[trained != NONE]]))
