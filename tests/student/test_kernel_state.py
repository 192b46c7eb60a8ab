"""Whatever happened in a kernel, a worker's copy of an answer does what the kernel's own does.

Each story is a list of synthetic cells that leave a function `scale()`, which gives 1 if the copy is true. The
answer multiplies its step by that. A pair in a story writes a file.
"""

import shutil
import threading

import pytest

from kernels import Kernel
from synthetic import definition, write

SET_UP = "from grader.notebook import check, learn\nfrom tables import Table, Transition"
ANSWER = definition("q_learning_update").replace("+= alpha", "+= scale() * alpha")
SCALE = "def scale():\n    return K"
HELPERS = "K = {}\n\ndef scale():\n    return K\n"

STORIES = {
    "a constant is set again": ["K = 2", SCALE, "K = 1"],
    "a cell raises halfway": ["K = 1", SCALE, "1 / 0\nK = 2\ndef scale():\n    return 3"],
    "a loop raises halfway": [SCALE, "for K in (3, 1, 2):\n    1 / (K - 1)"],
    "a cell is not Python": ["K = 1", SCALE, "K = 2\ndef scale(:\n    return 3"],
    "a function changes a global": ["K = 2", SCALE, "def mend():\n    global K\n    K = 1", "mend()"],
    "a long loop sets it": [SCALE, "K = -3_999_999\nfor _ in range(4_000_000):\n    K += 1"],
    "a default outlives its name": ["K = 1", "def scale(k=K, *, j=(K\n  + 1)):\n    return j - k", "K = 5", "del K"],
    "an alias keeps the older function": [
        "def part():\n    return 3",
        "older = part",
        "def part():\n    return 2",
        "def scale():\n    return older() - part()",
    ],
    "a deleted name is gone": [
        "def abs(x):\n    return 7",
        "other = abs",
        "del abs",
        "def scale():\n    return other(0) - abs(-6)",
    ],
    "closures share a variable": [
        "def make(k):\n    def put(j):\n        nonlocal k\n        k = j\n    return put, lambda: k",
        "put, get = make(5)\ndel make",
        "def scale():\n    put(1)\n    return get()",
    ],
    "two lambdas on a line": ["a, b = lambda k=2: k + 1, lambda: 2", "scale = lambda: a() - b()"],
    "decorators": [
        "import functools\ndef halved(f):\n    @functools.wraps(f)\n    def scale():\n        return f() / 2\n    return scale",
        "K = 2",
        "@halved\n@functools.cache\ndef scale(k=K):\n    return k",
        "K = 9",
    ],
    "singledispatch": [
        "from functools import singledispatch\n@singledispatch\ndef of(x):\n    return 0",
        "@of.register(int)\ndef _(x):\n    return 1",
        "def scale():\n    return of(4)",
    ],
    "containers are changed": [
        "import collections, numpy as np\nt = {'a': [np.zeros(2)], 'q': collections.deque(maxlen=1), 's': {float('inf')}}",
        "d = collections.defaultdict(lambda: 1)\nt['a'][0][1] = 1\nt['q'].extend([5, 1])\nt['t'] = t\nsame = t['a']",
        "def scale():\n    return t['t']['a'][0][1] * t['q'][0] * d[3] * len(t['s']) * (same is t['a'])",
    ],
    "a dataclass and its instance": [
        "from dataclasses import dataclass, field\nfrom typing import ClassVar\nK = 2",
        "@dataclass\nclass C:\n    n: ClassVar[int] = 4\n    k: int = K\n    seen: list = field(default_factory=list)",
        "c = C(7)\nc.k = 3\ndel K",
        "def scale():\n    return c.k - C().k + len(c.seen) + C(0).n - 4",
    ],
    "a class is patched, and its base replaced": [
        "class A:\n    k = 0\n    def __get(self):\n        return self.k\n    def get(self):\n        return self.__get()",
        "class B(A):\n    def get(self):\n        return super().get() + self.more\n    def __len__(self):\n        return 9",
        "A.k = 3\nB.more = property(lambda self: -2)\nB.__len__ = lambda self: 1",
        "class A:\n    pass",
        "def scale():\n    return B().get() * len(B())",
    ],
    "records": [
        "import enum\nfrom collections import namedtuple\nfrom typing import NamedTuple\nP = namedtuple('P', 'x')",
        "class Q(NamedTuple):\n    y: int = 1\nclass E(enum.Enum):\n    ONE = 1\np, q, e = P(1), Q(), E.ONE",
        "def scale():\n    return p.x * q.y * Q().y * e.value * (e is E.ONE)",
    ],
    "libraries": [
        "import logging, math, random, re, xml.dom.minidom\nfrom numpy.random import default_rng, rand\nfrom random import choice",
        "rng, word, log, root = default_rng(0), re.compile('a'), logging.getLogger('x'), math.sqrt",
        "def scale():\n    log.debug([xml.dom.minidom.Node, rand(), rng.random(), word.match('a')[0]])\n    return root(choice([1]))",
    ],
    "a GPU that the worker lacks": [
        "import types\ngpu = types.SimpleNamespace(is_available=lambda: True)",
        "settings = {'device': 'cuda' if gpu.is_available() else 'cpu'}",
        "def scale():\n    return settings['device'] == 'cpu'",
    ],
    "what cannot be written down is made anew": [
        "import numpy as np, threading\nN = 1_000_000\ndef zeros():\n    return np.zeros((N, 4))",
        "lock = threading.RLock()\nchanged = threading.Condition(lock)\nbig = zeros()",
        "1 / 0\nbig = None",
        "def scale():\n    with lock, changed:\n        return len(big) / N",
    ],
    "magics": [
        "%%time\nK = 1\ndef part():\n    return K",
        "%%capture\ndef other():\n    %env A=b\n    return 1",
        "%time J = 1",
        "\n\nif J:\n    def scale():\n        return part() * other() * J",
    ],
    "an imported file is edited": [("h1.py", HELPERS.format(1)), "from h1 import scale\nK = 5", ("h1.py", "K = 2\nscale = 3")],
    "a module's constant is set": [("h2.py", HELPERS.format(2)), "import h2\nh2.K = 1", "def scale():\n    return h2.scale()"],
    "a file's class": [
        ("h3.py", "from dataclasses import dataclass\nK = 1\n@dataclass\nclass C:\n    k: int = K\n    def get(self):\n        return self.k * K"),
        "from h3 import C\nK = 5\nscale = C().get",
    ],
    "writefile and reload": [
        "%%writefile h4.py\n" + HELPERS.format(22),
        "import importlib, h4",
        "%%writefile h4.py\n" + HELPERS.format(1),
        "importlib.reload(h4)\nscale = h4.scale",
        "%%writefile h4.py\n" + HELPERS.format(333),
    ],
    "run": [("h5.py", HELPERS.format(1)), "%run h5.py", "K = 2", ("h5.py", HELPERS.format(33))],
    "autoreload": [
        ("h6.py", "def scale():\n    return 22\n"),
        "%load_ext autoreload\n%autoreload 2",
        "from h6 import scale",
        "scale()",
        ("h6.py", "K = 1\n\ndef scale():\n    return K\n"),
        "scale()",
        "%autoreload 0",
    ],
    "a path into the handout": [
        ("k.txt", "1"),
        "from pathlib import Path\nFILE = Path.cwd() / 'k.txt'",
        "def scale():\n    return int(FILE.read_text())",
    ],
}  # fmt: skip


