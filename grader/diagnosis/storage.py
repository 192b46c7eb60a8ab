"""What is stored: whether each row that is learned from is a step that was taken, with the action that was taken."""

from typing import NamedTuple

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import falls
from grader.diagnosis.program import TapedRun
from grader.diagnosis.states import EMPTY
from grader.diagnosis.steps import NONE, Flags, Floats, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import EpisodeEnd, Loss, Replay, Storage

_FEWEST_MISMATCHES = 3  # One or two may be rows that were misread, as where two actions are equally likely.
_ENDS_FOR_NO_ACCIDENT = 14


class LearnedRows(NamedTuple):
    """The rows that one network learns from."""

    states: Ints
    actions: Floats | None
    place: int


def are_the_actions_taken(program: TapedRun, steps: Ints, actions: Floats) -> bool:
    """A program may number its actions in its own way, and may clip, scale or squash them on their way to the world."""
    steps, actions = steps[steps != NONE], actions[steps != NONE]
    taken = program.steps.action[steps]
    if taken.shape != actions.shape or not np.isfinite(taken).all():
        return True
    if program.world.action_count:
        is_odd = _is_unlike_the_rest(taken[:, 0], actions[:, 0])
    else:
        is_odd = np.any([falls(taken[:, part], actions[:, part]) for part in range(taken.shape[1])], axis=0)
    return len(np.unique(steps[is_odd])) < _FEWEST_MISMATCHES


def _is_unlike_the_rest(taken: Floats, learned: Floats) -> Flags:
    """For each row, whether another action was taken than in most of the rows that learn of the same one."""
    is_odd = np.zeros(len(taken), bool)
    for action in np.unique(learned):
        kinds, counts = np.unique(taken[learned == action], return_counts=True)
        is_odd |= (learned == action) & (taken != kinds[counts.argmax()])
    return is_odd


def is_shifted(program: TapedRun, learned: LearnedRows) -> bool:
    """Whether each row's state is the one that its step led to."""
    steps, known = program.steps, learned.states >= 0
    states = learned.states[known]
    if len(np.unique(states)) < 20 or (steps.arriving[states] == NONE).any():
        return False
    if learned.actions is not None:
        before, after = (
            are_the_actions_taken(program, each[states], learned.actions[known])
            for each in (steps.arriving, steps.leaving)
        )
        if before and not after:
            return True
    # If the observations from `reset` had been dropped, no network would have seen one but the very first.
    shown = np.unique(np.concatenate([call.states for call in program.calls.by_node.values()]))
    return bool(
        steps.is_final(states).any() and (steps.arriving[shown[shown >= 0]] == NONE).sum() > len(program.tape.worlds)
    )


def check_states(program: TapedRun, learned: LearnedRows) -> bool:
    """Returns whether the rows can be read as steps."""
    steps, report, states = program.steps, program.report, learned.states
    known = np.unique(states[states >= 0])
    if (states == NONE).mean() > 0.5 or not len(known):
        report.unread(
            f"The inputs of a network{report.in_words(learned.place)} could not be matched with the observations that "
            "the environment gave. Observations may be scaled, but not rounded, stacked or otherwise recoded."
        )
        return False
    report.checked("storage")
    # A running scale turns each world's first observation into zeros, and that row is used as often as any other.
    uses_of_the_first = len(program.tape.worlds) * np.unique(states[states >= 0], return_counts=True)[1].max()
    if (states == EMPTY).sum() > 3 + 2 * uses_of_the_first * program.calls.states.are_scaled:
        report.fault("storage", Replay.EMPTY_SLOTS_SAMPLED, _sampling_place(program, learned))
    is_first, is_final = steps.arriving[known] == NONE, steps.is_final(known)
    if len(states) > 40 and is_first.all() and steps.age.max() > 5:
        report.fault("storage", Storage.STATE_NOT_ADVANCED, program.storing_place(steps.leaving[known]))
        return False
    if is_final.any():
        _report_final_states(program, known[is_final], has_firsts=is_first.sum() > 1)
    return True


def _report_final_states(program: TapedRun, finals: Ints, has_firsts: bool) -> None:
    following = set(program.steps.reset_state[program.steps.arriving[finals]].tolist())
    resets = [reset for reset in program.tape.resets if reset.state in following]
    if any(reset.is_automatic for reset in resets):
        place = program.storing_place(program.steps.arriving[finals])
        program.report.fault("storage", Storage.LEARNS_FROM_THE_RESET_STEP, place)
    elif resets and not has_firsts:
        program.report.fault("storage", Storage.RESET_OBSERVATION_DROPPED, resets[0].place)


