"""If the right function is in there, it gets its points."""

import hashlib
import io
import json
import tarfile

import pytest

from grader.formats.archives import under, zipped
from support import TABULAR, task
from synthetic import course, definition, notebook, write

Q, SARSA, DOUBLE = map(definition, TABULAR)
ALL = f"{Q}\n{SARSA}\n{DOUBLE}"
STUB = course().sources()["q_learning"]
WRONG = definition("q_learning_update", "q[0, 0] = 1")
# Its answer needs a helper, a constant and an import.
NEEDY = definition("q_learning_update").replace("q[transition.next_state].max()", "best(q[transition.next_state])")
BEST = "def best(row):\n    return np.max(row) * ONE\n"
HELPERS = f"import numpy as np\nONE = 1\n{BEST}"
TRAINING = "for episode in range(10**12):\n    ONE *= 0.5\n    train()\n"
REST = f"{SARSA}\n{DOUBLE}"


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


SAME_AS_CLEAN = {
    "top-level training": {"a.py": f"{HELPERS}{NEEDY}{REST}{TRAINING}while True:\n    pass\n"},
    "training cells": {"a.ipynb": notebook(HELPERS, NEEDY, TRAINING, "agent = train()\nplt.show()", REST)},
    "leftover input": {"a.py": f"name = input('name?')\n{ALL}input()\n"},
    "a warning on stderr": {"a.py": ALL.replace("    cell =", "    import warnings; warnings.warn('old')\n    cell =")},
    "copied and retyped cells": {"a.ipynb": notebook(WRONG, DOUBLE, SARSA, SARSA, Q)},
    "a stub below the answer": {"a.ipynb": notebook(Q, REST, STUB)},
    "a half-typed copy below the answer": {"a.ipynb": notebook(Q, REST, "def q_learning_update(q,")},
    "cells out of order": {"a.ipynb": notebook(NEEDY, BEST, "ONE = np.float64(1)", "import numpy as np", REST)},
    "magics": {
        "a.ipynb": notebook("!pip install x \\\n  y\n%matplotlib inline\nfiles = !ls\nnp?\n" + HELPERS, NEEDY, REST)
    },
    "a timed cell": {"a.ipynb": notebook(f"%%time\n{Q}", f"%%bash\n{WRONG}", f"%%capture out\n{REST}")},
    "a cell that writes a file": {
        "a.ipynb": notebook(f"%%writefile util.py\n{HELPERS}", "from util import best", NEEDY, REST)
    },
    "an indented cell": {"a.ipynb": notebook("  import numpy as np\n  ONE = 1", BEST, NEEDY, REST)},
    "colab": {
        "a.ipynb": notebook(
            "from google.colab import drive\ndrive.mount('/x')\nimport gym, numpy as np, cv2",
            "ONE = 1",
            BEST,
            NEEDY,
            REST,
        )
    },
    "a broken cell": {"a.ipynb": notebook("def oops(:", Q, "print('a", "x = (", REST)},
    "a broken line between functions": {"a.py": f"{Q}\nprint 'hello'\nx = [\n{REST}"},
    "a tried import": {
        "a.py": f"try:\n    import cupy as np\n    drive.mount()\n"
        f"except ImportError:\n    import numpy as np\nONE = 1\n{BEST}{NEEDY}{REST}"
    },
    "a constant in a branch": {
        "a.py": f"import numpy as np\nif np:\n    ONE = 1\n    result = train()\n    input()\n{BEST}{NEEDY}{REST}"
    },
    "a constant built up": {
        "a.py": f"import numpy as np\nC = {{}}\nfor k in 'ab':\n    C[k] = 0\n"
        f"C['a'] += 1\nONE = C['a']\nC = None\n{BEST}{NEEDY}{REST}"
    },
    "a constant under the main guard": {
        "a.py": f"import numpy as np\n{BEST}{NEEDY}{REST}if __name__ == '__main__':\n    ONE = 1\n    main()\n"
    },
    "a name reused by a test": {"a.py": f"{ALL}q_learning_update = q_learning_update(1, 2)\nsarsa_update = run(1)\n"},
    "an alias": {"a.py": f"{Q.replace('def q_learning_update', 'def mine')}q_learning_update = mine\n{REST}"},
    "a decorator": {
        "a.py": f"import functools\ndef keep(f):\n    return functools.wraps(f)(lambda *a: f(*a))\n@keep\n{ALL}x = ("
    },
    "from a helper file": {"util.py": f"{HELPERS}input()\n", "a.py": f"from util import best, unused\n{NEEDY}{REST}"},
    "a helper module": {
        "src/util.py": HELPERS,
        "a.py": f"import src.util\n{NEEDY.replace('best(', 'src.util.best(')}{REST}",
    },
    "a relative import": {
        "p/util.py": HELPERS,
        "p/a.py": f"from . import util as u\n{NEEDY.replace('best(', 'u.best(')}{REST}",
    },
    "a star import": {"util-1.py": HELPERS, "a.py": f"from util import *\nfrom math import *\n{NEEDY}{REST}"},
    "an import inside the function": {
        "util.py": HELPERS,
        "a.py": NEEDY.replace("    future =", "    from util import best\n    future =") + REST,
    },
    "a script that imports the answer": {
        "a.py": ALL,
        "try_it.py": "from a import q_learning_update\nq_learning_update()",
    },
    "renamed": {"hw (1) JS.ipynb": notebook(ALL)},
    "ipynb.json": {"hw.ipynb.json": notebook(ALL)},
    "py.txt": {"hw.py.txt": ALL},
    "no extension": {"homework": ALL},
    "a script called a notebook": {"hw.ipynb": ALL},
    "alone under a misleading name": {"hw.md": notebook(ALL)},
    "NaN and half an emoji in the outputs": {
        "a.ipynb": notebook(ALL, output="X").replace('"X"', '"\\ud83d", "data": NaN')
    },
    "a leftover loop that counts what the answer counts": {
        "a.py": f"{HELPERS}{NEEDY}{REST}for step in range(10**12):\n    ONE += 1\n"
    },
    "a file that the notebook runs": {"util.py": HELPERS, "a.ipynb": notebook("%run ./util.py", NEEDY, REST)},
    "an option parser": {
        "a.py": "import argparse, numpy as np\nparser = argparse.ArgumentParser()\n"
        f"parser.add_argument('--one', default=1)\nONE = parser.parse_args().one\n{BEST}{NEEDY}{REST}"
    },
    "nbformat 3": {
        "a.ipynb": json.dumps({"nbformat": 3, "worksheets": [{"cells": [{"cell_type": "code", "input": [ALL]}]}]})
    },
    "the blank original beside a copy": {
        "q_learning.py": STUB,
        "a.ipynb": notebook(STUB),
        "z copy.ipynb": notebook(ALL),
    },
    "the same answer twice": {
        "a.py": ALL,
        "a.ipynb": notebook(ALL.replace("    cell =", "    # the cell\n    cell =")),
    },
    "a zipped folder from a Mac": {
        "a.zip": zipped({"hw/a.py": ALL.encode(), "__MACOSX/hw/._a.py": b"\0\5\x16\7", "hw/.DS_Store": b"\0"})
    },
    "a zip from Windows": {"a.zip": zipped({"hw\\a.py": ALL.encode(), "hw\\.ipynb_checkpoints\\a.py": WRONG.encode()})},
    "a zip in a zip": {"a.zip": zipped({"b.zip": zipped({"a.py": ALL.encode()})})},
    "a tarball": {"a.tar.gz": tarred({"./hw/a.py": ALL.encode()})},
    "backups": {
        "a.py": ALL,
        "a.py~": WRONG,
        "a.py.bak": WRONG,
        "#a.py#": WRONG,
        ".ipynb_checkpoints/a-checkpoint.ipynb": notebook(WRONG),
        "notes.txt": WRONG,
    },
    "a virtual environment": {"a.py": ALL, "env/pyvenv.cfg": "", "env/lib/x.py": WRONG},
    "a zipped virtual environment": {
        "a.zip": zipped(
            {"a.py": ALL.encode(), "env/pyvenv.cfg": b""}
            | under("env", {f"{n}.py": WRONG.encode() for n in range(2500)})
        )
    },
    "Notepad": {"a.py": f"# caf\u00e9\n{ALL}".replace("\n", "\r\n").encode("utf_8_sig")},
    "code page 1252": {"a.py": f"# caf\u00e9 \u201cquoted\u201d\n{ALL}".encode("cp1252")},
    "Shift JIS": {"a.py": f"# \u3001\u66f4\u65b0\n{ALL}".encode("shift_jis")},
    "UTF-16": {"a.py": ALL.encode("utf_16")},
    "pasted from a web page": {"a.ipynb": notebook(ALL.replace(" ", "\xa0"))},
    "old Mac line ends": {"a.py": ALL.replace("\n", "\r")},
    "a notebook with a byte-order mark": {"a.ipynb": notebook(f"# \u03b3\n{ALL}").encode("utf_8_sig")},
    "a notebook in UTF-16": {"a.ipynb": notebook(ALL).encode("utf_16")},
    "a report beside the code": {
        "a.py": ALL,
        "report.pdf": b"%PDF-1.4",
        "README.md": WRONG,
        "data.bin": bytes(range(256)),
    },
}


