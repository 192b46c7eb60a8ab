"""From the cases in which an answer fails a check to what its student is told."""

from grader.formats.records import Suite
from grader.judge.examination import Shortfall
from grader.judge.rules import explanation, naming, patterns
from grader.judge.rules.comparison import Compared
from grader.judge.rules.criteria import Criterion
from grader.judge.rules.probed_answer import ProbedAnswer
from grader.judge.rules.slips import Name, of_exception
from grader.judge.worker import Outcome
from grader.text import listed

# The heading of code that does not finish, in place of the title of whichever check happened to meet it.
RUNS = "It runs to its end."


def shortfall_of(probed: ProbedAnswer, suite: Suite, criterion: Criterion) -> Shortfall | None:
    probed.start()
    is_public = suite is probed.rule.public
    if outcome := probed.not_loaded:
        message = explanation.of_failure(None, outcome) if is_public else ""
        return _shortfall(outcome, message, of_exception(outcome.raised), may_quote=is_public)
    failures = (case for case in probed.cases(suite) if case.seen is None or not criterion.is_met(case))
    first = next(failures, None)
    if first is None:
        return None
    if not is_public or probed.is_for_verdict:
        name = of_exception(first.outcome.raised) if first.seen is None else None
        return _shortfall(first.outcome, "", probed.names.get(criterion.aspects, name), may_quote=False)
    return _explained(probed, criterion, [first, *failures])


def _explained(probed: ProbedAnswer, criterion: Criterion, failed: list[Compared]) -> Shortfall:
    name, alike, is_known = _name_for(probed, criterion, failed)
    shown = explanation.smallest(alike)
    if shown.seen is None and probed.has_failed and not is_known:
        name = None  # an earlier check has had its say, and this one would only add a symptom
    probed.names[criterion.aspects] = name
    if probed.lent:  # anything of this run could carry the lent solution out
        message = (
            f"This was run with the reference's {listed(probed.lent)} in place of yours, which does not pass. "
            "Once that is mended, `grade check` will show a failing case."
        )
        return _shortfall(shown.outcome, message, name, may_quote=False)
    parts = []
    if not is_known and not shown.outcome.ended:
        parts.append(_extent(probed.rule.public, criterion, alike, len(failed) - len(alike)))
    case = explanation.of_failure(shown, shown.outcome) if shown.seen is None else criterion.explain(shown)
    parts.append(f"The smallest case that shows this:\n{case}" if len(alike) > 1 else case)
    if unchecked := probed.unchecked_helpers():
        parts.append(f"It calls {listed(unchecked)}, which this run did not check. The fault may be there.")
    again = f"grade check --task {probed.rule.id} --debug {shown.number + 1}"
    parts.append(f"To step through this case, in a terminal: {again}")
    return _shortfall(shown.outcome, "\n\n".join(filter(None, parts)), name, may_quote=True)


def _extent(suite: Suite, criterion: Criterion, alike: list[Compared], others: int) -> str:
    """Where the fault shows. `others` counts the cases that fail, but not in this way."""
    verb = "raises this error" if alike[0].seen is None else "is wrong"
    where = patterns.in_common(suite, alike, criterion, verb)
    return f"{where} It fails in another way in {others} more." if others else where


def _name_for(
    probed: ProbedAnswer, criterion: Criterion, failed: list[Compared]
) -> tuple[Name | None, list[Compared], bool]:
    """A name, the cases that show what it says, and whether it is one of the task's known mistakes."""
    suite = probed.rule.public
    if failed[-1].outcome.ended:
        return None, failed[-1:], False
    crashed, wrong = [case for case in failed if case.seen is None], [case for case in failed if case.seen is not None]
    if wrong and criterion.has_one_answer and probed.is_unsteady(criterion.aspects):
        return naming.unsteady(suite, list(probed.cases(suite))), wrong, True
    # Where many answers are right, the cases that pass say nothing about which mistake it is.
    evidence = list(probed.cases(suite)) if criterion.has_one_answer else failed
    if mistake := naming.known_mistake(suite, evidence, criterion.aspects):
        showing = [case for case in failed if naming.shows(mistake, case)]
        return Name(mistake.id, mistake.message), showing or failed, True
    if crashed:
        raised = explanation.smallest(crashed).outcome.raised
        assert raised
        same = [case for case in crashed if (other := case.outcome.raised) and other.place == raised.place]
        return of_exception(explanation.smallest(same).outcome.raised), same, False
    return naming.near_miss(wrong, criterion.aspects), wrong, False


def _shortfall(outcome: Outcome, message: str, name: Name | None, may_quote: bool) -> Shortfall:
    shortfall = Shortfall.after(outcome, message, name, may_quote)
    shortfall.title = RUNS if outcome.observation is None else None
    return shortfall