@pytest.fixture(scope="module")
def shared(generated, tmp_path_factory):
    with Kernel(shutil.copytree(generated("tabular") / "handout", tmp_path_factory.mktemp("state") / "handout")) as one:
        yield one


@pytest.fixture
def kernel(shared):
    shared.run("%reset -f", SET_UP)
    return shared


@pytest.mark.parametrize("story", STORIES)
def test_the_answer_is_judged_with_what_it_really_uses(kernel, story):
    for step in STORIES[story]:
        kernel.run(step) if isinstance(step, str) else write(kernel.folder, dict([step]))
    shown = kernel.run(ANSWER, "check('q_learning_update')")
    assert "pass  q_learning_update" in shown, shown


def test_a_wrong_value_fails_and_a_deleted_helper_is_missed_on_the_students_own_line(kernel):
    assert "error_sign_flipped" in kernel.run("K = 1", SCALE, ANSWER, "K = -1", "check(q_learning_update)")
    shown = kernel.run("# a helper\n\n" + SCALE, "del K", "check(q_learning_update)")
    assert 'the cell starting "# a helper", line 4, in scale\n      return K\n  NameError' in shown
    assert "todo  q_learning_update" in kernel.run("del q_learning_update", "check('q_learning_update')")


def test_check_in_the_cell_of_the_definition_sees_it_as_it_stands_at_that_line(kernel):
    shown = kernel.run(f"K = 1\n{SCALE}\n{ANSWER}\ncheck(q_learning_update)\nK = 2\ncheck(q_learning_update)")
    assert 0 < shown.index("pass  q_learning_update") < shown.index("FAIL  q_learning_update")


def test_an_interrupted_cell_counts_as_far_as_it_got(kernel):
    threading.Timer(0.5, kernel.manager.interrupt_kernel).start()
    assert "KeyboardInterrupt" in kernel.run("import time\nK = 1\ntime.sleep(60)\nK = 2")
    assert "pass  q_learning_update" in kernel.run(SCALE, ANSWER, "check(q_learning_update)")


def test_many_trial_cells_and_failing_ones_change_nothing(kernel):
    trials = [f"for _ in range(200_000 + {each}):\n    pass" for each in range(25)]
    failures = [f"for step in range(3):\n    print(step, missing_{each})" for each in range(70)]
    assert "pass  q_learning_update" in kernel.run(
        "K = 1", SCALE, ANSWER, *trials, *failures, "check(q_learning_update)"
    )


def test_a_network_is_copied_with_its_weights(handout):
    cells = [
        "from grader.notebook import check\nimport torch\nfrom torch import nn\nfrom batch import Batch",
        "net = nn.Sequential(nn.Linear(1, 1), nn.ReLU())\nkind, device, act = torch.float32, torch.device('cpu'), torch.relu",
        "net[0].weight.data.fill_(1), net[0].bias.data.zero_()",
        "@torch.no_grad()\ndef scale():\n    return float(act(net(torch.ones(1, dtype=kind, device=device))))",
        definition("dqn_target").replace("+ gamma *", "+ scale() * gamma *"),
    ]
    assert "scale()" in cells[-1]
    with Kernel(handout("dqn-parts")) as kernel:
        assert "pass  dqn_target" in kernel.run(*cells, "check(dqn_target)")
        assert "FAIL  dqn_target" in kernel.run("net[0].bias.data.fill_(1)", "check(dqn_target)")


def test_code_that_has_no_source_is_named_and_not_judged(kernel):
    shown = kernel.run("exec('def sc' + 'ale(): return 1')", ANSWER, "check(q_learning_update)")
    assert "holds in scale could not be copied" in shown and "FAIL" not in shown