@pytest.mark.parametrize("files", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_mess_gives_the_same_result_as_clean_files(judge, files):
    result = judge(files)
    assert (result.score, result.problems) == (85, []), [each.feedback() for each in result.tasks]


@pytest.mark.parametrize("name", ["a.py", "a.zip", ".hidden", "a.py.bak"])
def test_a_single_file_is_a_hand_in(judge, tmp_path, name):
    write(tmp_path, {name: zipped({"a.py": ALL.encode()}) if name == "a.zip" else ALL})
    assert judge(tmp_path / name).score == 85


def test_fifty_megabytes_of_output_are_within_the_limits(judge):
    assert judge({"a.ipynb": notebook(ALL, output="step \u2588 1\n" * 5_000_000)}).score == 85


def test_a_deleted_import_cell_costs_nothing(judge):
    assert judge({"a.ipynb": notebook(definition("glorot_init"), definition("dqn_target"))}, "deep-q").score == 25


def test_an_answer_may_call_another_in_a_different_file(judge):
    relay = definition(
        "sarsa_update", "q[transition.state, transition.action] += alpha * error(q, transition, next_action, gamma)"
    )
    error = (
        "def error(q, t, a, gamma):\n    spare = q.copy()\n    spare[t.next_state] = q[t.next_state, a]\n"
        "    q_learning_update(spare, t, 1, gamma)\n    return spare[t.state, t.action] - q[t.state, t.action]\n"
    )
    files = {
        "q_learning.py": STUB,
        "a.ipynb": notebook(Q),
        "sarsa.py": f"from q_learning import q_learning_update\n{error}{relay}",
    }
    assert judge(files).score == 50


def test_the_last_answer_in_a_notebook_wins(judge):
    assert judge({"a.ipynb": notebook(Q, WRONG)}).score == 0


def test_errors_point_to_the_students_own_cell_and_line(judge):
    result = judge({"hw.ipynb": notebook("x = 1", "%%time\ndef best(row):\n    return row.maks()", NEEDY)})
    assert "hw.ipynb, cell 2, line 3, in best\n    return row.maks()" in result.tasks[0].feedback()
    assert result.tasks[0].place == "hw.ipynb, cell 3, line 1"


def test_a_broken_helper_is_reported_where_it_is(judge):
    result = judge({"util.py": "\ndef best(row)\n    return 1", "a.py": f"from util import best\n{NEEDY}"})
    assert "util.py, line 2\n    def best(row)\nSyntaxError" in result.tasks[0].feedback()


def test_the_result_names_each_graded_file_and_its_hash(judge):
    files = {"util.py": HELPERS, "a.py": f"from util import best\n{NEEDY}", "unused.py": "x = 1"}
    expected = {name: hashlib.sha256(files[name].encode()).hexdigest() for name in ("a.py", "util.py")}
    assert {file.path: file.sha256 for file in judge(files).files} == expected


def test_two_different_answers_are_reported_and_the_lower_counts(judge):
    result = judge({"a.py": ALL, "b.ipynb": notebook(WRONG)})
    assert (task(result, "q_learning_update").status, result.score) == ("failed", 60)
    assert "different answers to q_learning_update in a.py and b.ipynb" in result.problems[0]
    both_right = judge({"a.py": ALL, "b.ipynb": notebook(HELPERS, NEEDY)})
    assert both_right.score == 85 and "different answers" in both_right.warnings[0]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "is empty"),
        ({"a.py": ""}, "is empty"),
        ({"a.ipynb": notebook(ALL)[:-50]}, "truncated or damaged"),
        ({"a.ipynb": '{"cells": 3}'}, "truncated or damaged"),
        ({"a.ipynb": "[]"}, "No file defines"),
        ({"hw.pdf": b"%PDF-1.7"}, "is a PDF"),
        ({"hw.ipynb": b"%PDF-1.7"}, "is a PDF"),
        ({"hw.docx": b"PK\3\4"}, "no Python code, only hw.docx"),
        ({"a.py": definition("dqn_target")}, "wrong assignment: it has the tasks of deep-q"),
        ({"a.py": ALL.replace("_update", "_updat")}, "Keep the functions' names"),
        ({"a.zip": zipped({"a.py": ALL.encode()})[:-30]}, "damaged, cut short or locked"),
        ({"a.py": bytes(range(256))}, "is not text"),
    ],
)
def test_what_cannot_be_graded_gets_a_cause_and_a_remedy(judge, files, said):
    result = judge(files)
    assert result.score == 0 and said in result.problems[0]


def test_a_tried_import_brings_no_warning(judge):
    assert judge(SAME_AS_CLEAN["a tried import"]).warnings == []


def test_an_import_that_the_grader_lacks_is_named(judge):
    result = judge({"a.py": f"import cupy as np\nONE = 1\n{BEST}{NEEDY}"})
    assert result.tasks[0].mistake == "missing_import" and "imports cupy" in result.warnings[0]
