"""Optimisers: each trained weight is in one, and each step applies a gradient that is fresh and its own."""

from collections import Counter, defaultdict

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.program import TapedRun
from grader.parts.mistakes import Actor, Optimiser


def check(program: TapedRun, trained: list[NetworkCall], loose: set[int]) -> None:
    """`trained` are calls whose outputs a loss is meant to change, and `loose` such weights outside any layer."""
    tape, report = program.tape, program.report
    if not tape.optimiser_steps:
        _check_having_none(program)
        return
    report.checked("optimisers")
    used: dict[tuple[int, int], set[int]] = defaultdict(
        set
    )  # by optimiser and weight, the passes that a step has applied
    stale, without_gradient, steps = Counter[int](), Counter[int](), Counter[int]()
    last = program.passes[-1][1].time if program.passes else 0
    looked_at = [step for step in tape.optimiser_steps if step.time < last] or tape.optimiser_steps[:1]
    for step in looked_at:
        steps[step.place] += 1
        without_gradient[step.place] += not any(step.applied.values())
        for weight, passes in step.applied.items():
            earlier = used[step.optimiser, weight]  # two optimisers may each apply one gradient to a shared trunk
            if len(passes) > 1 and (not earlier.isdisjoint(passes[:-1]) or _is_anothers(program, weight, passes)):
                stale[passes[-1]] += 1
            earlier.update(passes)
    for place, count in without_gradient.items():
        if count == steps[place] > 1:
            report.fault("optimisers", Optimiser.STEP_WITHOUT_GRADIENT, place)
    if len(stale) > 1:
        report.fault("optimisers", Optimiser.GRADIENTS_NOT_CLEARED, tape.backwards[min(stale)].place)
    _check_rebuilding(program)
    if not report.has(Optimiser.STEP_WITHOUT_GRADIENT):
        _check_coverage(program, trained, loose)
        in_time = {each.place for each in tape.clippings if each.had_fresh_gradient}
        for place in {each.place for each in tape.clippings} - in_time:
            report.fault("optimisers", Optimiser.CLIPS_NO_GRADIENT, place)
    if any(each.had_fresh_gradient for each in tape.clippings):
        report.choice("clipped gradients")


def _is_anothers(program: TapedRun, weight: int, passes: list[int]) -> bool:
    """Whether an earlier pass, which another optimiser has had its step for, only went through this weight's layer."""
    backward = program.tape.backwards[passes[-2]]
    is_on_the_way = any(
        weight in call.own_weights and call.actions is not None and program.calls.behind(call.node)
        for call in program.calls_in(backward)
    )
    return is_on_the_way and any(
        backward.time < step.time < program.tape.backwards[passes[-1]].time for step in program.tape.optimiser_steps
    )


def _check_rebuilding(program: TapedRun) -> None:
    """An optimiser is replaced if a new one takes over just its weights, and it never steps again."""
    steps = program.tape.optimiser_steps
    last_step = {step.optimiser: step for step in steps}
    for step in steps:
        earlier = (each for each in last_step.values() if each.time < step.time)
        if step.is_afresh and any(each.applied.keys() == step.applied.keys() for each in earlier):
            place = program.building_place(step.time - 1)
            program.report.fault("optimisers", Optimiser.OPTIMISER_REBUILT, place)
            return


def _check_having_none(program: TapedRun) -> None:
    tape = program.tape
    reached = {weight for backward in tape.backwards for weight in backward.weights}
    if any(reached & change.after.keys() for change in tape.changes):
        program.report.choice("an optimiser of its own, which was not checked")
    elif program.source.may_yet_step(int(program.backward_time[0])):
        program.report.unread(f"No optimiser took a step in its first {len(tape.backwards):,} backward passes.")
    elif len(tape.backwards) > 12:
        program.report.fault("optimisers", Optimiser.NEVER_UPDATES, tape.backwards[0].place)


def _check_coverage(program: TapedRun, trained: list[NetworkCall], loose: set[int]) -> None:
    tape = program.tape
    reached = {weight for backward in tape.backwards for weight in backward.weights}
    by_hand = {weight for change in tape.changes for weight in change.after}
    left_out = reached - program.optimised - by_hand
    if left_out and program.source.may_yet_step(int(program.backward_time[0])):
        program.report.unread("One of its optimisers took no step among its first updates.")
        return
    for call in {call.head: call for call in trained}.values():
        if not call.weights.isdisjoint(left_out):
            detail = (
                f"The network that is called{program.report.in_words(call.place)} has weights that no optimiser steps."
            )
            program.report.fault("optimisers", Optimiser.WEIGHTS_LEFT_OUT, program.building_place(call.time), detail)
    if loose & left_out:
        program.report.fault("optimisers", Actor.STD_NOT_LEARNED, program.building_place(trained[-1].time))
