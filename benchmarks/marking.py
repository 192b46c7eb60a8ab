"""What a marker waits for between one answer and the next, in `grade mark` and in nbgrader's formgrader."""

import contextlib
import json
import random
import re
import secrets
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks import peers
from benchmarks.timing import ENVIRONMENT, Workspace, timed
from tests import synthetic

CLASS, MARKED_ALREADY, STEPS = 300, 250, 20
MANIFEST = """
tasks = { sarsa_update = 10 }
written.bias = { prompt = "Why is it biased?", points = 6, rubric = { "Names the noise" = 4 } }
written.curves = { prompt = "Which agent is safer?", points = 4 }
"""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def marking(workspace: Workspace) -> Iterator[str]:
    """The server's CPU time to save a mark and send the next answer. The browser's is not counted."""
    ours, theirs = _grade_mark(workspace.folder / "marking"), _formgrader(workspace.folder / "formgrader")
    yield f"grade mark, in a class of {CLASS}: {1000 * ours:.0f} ms"
    yield f"formgrader, in a class of 2, only sending the page: {1000 * theirs:.0f} ms, {theirs / ours:.1f} x"


def _ask(address: str, body: object = None) -> bytes:
    data, method = (json.dumps(body).encode(), "PUT") if body else (None, "GET")
    with _DIRECT.open(urllib.request.Request(address, data, method=method)) as response:
        return bytes(response.read())


@contextlib.contextmanager
def _server(folder: Path, *command: str) -> Iterator[Any]:
    server = psutil.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        yield server
    finally:
        server.terminate()
        server.wait()


def _cpu_of_each(server: psutil.Process, step: Callable[[int], object]) -> float:
    step(0)  # the first loads templates
    before = sum(server.cpu_times()[:2])
    for number in range(1, STEPS + 1):
        step(number)
    return (sum(server.cpu_times()[:2]) - before) / STEPS


def _grade_mark(folder: Path) -> float:
    synthetic.write(folder, {"essay.toml": MANIFEST})
    timed(folder, "grade", "generate", "essay.toml", "--out", "out")
    rng = random.Random(0)
    words = ["the", "largest", "of", "several", "noisy", "estimates", "is", "too", "large", "on", "average"]
    rows = ["student,task,points,comment"]
    for number in range(CLASS):
        work = {"sarsa.py": synthetic.answer("sarsa_update")}
        for question in ("bias", "curves"):
            work[f"answers/{question}.md"] = " ".join(rng.choices(words, k=120)) + r" $E[\max_a Q] \geq \max_a E[Q]$"
            rows += [f"s{number},{question},3,A comment"] if number < MARKED_ALREADY else []
        synthetic.write(folder / f"class/s{number}", work)
    synthetic.write(folder, {"graded/marks/other.csv": "\n".join(rows)})
    timed(folder, "grade", "batch", "class", "--autograder", "out/autograder", "--out", "graded")

    with _server(folder, "grade", "mark", "graded", "--no-browser") as server:
        address = next(line.decode().strip() for line in server.stdout if b"http://" in line)

        def step(_: int) -> None:
            overview = json.loads(_ask(f"{address}overview"))
            key = next(answer["key"] for answer in overview["answers"] if answer["state"] == "waiting")
            marks = json.loads(_ask(f"{address}answers/bias/{key}"))["marks"]
            seen = {"version": marks["version"], "view": marks["view"]}
            _ask(f"{address}answers/bias/{key}", seen | {"action": "item", "key": marks["items"][0]["key"]})

        return _cpu_of_each(server, step)


def _formgrader(folder: Path) -> float:
    answers = {task: synthetic.definition(task) for task in peers.ASSERTIONS}
    peers.nbgrader_course(folder, {"s0": answers, "s1": answers})
    timed(folder, "nbgrader", "autograde", "deep-q")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex(16)
    options = [f"--port={port}", "--ip=127.0.0.1", f"--IdentityProvider.token={token}", "--allow-root"]
    with _server(folder, "jupyter-server", *options) as server:
        address = f"http://127.0.0.1:{port}/formgrader"
        while not any(each.status == psutil.CONN_LISTEN for each in server.net_connections()):
            time.sleep(0.5)
        listing = _ask(f"{address}/api/submitted_notebooks/deep-q/work?token={token}").decode()
        ids = re.findall(r'"id": "(\w+)"', listing)
        return _cpu_of_each(server, lambda number: _ask(f"{address}/submissions/{ids[number % 2]}/?token={token}"))
