"""`grade check --task ID --debug N`: one public case under pdb, in a worker that has the keyboard."""

import signal
import subprocess
import tempfile
from pathlib import Path

import msgspec

from grader.errors import Refusal
from grader.formats.bundle import Bundle, Rule
from grader.judge import Judge
from grader.judge.grading import select
from grader.judge.rules.probed_answer import probe_request
from grader.sandbox.processes import environment, python_command


def debug(handout: Path, bundle: Bundle, tasks: tuple[str, ...], case: int) -> int:
    rule = select(bundle, tasks)[-1]
    if len(tasks) != 1 or not isinstance(rule, Rule):
        raise Refusal("--debug needs one rule, named with --task.")
    if case > len(rule.public.cases):
        raise Refusal(f"{rule.id} has cases 1 to {len(rule.public.cases)}.")
    with Judge(bundle) as judge, judge.sit(handout) as sitting:
        answers = sitting.answers.to(rule.id)[:1]
        if not answers or not answers[0].can_run:
            raise Refusal(answers[0].error if answers and answers[0].error else f"{rule.id} is not written yet.")
        job = (judge.setup, *sitting.requests(answers), probe_request(bundle, rule, rule.public, [case - 1]))
    print("In pdb: n runs a line, p NAME prints, ll lists the function, c continues and q quits.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(msgspec.msgpack.encode(job))
        command = [*python_command("grader.worker.main", "debugged"), "job"]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for pdb
        return subprocess.call(command, cwd=folder, env=environment())
