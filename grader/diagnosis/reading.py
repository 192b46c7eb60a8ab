"""From a tape to a diagnosis."""

from collections.abc import Mapping

import numpy as np

from grader.diagnosis import (
    actors,
    critics,
    futures,
    optimisers,
    own_rewards,
    policy_gradient,
    soft_values,
    stepping,
    storage,
    target_networks,
    temperature,
    values,
)
from grader.diagnosis.program import Notes, TapedRun
from grader.diagnosis.steps import NONE, Floats, Ints
from grader.formats.diagnosis import ASPECTS, Algorithm, Diagnosis
from grader.formats.programs import Cell
from grader.formats.tape import MANY_STATES, NOWHERE, Tape
from grader.parts.mistakes import Actor, Credit, EpisodeEnd, Future, Greedy, Optimiser, Rewards
from grader.text import counted

FEWEST_PASSES = 2
_CALLS_FOLLOWED = 200
# What a program seems to do if it pays nothing for the step that ends an episode.
_AS_OF_OWN_REWARDS = (EpisodeEnd.TERMINAL_REWARD_DROPPED.id, EpisodeEnd.FLAGS_ONE_STEP_OFF.id)
_AS_OF_NO_FUTURE = (Future.FUTURE_OMITTED.id, Future.STATE_FOR_NEXT_STATE.id, Credit.LATER_REWARDS_IGNORED.id)


def read(tape: Tape, cells: Mapping[str, Cell]) -> Diagnosis:
    """`cells` are the program's own scripts and cells, by their labels."""
    diagnosis = _read(tape, cells)
    is_doubtful = diagnosis.unread or any(fault.mistake in _AS_OF_OWN_REWARDS for fault in diagnosis.findings)
    if is_doubtful and tape.backwards and tape.ending in ("enough", "finished"):
        for rewards in own_rewards.candidates(tape):
            other = _read(tape, cells, rewards)
            if not _takes_targets_for_rewards(other):
                diagnosis = min(diagnosis, other, key=lambda each: (len(each.unread), len(each.findings)))
            if diagnosis.verdict == "sound":
                break
    return diagnosis


def _takes_targets_for_rewards(diagnosis: Diagnosis) -> bool:
    """If what stood in for the rewards were whole targets or errors, the program seems to add no future to them."""
    has_no_future = any(fault.mistake in _AS_OF_NO_FUTURE for fault in diagnosis.findings)
    return has_no_future and diagnosis.settings.get("gamma", 1) == 1


def _read(tape: Tape, cells: Mapping[str, Cell], rewards: tuple[int, Floats] | None = None) -> Diagnosis:
    """`rewards` stand in for the environment's, with the place that made them."""
    report = Notes(tape, cells)
    diagnosis = report.diagnosis
    for place, text in tape.warnings:
        report.warn(f"torch warns{report.in_words(place)}: {text}")
    for place, text in tape.remarks:
        report.warn(f"{text.removesuffix('.')}{report.in_words(place)}.")
    if reason := _why_it_stopped(tape, report):
        report.unread(reason)
    if tape.steps and sum(bool(backward.gradients) for backward in tape.backwards) >= FEWEST_PASSES:
        with np.errstate(all="ignore"):
            program = TapedRun(tape, cells, report)
            if rewards:
                report.choice(f"rewards of its own making{report.in_words(rewards[0])}, which were not checked")
                program.steps.reward, program.has_own_rewards = rewards[1], True
            Updates(program).read()
    elif not reason:
        report.unread(_why_there_is_nothing(tape))
    diagnosis.checked.sort(key=list(ASPECTS).index)
    diagnosis.findings.sort(key=lambda fault: list(ASPECTS).index(fault.aspect))
    diagnosis.verdict = "faulty" if diagnosis.findings else "unread" if diagnosis.unread else "sound"
    return diagnosis


def _why_it_stopped(tape: Tape, report: Notes) -> str:
    place = report.in_words(tape.ended_at)
    if tape.missing_package:
        return f"It imports {tape.missing_package}{place}, which is not installed here. Install that, and try again."
    if tape.ending == "raised":
        return f"It stopped with an error{place}: {tape.reason.rstrip('.')}. {_hint(tape)}".rstrip()
    if tape.ending == "out of time":
        done = f"{counted(len(tape.steps), 'step')} and {counted(len(tape.backwards), 'update')}"
        return f"It was still running{place} when the time ran out, after {done}."
    return tape.reason


def _hint(tape: Tape) -> str:
    if tape.reason.startswith(("PermissionError", "EOFError")):
        return "It runs as one process, in a copy of its own files, with no keyboard and no network."
    if tape.reason.startswith("SystemExit") and "arguments are required" in tape.reason:
        return "Give a script's own arguments after `--`."
    if tape.reason == "KeyError: 'final_observation'":
        return "Since Gymnasium 1 that is `final_obs`, and it is given only with `autoreset_mode` set to `SameStep`."
    if any(world.has_numbered_states for world in tape.worlds):
        return f"It ran in a stand-in world with {MANY_STATES:,} states. Take their number from `observation_space.n`."
    return "It ran in a stand-in world, whose episodes are short and whose numbers are random." if tape.resets else ""


