"""What is stored: whether each row that is learned from is a step that was taken, with the action that was taken."""

from typing import NamedTuple

import numpy as np

from grader.diagnosis.critics import Critic
from grader.diagnosis.fitting import rises_with
from grader.diagnosis.program import Program
from grader.diagnosis.states import EMPTY
from grader.diagnosis.steps import NONE, Floats, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Loss, Replay, Storage


class Learned(NamedTuple):
    """The rows that one network learns from."""

    states: Ints
    actions: Floats | None
    place: int


def are_the_actions_taken(program: Program, steps: Ints, actions: Floats) -> bool:
    """A program may number its actions in its own way, and may clip, scale or squash them on their way to the world."""
    taken, actions = program.steps.action[steps[steps != NONE]], actions[steps != NONE]
    if taken.shape != actions.shape or not np.isfinite(taken).all():
        return True
    if program.world.action_count:
        pairs = set(zip(actions[:, 0].tolist(), taken[:, 0].tolist(), strict=True))
        return len(pairs) == len({learned for learned, _ in pairs})
    return all(rises_with(taken[:, part], actions[:, part]) for part in range(taken.shape[1]))


def is_shifted(program: Program, learned: Learned) -> bool:
    """Whether each row's state is the one that its step led to."""
    steps, known = program.steps, learned.states >= 0
    if learned.actions is None or len(np.unique(learned.states[known])) < 20:
        return False
    states, actions = learned.states[known], learned.actions[known]
    if (steps.arriving[states] == NONE).any():
        return False
    return are_the_actions_taken(program, steps.arriving[states], actions) and not are_the_actions_taken(
        program, steps.leaving[states], actions
    )


def check_states(program: Program, learned: Learned) -> bool:
    """Returns whether the rows can be read as steps."""
    steps, report, states = program.steps, program.report, learned.states
    known = np.unique(states[states >= 0])
    if (states == NONE).mean() > 0.5:
        report.unread(
            f"The inputs of a network{report.in_words(learned.place)} could not be matched with the observations that "
            "the environment gave. Observations may be scaled, but not rounded, stacked or otherwise recoded."
        )
        return False
    report.checked("storage")
    step_place = program.step_place(steps.leaving[known])
    if (states == EMPTY).sum() > 3:
        report.fault("storage", Replay.EMPTY_SLOTS_SAMPLED, _sampling_place(program, learned))
    is_first, is_final = steps.arriving[known] == NONE, steps.is_final(known)
    if len(known) > 2 and len(states) > 40 and is_first.all() and steps.age.max() > 5:
        report.fault("storage", Storage.STATE_NOT_ADVANCED, step_place)
        return False
    if is_final.any():
        _report_final_states(program, known[is_final], step_place, has_firsts=is_first.sum() > 1)
    return True


def _report_final_states(program: Program, finals: Ints, step_place: int, has_firsts: bool) -> None:
    following = program.steps.reset_state[program.steps.arriving[finals]]
    resets = [reset for reset in program.tape.resets if reset.state in set(following.tolist())]
    if any(reset.is_automatic for reset in resets):
        stored = program.source.storing(step_place, 1)
        program.report.fault("storage", Storage.LEARNS_FROM_THE_RESET_STEP, step_place if stored == NOWHERE else stored)
    elif resets and not has_firsts:
        program.report.fault("storage", Storage.RESET_OBSERVATION_DROPPED, resets[0].place)


def _sampling_place(program: Program, learned: Learned) -> int:
    drawing = program.source.drawing(since=int(program.backward_time[0]))
    return learned.place if drawing == NOWHERE else drawing


def check_critic(program: Program, critic: Critic) -> bool:
    """Returns whether its rows can be read as steps."""
    learned = Learned(critic.trained_states(), critic.trained_actions(), critic.place)
    critic.shift = is_shifted(program, learned)
    if critic.shift:
        return True
    if not check_states(program, learned):
        return False
    steps = np.where(learned.states >= 0, program.steps.leaving[learned.states], NONE)
    has_one_action = all(each.has_one_action for each in critic.predictions)
    if learned.actions is not None and not (has_one_action and are_the_actions_taken(program, steps, learned.actions)):
        _report_actions(program, critic, steps, learned.actions)
    _check_that_ends_are_kept(program, steps)
    return True


def _report_actions(program: Program, critic: Critic, steps: Ints, actions: Floats) -> None:
    graph, call = program.graph, critic.call
    rows = {"taken": program.steps.action[steps, 0], "learned from": actions[:, 0]}
    if program.world.action_count or program.calls.behind(call.node):
        picking = (graph[node] for node in graph.descendants(call.node) if call.actions is None)
        program.report.fault("targets", Loss.ACTION_NOT_THE_ONE_TAKEN, next(picking, call).place)
    else:
        step_place = program.step_place(steps)
        stored = program.source.storing(step_place, 1)
        differ = np.abs(rows["taken"] - rows["learned from"]) > 1e-4
        shown = {name: column[differ] for name, column in rows.items()}
        program.report.fault("storage", Storage.ANOTHER_ACTION_STORED, step_place if stored == NOWHERE else stored, rows=shown)


def _check_that_ends_are_kept(program: Program, trained: Ints) -> None:
    """Some programs leave out truncated steps, which is harmless. Without the terminated ones no value has a base."""
    steps = program.steps
    is_trained = np.zeros(steps.count + 1, bool)
    is_trained[trained[trained != NONE]] = True
    span = np.arange(trained[trained != NONE].min(initial=steps.count), trained.max())
    span = span[np.isin(steps.world[span], steps.world[is_trained])]
    span = span[np.isin(steps.episode[span], steps.episode[is_trained])]
    ends = span[steps.terminated[span]]
    before = steps.preceding[ends]
    if not is_trained[ends].any() and is_trained[before].sum() >= 14:
        step_place = program.step_place(trained)
        stored = program.source.storing(step_place, 1)
        program.report.fault("storage", Storage.TERMINATED_STEPS_LEFT_OUT, step_place if stored == NOWHERE else stored)
