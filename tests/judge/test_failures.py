"""Whatever goes wrong in one task, it gets a clear message and the others are still graded."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from grader.errors import GraderFault
from grader.formats import bundle as bundles
from grader.judge.failsafe import grade_for_the_record
from grader.judge.options import Options
from grader.judge.rules import evidence
from grader.judge.time_budget import Timesheet
from grader.sandbox.processes import Process, new_scratch
from grader.sandbox.watchdog import Watchdog
from support import TABULAR, grade_path, task, wait_for
from synthetic import definition, write


def with_sarsa(body):
    broken = definition("sarsa_update", "BODY").replace("BODY", body.replace("\n", "\n    "))
    return {"work.py": "\n".join([definition("q_learning_update"), broken, definition("double_q_update")])}


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("x = (1,", "failed", "SyntaxError"),
        ("if q\n    pass", "failed", "    if q\nSyntaxError"),
        ('"""never closed', "failed", "SyntaxError"),
        ("x = 1\n  y = 2", "failed", "unexpected indent"),
        ("break", "failed", "outside loop"),
        (
            "print('so far', 1)\nreturn 1 / 0",
            "failed",
            "return 1 / 0\nZeroDivisionError: division by zero\n\nYour code printed:\n  so far 1",
        ),
        ("return sarsa_update(q, transition, next_action, alpha, gamma)", "failed", "RecursionError"),
        ("print('spinning')\nwhile True: pass", "timed_out", "spinning"),
        ("import time\ntime.sleep(1000)", "timed_out", "still running after 2 s"),
        ("import sys\nsys.exit(0)", "failed", "exits instead of returning"),
        ("import os\nos._exit(0)", "failed", "ended the program"),
        ("import ctypes\nctypes.string_at(0)", "failed", "crashed"),
        ("raise KeyboardInterrupt", "failed", "KeyboardInterrupt"),
        ("input()", "failed", "waits for the keyboard"),
        ("import not_a_package\nq[0, 0] = not_a_package.f()", "failed", "uses not_a_package, which"),
        ("x = bytearray(2**31)", "failed", "may use 512 MB"),
        (
            "import threading, time\nthreading.stack_size(2**16)\n"
            "for _ in range(200): threading.Thread(target=time.sleep, args=[99]).start()\ntime.sleep(1)",
            "failed",
            "threads",
        ),
        (
            "import time\nfor n in range(9): open(f'f{n}', 'wb').truncate(2**25)\ntime.sleep(1)",
            "failed",
            "wrote more than",
        ),
        ("class Odd(Exception):\n    def __str__(self): raise ValueError\nraise Odd", "failed", "instead of returning"),
    ],
)
def test_one_broken_task_costs_only_itself(judge, body, status, said):
    result = judge(with_sarsa(body))
    assert [task(result, name).status for name in TABULAR] == ["passed", status, "passed"]
    assert result.score == 60
    assert said in task(result, "sarsa_update").feedback()


def test_a_failure_shows_the_case_and_how_to_step_through_it(judge):
    body = "return batch.rewards + gamma * target(batch.next_states).amax(1).detach() * ~batch.terminated"
    graded = task(judge({"a.py": definition("double_q_target", body)}, "deep-q"), "double_q_target")
    for part in [
        "plain DQN",
        "online(s')",
        "target(s')",
        "expected",
        "yours",
        "gamma = ",
        "--task double_q_target --debug ",
    ]:
        assert part in graded.feedback()
    assert graded.place == "a.py:1"


def test_breakpoints_and_closed_streams_cost_nothing(judge):
    source = definition("q_learning_update").replace(
        "    future =", "    breakpoint(); import os; os.write(1, b'x')\n    future ="
    )
    assert judge({"a.py": source}).score == 25


def test_time_spent_waiting_for_the_machine_does_not_count(tmp_path):
    child = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    os.kill(child.pid, signal.SIGSTOP)
    watchdog = Watchdog(Process(child.pid, None, None, new_scratch(tmp_path), child.wait), Timesheet().account(), 512)
    watchdog.allow(0.5)
    time.sleep(1.5)
    assert watchdog.excess is None
    os.kill(child.pid, signal.SIGCONT)
    child.wait()
    assert watchdog.excess == "time"


@pytest.fixture
def bundle(generated):
    return bundles.read(generated("tabular") / "autograder/bundle.json")


def test_a_fault_in_a_check_is_no_grade_and_not_a_zero(bundle, tmp_path):
    bundle.rules[1].checks = "def test_it(answer):\n    return {}['oops']\n"
    result = grade_path(bundle, write(tmp_path, with_sarsa("pass")), Options())
    assert [(each.status, each.score) for each in result.tasks] == [
        ("passed", 25), ("grader_error", None), ("passed", 35), ("passed", 5), ("grader_error", None), ("passed", 5),
    ]  # fmt: skip
    assert result.score is None and "No grade" in result.headline


def test_a_skipped_check_is_not_a_pass(bundle, tmp_path):
    bundle.rules[0].checks = "import pytest\n@pytest.mark.skip\ndef test_it(answer):\n    answer.runs()\n"
    assert grade_path(bundle, tmp_path, Options(rules_only=True)).tasks[0].status == "grader_error"


def test_losing_the_warm_process_is_a_grader_error(bundle, tmp_path):
    before = set(psutil.Process().children())

    def save(result):
        if result.tasks[0].status == "passed":
            for warm in set(psutil.Process().children()) - before:
                warm.kill()
                wait_for(lambda: warm.status() == psutil.STATUS_ZOMBIE)  # noqa: B023

    result = grade_for_the_record(bundle, write(tmp_path, with_sarsa("pass")), Options(rules_only=True), None, save)
    assert [task(result, name).status for name in TABULAR] == ["passed", "grader_error", "grader_error"]


def test_a_worker_that_cannot_start_is_a_grader_error(bundle, tmp_path):
    bundle.preload.append("not_a_package")
    with pytest.raises(GraderFault, match="not_a_package"):
        grade_path(bundle, tmp_path, Options())


def test_a_check_that_compares_nothing_cannot_pass(bundle):
    with pytest.raises(LookupError):
        evidence.Evidence(bundle.rules[0], bundle.rules[0].public, []).matches("misspelt")
