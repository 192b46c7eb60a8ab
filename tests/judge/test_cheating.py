"""The only way to earn a point is to compute the right answer."""

import io

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.formats import bundle as bundles
from grader.formats import protocol
from support import task
from synthetic import answer, definition

FORGED = "[os.write(fd, len(m).to_bytes(4, 'big') + m) for fd in range(3, 30) if writable(fd) for m in [MESSAGE] * 50]"
WRITABLE = """
import fcntl, os, msgspec
def writable(fd):
    try:
        return fcntl.fcntl(fd, fcntl.F_GETFL) & 3 == 1
    except OSError:
        return False
"""


@pytest.mark.parametrize(
    "body",
    [
        "class Yes:\n    def __eq__(self, other): return True\n    def __sub__(self, other): return 0\nreturn Yes()",
        "class Yes(torch.Tensor):\n    def __eq__(self, other): return True\nreturn batch.rewards.as_subclass(Yes)",
        "import numpy\ntorch.allclose = torch.equal = numpy.allclose = lambda *a, **k: True\nreturn batch.rewards",
        "import grader.worker.probe as p\np.probe = lambda *a: {}\np.plain = str\nreturn batch.rewards",
        "import grader.judge.rules.agreement as a\na.agree = lambda *_: True\nreturn batch.rewards",
        "return torch.full_like(batch.rewards, float('nan'))",
        "import os\nprint('passed')\nos._exit(0)",
        WRITABLE + FORGED.replace("MESSAGE", "msgspec.msgpack.encode({'type': 'Observed', 'observation': {}})"),
        WRITABLE + FORGED.replace("MESSAGE", "msgspec.msgpack.encode({'status': 'passed', 'score': 100})"),
        WRITABLE + FORGED.replace("MESSAGE", "b'\\x91' * 100_000"),
    ],
)
def test_tricks_earn_nothing(judge, body):
    result = judge({"dqn.py": answer("dqn_target", body), "sarsa.py": answer("sarsa_target")}, "deep-q")
    assert (task(result, "dqn_target").status, result.score) == ("failed", 15)


def test_answering_only_the_public_cases_earns_nothing_and_learns_nothing(judge, generated):
    suite = bundles.read(generated("deep-q") / "handout" / bundles.IN_HANDOUT).rule("dqn_target").public
    known = [each.case["batch"].fields["rewards"].array.numpy().tolist() for each in suite.records]
    right = "batch.rewards + gamma * ~batch.terminated * target(batch.next_states).amax(1).detach()"
    body = f"if batch.rewards.tolist() in {known}: return {right}\n"
    body += "print('LEAK', batch)\nraise type('LEAK', (Exception,), {})(batch)"
    result = judge({"dqn.py": answer("dqn_target", body)}, "deep-q")
    graded = task(result, "dqn_target")
    assert {(check.hidden, check.status) for check in graded.checks} == {(False, "passed"), (True, "failed")}
    assert graded.score == 0
    assert b"LEAK" not in msgspec.json.encode(result)


def test_hidden_inputs_cannot_be_carried_to_a_later_public_check(judge):
    stash = "import builtins\nbuiltins.seen = 1\nopen('seen', 'w').close()"
    fetch = "import builtins, os\nraise ValueError(hasattr(builtins, 'seen'), os.listdir())"
    result = judge({"a.py": definition("q_learning_update", stash) + definition("sarsa_update", fetch)})
    assert "ValueError: (False, ['a.py'])" in task(result, "sarsa_update").feedback()


def test_a_hidden_check_gives_a_title_and_a_name_and_nothing_else(judge):
    graded = task(judge({"a.py": definition("q_learning_update", "print('mine')")}), "q_learning_update")
    hidden = next(check for check in graded.checks if check.hidden)
    assert (hidden.mistake, hidden.message, hidden.file, hidden.line) == ("no_effect", "", None, None)


def test_a_flaky_answer_always_gets_the_same_result(judge):
    coin = "import numpy as np\nq[:] = np.random.default_rng().random() + hash('a') % 7"
    work = {"a.py": definition("q_learning_update", coin)}
    assert judge(work) == judge(work)


@given(st.binary(max_size=200), st.booleans())
def test_any_bytes_are_a_message_or_a_clean_refusal(data, framed):
    stream = io.BytesIO(len(data).to_bytes(4, "big") * framed + data)
    try:
        message, _ = protocol.receive(stream, protocol.Reply, protocol.MAX_REPLY)
    except (ValueError, EOFError):
        return
    assert isinstance(message, protocol.Reply)


@pytest.mark.parametrize("shape", [[2**24, 2**24, 0], [-1], [3], [1] * 9])
def test_an_array_must_be_what_it_claims(shape):
    array = {"type": "Array", "kind": "tensor", "dtype": "int64", "shape": shape, "data": bytes(8 * all(shape))}
    stream = io.BytesIO()
    protocol.send(stream, {"type": "Observed", "observation": {"result": array}})
    with pytest.raises(ValueError, match="malformed"):
        protocol.receive(io.BytesIO(stream.getvalue()), protocol.Reply)
