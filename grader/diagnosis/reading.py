"""From a tape to a diagnosis."""

from collections.abc import Mapping

import numpy as np

from grader.diagnosis import actors, critics, futures, log_probs, optimisers, policy_gradient, stepping, storage
from grader.diagnosis import soft_values, target_networks, values
from grader.diagnosis.program import Program, Report
from grader.diagnosis.steps import NONE
from grader.formats.diagnosis import ASPECTS, Diagnosis
from grader.formats.programs import Cell
from grader.formats.tape import NOWHERE, Tape
from grader.parts.mistakes import Future, Optimiser
from grader.text import counted

FEWEST_PASSES = 2


def read(tape: Tape, cells: Mapping[str, Cell]) -> Diagnosis:
    """`cells` are the program's own scripts and cells, by their labels."""
    report = Report(tape, cells)
    diagnosis = report.diagnosis
    for place, text in tape.warnings:
        report.warn(f"torch warns{report.in_words(place)}: {text}")
    if reason := _why_it_stopped(tape, report):
        report.unread(reason)
    if tape.steps and sum(bool(backward.gradients) for backward in tape.backwards) >= FEWEST_PASSES:
        with np.errstate(all="ignore"):
            _read_updates(Program(tape, cells, report))
    elif not reason:
        report.unread(_why_there_is_nothing(tape))
    diagnosis.checked.sort(key=list(ASPECTS).index)
    diagnosis.findings.sort(key=lambda fault: list(ASPECTS).index(fault.aspect))
    diagnosis.verdict = "faulty" if diagnosis.findings else "unread" if diagnosis.unread else "sound"
    return diagnosis


def _why_it_stopped(tape: Tape, report: Report) -> str:
    place = report.in_words(tape.ended_at)
    if tape.missing_package:
        return f"It imports {tape.missing_package}{place}, which is not installed here. Install that, and try again."
    if tape.ending == "raised":
        return f"It stopped with an error{place}: {tape.reason}"
    if tape.ending == "out of time":
        return f"It was still running{place} when the time ran out, after {counted(len(tape.steps), 'step')} and {counted(len(tape.backwards), 'update')}."
    return tape.reason


def _why_there_is_nothing(tape: Tape) -> str:
    if not tape.steps:
        return "It ended without a step of a Gymnasium environment. If it only defines its training, call that at its end."
    if not tape.backwards:
        return f"It took {len(tape.steps):,} steps, and never called `backward()` on a loss. Only torch's gradients can be read."
    return "Its updates were too few to read, or did not pass through a `torch.nn` layer that was given observations."


def _read_updates(program: Program) -> None:
    report = program.report
    scored = {number: log_probs.scored_in(program, backward) for number, backward in program.passes}
    has_action_critic = any(calls[0].actions is not None for calls in program.calls.by_head.values())
    batches = [] if has_action_critic else policy_gradient.weighted(program, scored)
    policies = [call for batch in batches for each in batch.scored for call in program.calls.behind(each.node)]
    soft_policy = None if batches or has_action_critic else soft_values.discrete_policy(program)
    policies += [soft_policy] if soft_policy else []
    acting = (call for calls in program.calls.by_head.values() for call in calls[:40] if call.actions is not None)
    policy_heads = {call.head for call in [*policies, *(each for call in acting for each in program.calls.behind(call.node))]}
    found = critics.find(program, policy_heads)
    readable = [critic for critic in found if storage.check_critic(program, critic)]
    estimates = futures.estimates_of_states(program, policy_heads)
    targets = values.read(program, readable, estimates, soft_policy)
    trained = np.concatenate([critic.trained_states() for critic in found] + [batch.states for batch in batches] + [[NONE]])
    trained_steps = program.steps.leaving[trained[trained >= 0]]

    if batches:
        report.diagnosis.algorithm = policy_gradient.PolicyGradient(program, batches, estimates, targets).read()
    elif found and has_action_critic:
        report.diagnosis.algorithm = actors.read(program, found, targets.windows, trained_steps)
    elif soft_policy and targets.windows:
        report.diagnosis.algorithm = "sac"
        soft_values.check_discrete_actor(program, soft_policy)
    elif found and not soft_policy and found[0].call.outputs.shape[1] > 1 and (targets.windows or report.diagnosis.findings):
        is_sarsa = any(window.valuation and window.valuation.is_sarsa for window in targets.windows)
        is_sarsa |= report.has(Future.ACTION_FOR_NEXT_ACTION)
        report.diagnosis.algorithm = "sarsa" if is_sarsa else "dqn"
        stepping.check_greedy_actions(program, found[0])
    else:
        if not found:
            critics.explain_having_none(program)
        if not report.diagnosis.unread and not report.diagnosis.findings:
            report.unread("Its updates fit none of the algorithms that are known.")

    if report.diagnosis.algorithm:
        report.checked("gradients")
    stepping.check(program, trained_steps)
    for critic, window in zip(found, targets.windows[:1], strict=False):
        storage.check_scaling(program, critic.call, [call for call in window.calls()[:1] if (call.actions is None) == (critic.call.actions is None)])
    target_networks.check(program, found, targets.windows)
    climbing = [source for _, backward in program.passes for call in program.calls_in(backward) for source in program.calls.behind(call.node) if has_action_critic and not backward.bends[call.node].data.strip(b"\0")]
    loose = {program.graph[node].weight for batch in batches[:1] for node in program.graph.ancestors(batch.scored[0].node, False)} - {NOWHERE}
    optimisers.check(program, [*(critic.call for critic in found), *policies, *climbing], loose)
    if estimates and batches and not found and not report.diagnosis.findings and report.diagnosis.settings.get("advantage") != "the return":
        report.fault("optimisers", Optimiser.CRITIC_NOT_TRAINED, program.passes[0][1].place)
    if program.calls.states.are_scaled:
        report.choice("scaled observations")
