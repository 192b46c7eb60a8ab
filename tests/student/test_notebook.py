import re
import shutil
import threading

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from rich.color import Color
from rich.text import Text

from grader.reports import terminal
from kernels import Kernel, code_cells, scores
from support import grade
from synthetic import answer, course, definition, write

pytestmark = pytest.mark.slow

RIGHT = definition("q_learning_update")
SCALED = RIGHT.replace("+= alpha", "+= SCALE * alpha")
WRONG = RIGHT.replace("gamma * future", "future")
CHECK = 'check("q_learning_update")'
SET_UP = "from grader.notebook import check, learn"  # as a released notebook has it
ITS_CELL = 'the cell starting "def q_learning_update"'


def execute(notebook, folder):
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def printed(outputs):
    return re.sub(r"\x1b\[[\d;]*m", "", "".join(output.get("text", "") for output in outputs))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "planning")) for name in course().in_order]
)
def test_the_blank_notebook_runs_from_top_to_bottom(handout, name):
    folder = handout(name)
    notebook = nbformat.read(folder / f"{name}.ipynb", 4)
    nbformat.validate(notebook)
    shown = printed(execute(notebook, folder))
    assert "Traceback" not in shown and "saved files" not in shown


def test_the_solved_notebook_runs_draws_its_curves_and_is_a_right_hand_in(handout, generated, judge):
    solved = generated("deep-q") / "autograder/deep-q-solved.ipynb"
    outputs = execute(nbformat.read(solved, 4), handout("deep-q"))
    assert "100/100" in printed(outputs) and "FAIL" not in printed(outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5  # and four experiments
    assert judge(solved, "deep-q").score == 75


@pytest.fixture(scope="module")
def shared(generated, tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("handout")) as one:
        yield one


@pytest.fixture
def kernel(shared, generated):
    """One kernel serves every test, with its names and its files put back."""
    shutil.copytree(generated("tabular") / "handout", shared.folder, dirs_exist_ok=True)
    shared.run("%reset -f", *code_cells(shared.folder / "tabular.ipynb")[:3])
    return shared


def test_the_inline_check_sees_the_function_as_it_now_stands(kernel):
    stub = code_cells(kernel.folder / "tabular.ipynb")[2]
    assert f"todo  q_learning_update    0/25   {ITS_CELL}, line 1" in kernel.run(CHECK)
    assert "error_reversed" in kernel.run("SCALE = -1\n" + SCALED, CHECK)
    assert "pass  q_learning_update" in kernel.run("SCALE = 1", CHECK)
    assert "todo  q_learning_update" in kernel.run(stub, CHECK)
    assert "no task named 'nope'" in kernel.run("check('nope')")


def test_a_fix_that_is_not_saved_is_the_only_thing_blamed(kernel):
    kernel.save("%pip --version", "import this_is_missing", WRONG, CHECK)
    shown = kernel.run(WRONG, RIGHT, CHECK)
    assert scores(shown) == ["25/25", "0/25"]
    assert f"What ran in {ITS_CELL} is not saved. Save the notebook." in shown
    assert "pip" not in shown and "estart" not in shown
    kernel.save("%pip --version", "# With a comment\n" + RIGHT, CHECK)
    assert scores(kernel.run(CHECK)) == ["25/25"]


def test_advice_never_leads_to_the_side_that_earns_less(kernel):
    kernel.save(RIGHT)
    shown = kernel.run(RIGHT, WRONG, CHECK)
    assert scores(shown) == ["0/25", "25/25"] and "undo or mend that edit" in shown and "Save the" not in shown
    kernel.save("SCALE = 1.5", SCALED)
    assert "Run that cell" not in kernel.run(SCALED, "SCALE = 1", CHECK)
    kernel.run("SCALE = 2")
    kernel.save("SCALE = 1.0", SCALED)
    assert "has not run here. Run that cell." in kernel.run(CHECK)


def test_saving_is_not_advised_while_another_task_would_lose_by_it(kernel):
    kernel.save(WRONG, answer("sarsa_update"))
    shown = kernel.run(RIGHT, answer("sarsa_update", "return 1"), "check()")
    assert "once you have mended" in shown and "Save the notebook." not in shown


@pytest.mark.parametrize(
    ("ran", "saved", "cause"),
    [
        (["SCALE = 1", SCALED], ["SCALE = 1.5", SCALED], 'saved in the cell starting "SCALE = 1.5" has not run here'),
        (
            ["SCALE = 2", "SCALE = 1", SCALED],
            ["SCALE = 1", SCALED, "SCALE = 2"],
            '"SCALE = 2" counts, and is not what ran last',
        ),
        (
            ["SCALE = 1", SCALED],
            [SCALED],
            "SCALE is 1 in this kernel, and not defined in the saved files.\nIt comes from",
        ),
        ([RIGHT], [RIGHT, WRONG + "# again"], 'saved in the 2nd cell starting "def q_learning_update"'),
        ([RIGHT], [RIGHT.replace("= 0.0", "= = 0.0")], "The saved q_learning_update cannot be run"),
    ],
)
def test_a_difference_from_the_saved_notebook_is_given_its_cause(kernel, ran, saved, cause):
    kernel.run(*ran)
    kernel.save("UNUSED = 1", *saved)
    shown = kernel.run(CHECK)
    assert scores(shown) == ["25/25", "0/25"] and cause in shown
    assert "UNUSED" not in shown and not re.search(r"cell \d", shown)


def test_a_saved_answer_that_has_not_run_is_told_with_its_score(kernel):
    kernel.save(RIGHT)
    shown = kernel.run(CHECK)
    assert scores(shown) == ["0/25", "25/25"] and f"does not hold the answer in {ITS_CELL}. Run that cell." in shown


def test_a_cell_that_raises_before_its_definition_leaves_the_older_one(kernel):
    kernel.save("1 / 0\n" + RIGHT)
    shown = kernel.run(WRONG, "1 / 0\n" + RIGHT, CHECK)
    assert scores(shown) == ["0/25", "25/25"] and "stopped before it had defined q_learning_update" in shown


def test_an_answer_may_be_written_in_its_file(kernel):
    write(kernel.folder, {"q_learning.py": answer("q_learning_update")})
    shown = kernel.run(CHECK)
    assert scores(shown) == ["25/25"] and "Note" not in shown

    kernel.run("import importlib, q_learning\nq_learning_update = importlib.reload(q_learning).q_learning_update")
    write(kernel.folder, {"q_learning.py": answer("q_learning_update", "return 1")})
    shown = kernel.run(CHECK)
    assert scores(shown) == ["25/25", "0/25"] and "q_learning.py has changed since this kernel loaded it" in shown

    kernel.save(RIGHT)
    assert "different answers to q_learning_update in q_learning.py and tabular.ipynb" in kernel.run(RIGHT, CHECK)


def test_a_students_own_learn_and_check_break_nothing(kernel):
    own = "def learn(size):\n    return size\n\ndef check(value):\n    return value"
    uses_them = RIGHT.replace("+= alpha", "+= learn(check(alpha))")
    kernel.save(own, uses_them, SET_UP, "from grader.notebook import *", CHECK, "learn()")
    assert scores(kernel.run(own, uses_them, SET_UP, CHECK)) == ["25/25"]
    assert kernel.run("print(learn(2), check(3))") == "2 3\n"
    assert "pass  q_learning_update" in kernel.run("learn()")
    assert "pass  q_learning_update" in kernel.run("def learn():\n    pass", RIGHT, "grader.notebook.learn()")


def test_learn_trains_once_and_as_the_autograder_does_if_the_code_is_the_same(kernel):
    kernel.save(RIGHT)
    shown = kernel.run("# Only a comment differs.\n" + RIGHT, "learn()")
    assert shown.count("Training q_learning: 100%") == 1 and "as this kernel has it" not in shown
    checked = grade("check", kernel.folder, code=1).text
    assert re.findall(r"pass .*", shown) == re.findall(r"pass .*", checked) and "return" in shown
    assert scores(shown) == scores(checked)


def test_a_change_that_only_costs_a_reward_is_told_with_both_scores(kernel):
    """The rate is only used on the table of the world in which it trains."""
    rule = RIGHT.replace("+= alpha", "+= (RATE if q.shape == (36, 4) else 1) * alpha")
    kernel.run("RATE = 1", rule)
    kernel.save("RATE = 0", rule)
    shown = kernel.run("learn()")
    assert scores(shown) == ["30/100", "25/100"]
    assert 'RATE is 1 in this kernel, and 0 in the saved files.\nWhat is saved in the cell starting "RATE = 0"' in shown


def test_an_interrupt_stops_run_all_with_one_sentence_and_later_checks_work(kernel):
    kernel.run(definition("q_learning_update", "while True: pass"))
    threading.Timer(1, kernel.manager.interrupt_kernel).start()
    assert kernel.run(CHECK) == "The check was interrupted."
    assert kernel.status == "error"
    assert "pass  q_learning_update" in kernel.run(RIGHT.replace("    cell =", "    display(q)\n    cell ="), CHECK)


def test_an_interrupt_while_matplotlib_is_imported_leaves_it_whole(handout):
    interrupts_its_import = (
        "import signal, sys, threading\n"
        "main = threading.get_ident()\n"
        "class Finder:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'matplotlib.rcsetup':\n"
        "            sys.meta_path.remove(Finder)\n"
        "            signal.pthread_kill(main, signal.SIGINT)\n"
        "sys.meta_path.insert(0, Finder)"
    )
    with Kernel(handout("tabular")) as kernel:
        assert kernel.run(SET_UP, interrupts_its_import, "learn()") == "The check was interrupted."
        assert scores(kernel.run("learn()")) == ["0/100"]


def contrast(*colours):
    """As WCAG 2 defines it."""

    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.get_truecolor().normalized
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


def test_every_colour_brings_a_background_on_which_it_can_be_read(kernel):
    kernel.run(WRONG, "from grader.reports.terminal import LABELS, say")
    kernel.run("check()\nsay('careful', 'yellow')\nfor label in LABELS.values(): say(label[0], label=label)")
    coloured = [span.style for span in Text.from_ansi(kernel.coloured).spans if span.style.color or span.style.bgcolor]
    assert len(coloured) > len(terminal.LABELS)
    for style in coloured:
        assert min(style.color.number, style.bgcolor.number) >= 16, "a theme may change the first 16"
        assert contrast(style.color, style.bgcolor) >= 4.5
    assert contrast(Color.parse("#ddb62b"), Color.parse("#ffffff")) == pytest.approx(1.9, abs=0.1)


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


def test_a_file_of_provided_is_imported_by_its_plain_name(handout):
    uses_it = RIGHT.replace("+= alpha", "+= len(cliff.PLOT.x) / PARTS * len(plots) * alpha")
    folder = handout("tabular")
    with Kernel(folder) as kernel:
        kernel.run(*code_cells(folder / "tabular.ipynb")[:2], "import cliff\nfrom cliff import PARTS")
        kernel.run("plots = [cliff.PLOT]")
        assert scores(kernel.run(uses_it, CHECK))[0] == "25/25"
