import re
import shutil
import threading

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from support import grade
from synthetic import definition, write
from synthetic import notebook as saved_notebook


def execute(notebook, folder):
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def printed(outputs):
    return re.sub(r"\x1b\[[\d;]*m", "", "".join(output.get("text", "") for output in outputs))


def test_the_blank_notebook_runs_from_top_to_bottom(handout):
    folder = handout("deep-q")
    notebook = nbformat.read(folder / "deep-q.ipynb", 4)
    nbformat.validate(notebook)
    assert "0/100" in printed(execute(notebook, folder))


@pytest.mark.slow
def test_the_solved_notebook_runs_draws_its_curves_and_is_a_right_hand_in(handout, generated, judge):
    solved = generated("deep-q") / "autograder/deep-q-solved.ipynb"
    outputs = execute(nbformat.read(solved, 4), handout("deep-q"))
    assert "100/100" in printed(outputs) and "FAIL" not in printed(outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5  # and four experiments
    assert judge(solved, "deep-q").score == 75


def test_the_inline_check_sees_the_function_as_it_now_stands(handout):
    folder = handout("tabular", "q_learning_update")
    notebook = nbformat.read(folder / "tabular.ipynb", 4)
    setup, imports, stub, check = [cell.source for cell in notebook.cells if cell.cell_type == "code"][:4]
    scaled = definition("q_learning_update").replace("+= alpha", "+= SCALE * alpha")
    cells = [
        setup,
        imports,
        stub,
        check,
        "SCALE = -1\n" + scaled,
        check,
        "SCALE = 1",
        check,
        stub,
        check,
        "check('nope')",
    ]
    notebook.cells = [new_code_cell(source) for source in cells]
    shown = printed(execute(notebook, folder))
    assert re.findall(r"(\w+)  q_learning_update", shown) == ["todo", "FAIL", "pass", "todo"]
    assert "error_sign_flipped" in shown and "no task named 'nope'" in shown


class Kernel:
    """A real kernel, driven one cell at a time as a student does."""

    def __init__(self, folder):
        self.folder = folder
        self.manager, self.client = start_new_kernel(kernel_name="python3", cwd=folder)
        self.run("from grader.notebook import check\nfrom tables import Table, Transition")

    def run(self, source):
        messages = []
        reply = self.client.execute_interactive(source, output_hook=messages.append, timeout=120)
        self.status = reply["content"]["status"]
        return printed(message["content"] for message in messages)

    def save(self, *cells):
        write(self.folder, {"tabular.ipynb": saved_notebook(*cells)})


@pytest.fixture
def kernel(handout):
    started = Kernel(handout("tabular"))
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


def test_the_kernel_never_promises_what_the_saved_files_will_not_earn(kernel):
    check, right = "check(q_learning_update)", definition("q_learning_update")
    scaled = right.replace("+= alpha", "+= SCALE * alpha")
    shown = kernel.run("check('q_learning_update')")
    assert "todo  q_learning_update" in shown and "tabular.ipynb, cell 5" in shown

    kernel.save("SCALE = 1", scaled, "SCALE = 2")
    assert "tabular.ipynb, cell 2, line 1" in kernel.run("check('q_learning_update')")
    for cell in ("SCALE = 2", "SCALE = 1", scaled):
        kernel.run(cell)
    shown = kernel.run(check)
    assert "25/25 in this kernel" in shown and "the saved files earn 0/25" in shown and "cell 2 ran after" in shown

    kernel.save("SCALE = 1", scaled.replace("gamma * future", "future"))
    assert "tabular.ipynb, cell 2, which is not the definition that ran last" in kernel.run(check)

    kernel.save("SCALE = 1", scaled)
    assert "saved files" not in kernel.run(check)

    write(kernel.folder, {"q_learning.py": definition("q_learning_update", "return 1")})
    assert "different answers to q_learning_update in q_learning.py and tabular.ipynb" in kernel.run(check)

    kernel.run(scaled.replace("future = 0.0", "future = = 0.0"))
    shown = kernel.run(check)
    assert "FAIL  q_learning_update" in shown and "SyntaxError" in shown


def test_an_interrupt_stops_run_all_and_later_checks_work(kernel):
    kernel.run(definition("q_learning_update", "while True: pass"))
    timer = threading.Timer(2, kernel.manager.interrupt_kernel)
    timer.start()
    kernel.run("check('q_learning_update')")
    assert kernel.status == "error"
    kernel.run(definition("q_learning_update").replace("    cell =", "    display(q)\n    cell ="))
    assert "pass  q_learning_update" in kernel.run("check('q_learning_update')")


def test_the_first_cell_sets_colab_up_from_the_zip(generated, tmp_path):
    """Against a stand-in for google.colab, and with pip only noted."""
    shutil.copy(generated("tabular") / "handout.zip", tmp_path)
    stand_in = (
        "import subprocess, sys, types\n"
        "sys.modules['google'] = types.ModuleType('google')\n"
        "uploader = types.SimpleNamespace(upload=lambda: {'handout.zip': b''})\n"
        "sys.modules['google.colab'] = types.SimpleNamespace(files=uploader)\n"
        "subprocess.run = lambda command, **_: print(*command[2:])"
    )
    notebook = nbformat.read(generated("tabular") / "autograder/tabular-solved.ipynb", 4)
    notebook.cells = [new_code_cell(stand_in), *notebook.cells[:6]]
    shown = printed(execute(notebook, tmp_path))
    assert "pip install --quiet ." in shown and "25/25" in shown


def test_the_same_input_gives_the_same_bytes(generated, tmp_path):
    grade("generate", "tabular", "--out", tmp_path)
    for name in ["handout/tabular.ipynb", "autograder/tabular-solved.ipynb", "handout.zip"]:
        assert (tmp_path / name).read_bytes() == (generated("tabular") / name).read_bytes(), name