def _sampling_place(program: TapedRun, learned: LearnedRows) -> int:
    drawing = program.source.drawing(since=int(program.backward_time[0]))
    return learned.place if drawing == NOWHERE else drawing


def check_scaling(program: TapedRun, learning: NetworkCall, others: list[NetworkCall]) -> None:
    """One network, with its copy, must get its observations in one form."""
    for other in (each for each in others if program.calls.shapes_of(each) == program.calls.shapes_of(learning)):
        are_known = (other.states >= 0).all() and (learning.states >= 0).any()
        if are_known and other.is_as_observed != learning.is_as_observed:
            raw = other if other.is_as_observed else learning
            program.report.fault("storage", Storage.SCALED_ONLY_SOMETIMES, raw.place)


def check_scaling_when_acting(program: TapedRun, learning: NetworkCall, trained: Ints) -> None:
    """Only the last such call counts, since a running scale may change nothing at first."""
    states = set(program.steps.state[trained[trained != NONE]].tolist())
    lone = (call for call in reversed(program.calls.by_head[learning.head]) if call.rows <= len(program.tape.worlds))
    acting = next((call for call in lone if call.time > learning.time and int(call.states[0]) in states), None)
    if acting and acting.is_as_observed:
        check_scaling(program, learning, [acting])


def check_critic(program: TapedRun, critic: Critic) -> bool:
    """Returns whether its rows can be read as steps."""
    learned = LearnedRows(critic.trained_states(), critic.trained_actions(), critic.place)
    critic.shift = is_shifted(program, learned)
    if critic.shift:
        return True
    if not check_states(program, learned):
        return False
    steps = np.where(learned.states >= 0, program.steps.leaving[learned.states], NONE)
    has_one_action = all(each.has_one_action for each in critic.predictions)
    if learned.actions is not None and has_one_action and not are_the_actions_taken(program, steps, learned.actions):
        _report_actions(program, critic, steps, learned.actions)
    return True


def _report_actions(program: TapedRun, critic: Critic, steps: Ints, actions: Floats) -> None:
    call, first = critic.call, critic.predictions[0]
    is_greedy = call.actions is None and all(
        each.actions is not None and (each.actions[:, 0] == each.call.outputs.argmax(axis=1))[each.is_trained].all()
        for each in critic.predictions
    )
    is_fixed = len(np.unique(actions)) == 1
    if is_greedy or is_fixed or program.calls.behind(first.call.node):
        program.report.fault("targets", Loss.ACTION_NOT_THE_ONE_TAKEN, place_of_picking(program, critic))
    else:
        rows = {"taken": program.steps.action[steps, 0], "learned from": actions[:, 0]}
        differ = np.abs(rows["taken"] - rows["learned from"]) > 1e-4
        shown = {name: column[differ] for name, column in rows.items()}
        program.report.fault("storage", Storage.ANOTHER_ACTION_STORED, program.storing_place(steps), rows=shown)


def place_of_picking(program: TapedRun, critic: Critic) -> int:
    """Where the critic's value of one action is taken."""
    later = program.graph.descendants(critic.call.node) if critic.call.actions is None else []
    return program.graph[later[0]].place if later else critic.place


def check_that_ends_are_kept(program: TapedRun, critic: Critic) -> None:
    """For a one-step target. Truncated steps may be left out, but without terminated ones no value has a base."""
    steps, states = program.steps, critic.trained_states()
    trained = steps.leaving[states[states >= 0]]
    trained = trained[trained != NONE]
    is_trained = np.zeros(steps.count + 1, bool)
    is_trained[trained] = True
    ends = np.flatnonzero(steps.terminated[: trained.max()])
    before = is_trained[steps.preceding[ends]]
    misses_none = before.sum() >= 4 and before.all() and is_trained[trained.min() : trained.max()].mean() > 0.8
    is_no_accident = before.sum() >= _ENDS_FOR_NO_ACCIDENT or misses_none
    if is_no_accident and not is_trained[ends].any():
        detail = "You never learn from such a step. Do you leave the loop, or reset, before it is stored?"
        program.report.fault("storage", EpisodeEnd.TERMINATED_STEPS_WRONG, program.storing_place(trained), detail)