def _why_there_is_nothing(tape: Tape) -> str:
    if not tape.steps:
        return "It ended without a step of a Gymnasium environment. Does it call the training that it defines?"
    if not tape.backwards:
        return f"It took {len(tape.steps):,} steps, and never called `backward()`. Only torch's gradients can be read."
    return "Its updates were too few to read, or passed through no `torch.nn` layer that was given observations."


class Updates:
    """Tells the program's policy from its critics, and then has each aspect checked."""

    def __init__(self, program: TapedRun) -> None:
        self._program, self._report = program, program.report
        of_actions = [call for calls in program.calls.by_head.values() for call in calls if call.actions is not None]
        self._has_action_critic = bool(of_actions)
        self._batches = [] if of_actions else policy_gradient.batches_of(program)
        self._soft_policy = None if of_actions or self._batches else soft_values.discrete_policy(program)
        self._policies = [
            call for batch in self._batches for each in batch.scored for call in program.calls.behind(each.node)
        ]
        self._policies += [each.call for batch in self._batches for each in batch.scored[:1]]
        self._policies += [self._soft_policy] if self._soft_policy else []
        choosing = [source for call in of_actions[:_CALLS_FOLLOWED] for source in program.calls.behind(call.node)]
        policy_heads = {call.head for call in [*self._policies, *choosing]}
        self._critics = critics.without_models_of_the_reward(program, critics.find(program, policy_heads))
        self._estimates = futures.estimates_of_states(program, policy_heads)

    def read(self) -> None:
        program, report = self._program, self._report
        readable = [critic for critic in self._critics if storage.check_critic(program, critic)]
        targets = values.read(program, readable, self._estimates, self._soft_policy)
        report.diagnosis.algorithm = self._read_the_actor(targets)
        if report.diagnosis.algorithm:
            report.checked("gradients")
        elif not self._critics:
            critics.explain_having_none(program)
        stepping.check(program, self._trained_steps())
        for window in targets.windows[:1]:
            storage.check_scaling(program, self._critics[0].call, window.calls()[:1])
        for call in [*(critic.call for critic in self._critics[:1]), *self._policies[:1]]:
            storage.check_scaling_when_acting(program, call, self._trained_steps())
        target_networks.check(program, self._critics, targets.windows)
        self._check_optimisers()
        if report.has(Rewards.REWARD_NEGATED) and report.has(Future.MIN_FOR_MAX, Actor.OBJECTIVE_MINIMISED):
            report.withdraw(
                Rewards.REWARD_NEGATED, Future.MIN_FOR_MAX, Actor.OBJECTIVE_MINIMISED, Greedy.TAKES_WORST_ACTION
            )
            report.unread(
                "It seems to lower costs in place of raising rewards. The signs of such a program are not checked."
            )
        if program.calls.states.are_scaled:
            report.choice("scaled observations")
        if not (report.diagnosis.algorithm or report.diagnosis.unread or report.diagnosis.findings):
            report.unread("Its updates fit none of the algorithms that are known.")

    def _trained_steps(self) -> Ints:
        states = [*(critic.trained_states() for critic in self._critics), *(batch.states for batch in self._batches)]
        known = np.concatenate([*states, [NONE]])
        return np.asarray(self._program.steps.leaving[known[known >= 0]])

    def _read_the_actor(self, targets: values.Targets) -> Algorithm | None:
        program, report = self._program, self._report
        if self._batches:
            return policy_gradient.PolicyGradient(program, self._batches, self._estimates, targets).read()
        if not self._critics:
            return None
        if self._has_action_critic:
            return actors.read(program, self._critics, targets.windows, self._trained_steps())
        if self._soft_policy and targets.windows:
            soft_values.check_discrete_actor(program, self._soft_policy)
            temperature.check_of_discrete_actions(program, self._soft_policy.head)
            return "sac"
        is_a_q_network = self._critics[0].call.outputs.shape[1] > 1 and program.world.action_count
        if self._soft_policy or not is_a_q_network or not (targets.windows or report.diagnosis.findings):
            return None
        stepping.check_greedy_actions(program, self._critics[0])
        valuations = [window.valuation for window in targets.windows if window.valuation]
        is_sarsa = any(each.is_sarsa or each.is_expected_sarsa for each in valuations)
        return "sarsa" if is_sarsa or report.has(Future.ACTION_FOR_NEXT_ACTION) else "dqn"

    def _check_optimisers(self) -> None:
        program, report = self._program, self._report
        trained = [*(critic.call for critic in self._critics), *self._policies]
        if self._has_action_critic:
            trained += actors.trained_calls(program, self._critics)
        scored = [each.node for batch in self._batches[:1] for each in batch.scored[:1]]
        loose = {program.graph[node].weight for each in scored for node in program.graph.ancestors(each, False)}
        optimisers.check(program, trained, loose - {NOWHERE})
        uses_a_critic = report.diagnosis.settings.get("advantage") not in (None, "the return")
        if uses_a_critic and not self._critics and not report.diagnosis.findings:
            has_learned = any(
                not each.answers.calls[0].own_weights.isdisjoint(program.stepped) for each in self._estimates
            )
            if has_learned or not program.stepped or program.source.may_yet_step(int(program.backward_time[0])):
                report.unread("How its critic is trained could not be read.")
            else:
                report.fault("optimisers", Optimiser.CRITIC_NOT_TRAINED, program.passes[0][1].place)
