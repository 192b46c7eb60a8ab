"""Tries that are made before their turn count only when it comes."""

from grader.judge.agents.finding import Finding
from grader.judge.agents.head_start import EarlyTry, HeadStart, NotBeforeItsTurn
from grader.judge.time_budget import Timesheet


def taking(seconds, failure=None):
    def make(budget):
        budget.spend(seconds)
        return failure

    return make


def raising(error):
    def make(budget):
        raise error

    return make


def made(sheet, **makers):
    head_start = HeadStart({name: EarlyTry(make, sheet.account()) for name, make in makers.items()})
    head_start.work()
    return head_start


def test_a_try_is_charged_only_when_its_turn_comes():
    sheet = Timesheet()
    head_start = made(sheet, first=taking(1), second=taking(2))
    assert sheet.used == 0
    assert head_start.claim("first").failure is None and sheet.used == 1


def test_no_try_is_begun_after_one_has_failed():
    finding = Finding("Wrong.")
    head_start = made(Timesheet(), first=taking(1, finding), second=taking(1))
    assert head_start.claim("first").failure is finding and head_start.claim("second") is None


def test_a_pass_does_not_count_if_the_time_would_have_run_out():
    head_start = made(Timesheet(3), first=taking(2), second=taking(2))
    assert head_start.claim("first") and head_start.claim("second") is None


def test_a_try_that_raises_is_left_for_its_turn_and_the_rest_go_on():
    head_start = made(Timesheet(), reads=raising(NotBeforeItsTurn()), broken=raising(KeyError()), last=taking(1))
    assert [head_start.claim(name) is None for name in ("reads", "broken", "last")] == [True, True, False]


def test_calling_off_stops_the_workers_of_a_try():
    early = EarlyTry(taking(1), Timesheet().account())
    assert not early.is_spent
    HeadStart({"only": early}).call_off()
    assert early.is_spent
