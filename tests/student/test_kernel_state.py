"""Whatever happened in a kernel, a worker's copy of an answer does what the kernel's own does.

The answer here multiplies its step by `scale()`, which gives 1 if the copy is true.
"""

import re
import shutil
import threading

import pytest

from grader.formats import storage
from kernels import Kernel
from synthetic import ROOT, definition, write

SET_UP = "from grader.notebook import check, learn\nfrom tables import Table, Transition"
ANSWER = definition("q_learning_update").replace("+= alpha", "+= scale() * alpha")
SCALE = "def scale():\n    return K"
SESSIONS = storage.read_toml(ROOT / "tests/data/kernel-sessions.toml", dict[str, str])


@pytest.fixture(scope="module")
def shared(generated, tmp_path_factory):
    with Kernel(shutil.copytree(generated("tabular") / "handout", tmp_path_factory.mktemp("state") / "handout")) as one:
        yield one


@pytest.fixture
def kernel(shared):
    shared.run("%reset -f", SET_UP)
    return shared


@pytest.mark.parametrize("session", SESSIONS)
def test_the_answer_is_judged_with_what_it_really_uses(kernel, session):
    _, *parts = re.split(r"(?m)^# %% ?(.*)\n", SESSIONS[session])
    for file, text in zip(parts[::2], parts[1::2], strict=True):
        if file:
            write(kernel.folder, {file: text})
        else:
            kernel.run(text)
    shown = kernel.run(ANSWER, "check('q_learning_update')")
    assert "pass  q_learning_update" in shown, shown


def test_a_wrong_value_fails_and_a_deleted_helper_is_missed_on_the_students_own_line(kernel):
    assert "error_reversed" in kernel.run("K = 1", SCALE, ANSWER, "K = -1", "check(q_learning_update)")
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


@pytest.mark.slow
def test_a_network_is_copied_with_its_weights(handout):
    cells = [
        "from grader.notebook import check\nimport torch\nfrom torch import Tensor, nn\nfrom batch import Batch",
        "net = nn.Sequential(nn.Linear(1, 1), nn.ReLU())",
        "kind, device, act = torch.float32, torch.device('cpu'), torch.relu",
        "net[0].weight.data.fill_(1), net[0].bias.data.zero_()",
        "@torch.no_grad()\ndef scale():\n    return float(act(net(torch.ones(1, dtype=kind, device=device))))",
        definition("dqn_target").replace("+ gamma *", "+ scale() * gamma *"),
    ]
    assert "scale()" in cells[-1]
    with Kernel(handout("deep-q")) as kernel:
        assert "pass  dqn_target" in kernel.run(*cells, "check(dqn_target)")
        assert "FAIL  dqn_target" in kernel.run("net[0].bias.data.fill_(1)", "check(dqn_target)")


def test_a_package_that_only_this_machine_has_is_missed_as_in_a_hand_in(kernel):
    shown = kernel.run("import nbformat\nK = nbformat.current_nbformat - 3", SCALE, ANSWER, "check(q_learning_update)")
    assert "FAIL  q_learning_update" in shown and "imports nbformat" in shown


@pytest.mark.parametrize("session", ["plots, bars and logs", "a stub and a library's random numbers are within reach"])
def test_the_same_untidy_code_is_known_to_be_the_same_as_the_saved(kernel, session):
    cells = [SET_UP, *re.split(r"# %%\n", SESSIONS[session]), ANSWER]
    kernel.save(*cells)
    shown = kernel.run(*cells, "learn()")
    kernel.save()
    assert "Training q_learning" in shown and "as this kernel has it" not in shown


def test_code_that_has_no_source_is_named_and_not_judged(kernel):
    shown = kernel.run("exec('def sc' + 'ale(): return 1')", ANSWER, "check(q_learning_update)")
    assert "holds in scale could not be copied" in shown and "FAIL" not in shown
