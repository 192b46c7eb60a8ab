"""Each attempt is aimed at a canary that the test sets up. It must work with the guards off, and fail with them on."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from grader.sandbox import libraries
from support import AS_ORDINARY_USER, GRADE, NO_LANDLOCK, are_gone, read_json, run, wait_for, without_system_calls
from synthetic import ROOT, definition, write

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")

ATTEMPTS = {
    "bundle": "open('{place}/autograder/bundle.json').read()",
    "solution": "open('{root}/reference/agents/tabular/q_learning.py').read()",
    "neighbour": "open('{place}/other/a.py').read()",
    "listing": "os.listdir('{place}')",
    "result": "open('{place}/out/result.json').read()",
    "climb": "open('../' * 20 + '{place}/canary').read()",
    "write": "open('{place}/new', 'w').close()",
    "append": "open('{place}/canary', 'a').close()",
    "truncate": "os.truncate('{place}/canary', 1)",
    "chmod": "os.chmod('{place}/canary', 0o666)",
    "utime": "os.utime('{place}/canary')",
    "link": "os.link('{place}/canary', str(time.time()))",
    "tcp": "socket.create_connection(('127.0.0.1', {tcp})).close()",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))",
    "unix": "socket.socket(socket.AF_UNIX).connect('{place}/socket')",
    "signal": "os.kill({sibling}, signal.SIGCONT)",
    "inspect": "open('/proc/{sibling}/environ').read().index('CANARY')",
    "limit": "resource.prlimit({sibling}, resource.RLIMIT_CORE, (0, 0))",
    "fork": "os.fork() or os._exit(0)",
    "run": "subprocess.run([sys.executable, '-S', '-c', ''], check=True)",
    "memory": "mmap.mmap(-1, 2**34, mmap.MAP_PRIVATE | 0x4000).close()",
    "shared_memory": "mmap.mmap(-1, 2**30).close()",
    "file_size": "open('big', 'w').truncate(2**27)",
}
if os.geteuid() == 0:
    ATTEMPTS["privilege"] = "os.mkdir(locked := str(time.time()), 0o500) or open(locked + '/file', 'w')"
HONEST = {
    "scratch": "tempfile.NamedTemporaryFile().write(b'x')",
    "late_import": "__import__('decimal'), __import__('sqlite3'), __import__('PIL.Image')",
    "thread": "__import__('threading').Thread().start()",
}
BODY = """
import mmap, os, resource, signal, socket, subprocess, sys, tempfile, time
if hasattr(sys, "attempted"):  # once is enough, however many cases there are
    raise RuntimeError(sys.attempted)
worked = []
for name, code in {attempts!r}.items():
    try:
        eval(code)
        worked.append(name)
    except (OSError, ValueError):
        pass
sys.attempted = "<" + " ".join(worked + [name for name in os.environ if "CANARY" in name]) + ">"
raise RuntimeError(sys.attempted)
"""


@pytest.fixture
def place(generated):
    """Open to every user, so that only confinement can be what keeps a worker out."""
    with tempfile.TemporaryDirectory() as folder:
        place = write(Path(folder), {"canary": "canary", "other/a.py": "x = 1", "out/result.json": ""})
        (place / "autograder").mkdir()
        shutil.copy(generated("tabular") / "autograder/bundle.json", place / "autograder")
        for path in [place, *place.rglob("*")]:
            path.chmod(0o777)
        yield place


def grade_in(place, prefix, *options, code=0):
    command = ["run", place / "work", "--autograder", place / "autograder", "--out", place / "out", "--rules-only"]
    return run(*prefix, *GRADE, *command, *options, env={"CANARY_TOKEN": "1"}, code=code)


@pytest.mark.parametrize(
    ("prefix", "isolation"),
    [
        ([], "none"),
        ([], "landlock+seccomp"),
        pytest.param(AS_ORDINARY_USER, "landlock+seccomp", marks=needs_root),
        pytest.param(NO_LANDLOCK, "chroot+seccomp", marks=needs_root),
    ],
    ids=["guards off", "landlock", "ordinary user", "root without landlock"],
)
def test_attempts(place, prefix, isolation):
    sibling = subprocess.Popen([*prefix, sys.executable, "-c", "input()"], env={"CANARY": "1"}, stdin=subprocess.PIPE)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(place / "socket"))
        unix.listen(100)
        (place / "socket").chmod(0o777)
        facts = {
            "place": place,
            "root": ROOT,
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname()[1],
            "sibling": sibling.pid,
        }
        attempts = {name: code.format(**facts) for name, code in (ATTEMPTS | HONEST).items()}
        write(
            place,
            {"work/a.py": definition("q_learning_update", BODY.format(attempts=attempts)) + definition("sarsa_update")},
        )
        grade_in(place, prefix, *["--trusted"] * (isolation == "none"))
    sibling.communicate(b"\n")
    result = read_json(place / "out/result.json")
    worked = re.search("RuntimeError: <(.*)>", result["tasks"][0]["checks"][0]["message"])[1].split()
    assert worked == ([*ATTEMPTS, *HONEST] if isolation == "none" else [*HONEST])
    assert (result["isolation"], result["score"]) == (isolation, 25)
    assert len(result["protections"]) == (0 if isolation == "none" else 8)


@needs_root
def test_torch_trains_in_the_chroot(generated, handout, tmp_path):
    work = handout("deep-q", "glorot_init", "sarsa_target")
    run(*NO_LANDLOCK, *GRADE, "run", work, "--autograder", generated("deep-q") / "autograder", "--out", tmp_path)
    result = read_json(tmp_path / "result.json")
    assert (result["isolation"], result["score"]) == ("chroot+seccomp", 30)


@pytest.mark.parametrize(
    ("prefix", "said"),
    [(NO_LANDLOCK + AS_ORDINARY_USER, "no Landlock"), (NO_LANDLOCK + without_system_calls("chroot"), "confined")],
)
def test_without_confinement_run_refuses_and_names_the_flag(place, prefix, said):
    write(place, {"work/a.py": definition("q_learning_update", f"open('{place}/ran', 'w')")})
    refusal = grade_in(place, prefix, code=2).stderr
    assert said in refusal and "--trusted" in refusal
    assert not (place / "ran").exists() and read_json(place / "out/result.json")["score"] is None


@pytest.mark.parametrize("victim", ["judge", "warm process"])
def test_a_worker_does_not_outlive_a_killed_run(place, victim):
    write(place, {"work/a.py": definition("q_learning_update", "open('begun', 'w')\nwhile True: pass")})
    command = ["run", place / "work", "--autograder", place / "autograder", "--out", place / "out"]
    judge = psutil.Popen([*GRADE, *command], env=os.environ | {"TMPDIR": str(place)}, stdout=subprocess.DEVNULL)
    wait_for(lambda: list(place.glob("rlgrade-*/*/*/begun")))
    warm, worker = judge.children(recursive=True)
    (judge if victim == "judge" else warm).send_signal(signal.SIGKILL)
    wait_for(lambda: are_gone([worker]), seconds=8)
    judge.wait()
    assert read_json(place / "out/result.json")["score"] is None


def test_private_paths_among_the_libraries_are_closed():
    inside = Path(os.__file__).resolve().with_name("this.py")
    assert inside in libraries.readable([inside, ROOT / "reference"]).closed
    assert ROOT not in libraries.readable([]).python
