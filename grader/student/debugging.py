"""`grade check --task ID --debug N`: one public case under pdb, in a worker that has the keyboard."""

import signal
import subprocess
import tempfile
from pathlib import Path

import msgspec

from grader.errors import Refusal
from grader.formats.bundle import Bundle
from grader.formats.protocol import Load, Setup
from grader.handin.answers import HandIn
from grader.handin.files import gather
from grader.judge.grading import select
from grader.judge.rules.evidence import probe_request
from grader.sandbox.launcher import environment, python_command


def debug(handout: Path, bundle: Bundle, tasks: tuple[str, ...], case: int) -> int:
    rules, rewards = select(bundle, tasks)
    if len(tasks) != 1 or rewards:
        raise Refusal("--debug needs one rule, named with --task.")
    rule = rules[0]
    if case > len(rule.public.cases):
        raise Refusal(f"{rule.id} has cases 1 to {len(rule.public.cases)}.")
    answers = HandIn(gather(handout), bundle).answers(rule.id)
    if not answers or not answers[0].program:
        raise Refusal(answers and answers[0].error or f"{rule.id} is not written yet.")
    job = (
        Setup(bundle.modules, bundle.preload),
        Load([answers[0].program]),
        probe_request(bundle, rule, rule.public, case - 1),
    )
    print("In pdb: n runs a line, p NAME prints, ll lists the function, c continues and q quits.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(msgspec.msgpack.encode(job))
        command = [*python_command("grader.worker.main", "debugged"), "job"]
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for pdb
        return subprocess.call(command, cwd=folder, env=environment() | {"PYTHONBREAKPOINT": ""})
