"""Ordinary habits cost nothing, and a limit that does cost points is named. All the answers here are synthetic."""

import re
import sys
import textwrap

import pytest

from grader.classroom.concerns import about_result
from grader.errors import GraderFault
from grader.formats import bundle as bundles
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from support import task
from synthetic import ROOT, definition

RULE = "q_learning_update"
TORCH_RULE = """
import torch

def dqn_target(batch, online, target, gamma):
{habit}
    with torch.no_grad():
        return batch.rewards + gamma * target(batch.next_states).amax(1) * ~batch.terminated
"""


def indented(code):
    return textwrap.indent(textwrap.dedent(code).strip("\n"), "    ")


def with_habit(inside, above=""):
    """A right rule that first does something else."""
    return textwrap.dedent(above) + "\n" + definition(RULE).replace("    future =", f"{indented(inside)}\n    future =")


HABITS = {
    "tqdm": (
        """
        assert [n for n in tqdm(range(3), desc="a")] + list(trange(1, 3)) == [0, 1, 2, 1, 2]
        with tqdm(total=4) as bar:
            while bar.n < bar.total:
                bar.update(2)
                bar.set_postfix(loss=f"{bar.format_dict['elapsed']:.1f}")
        """,
        "from tqdm.notebook import tqdm, trange",
    ),
    "a live plot": (
        """
        display.clear_output(wait=True)
        figure, (left, right) = plt.subplots(1, 2)
        (line,) = left.plot([1, 2])
        line.set_xdata(np.append(line.get_xdata(), 3))
        low, high = right.get_ylim()
        right.text(0, 0.9 * high, f"{low:.2f}")
        for axes in figure.axes:
            axes.grid()
        plt.pause(5)
        sns.lineplot(pd.DataFrame({"a": [1]}).rolling(5).mean() / 2)
        """,
        "import matplotlib.pyplot as plt, numpy as np, pandas as pd, seaborn as sns\nfrom IPython import display",
    ),
    "a film of its plots": (
        """
        figure, buffer = plt.figure(), io.BytesIO()
        plt.savefig(buffer, format="png")
        figure.savefig("plots/now.png")
        frames = [Image.open(buffer), Image.open("plots/now.png"), Image.fromarray(figure.canvas.buffer_rgba())]
        frames[0].save("film.gif", append_images=frames[1:], save_all=True)
        """,
        "import io\nimport matplotlib.pyplot as plt\nfrom PIL import Image",
    ),
    "a table of results": (
        """
        LOG.loc[len(LOG)] = [alpha]
        if LOG.alpha.rolling(10).mean().iloc[-1] > 100:
            print("%.2f" % LOG.alpha.max(), np.arange(len(uniform_filter1d(LOG.alpha, 5))))
        """,
        "import numpy as np, pandas as pd\nfrom scipy.ndimage import uniform_filter1d\nLOG = pd.DataFrame()",
    ),
    "wandb": (
        """
        run = wandb.init(project="a", config={"alpha": alpha})
        alpha = wandb.config.alpha
        if wandb.run:
            run.log({"alpha": run.config["alpha"]})
        for path in (os.path.join(run.dir, "a.txt"), f"{run.dir}/b.txt", run.dir + "/c.txt"):
            open(path, "w").close()
        """,
        "import os, wandb",
    ),
    "a logger that nobody has heard of": (
        "Diary().note(len(q)).flush()",
        "import unheard_of\nclass Diary(unheard_of.Logger):\n    pass",
    ),
    "a decorator from a missing package": (
        "alpha = same(alpha)",
        "from numba import njit\n@njit(cache=True)\ndef same(x):\n    return x",
    ),
    "a fallback for a package that is installed here": (
        """
        try:
            import yaml
            alpha = yaml.safe_load("0")
        except ImportError:
            assert importlib.util.find_spec("hypothesis") is None
            assert "stand-in" in repr(importlib.import_module("hypothesis"))
        """,
        "import importlib.util",
    ),
    "locks": (
        """
        with LOCK, multiprocessing.get_context("spawn").RLock(), COUNT.get_lock(), open("lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            COUNT.value += 1
        """,
        "import fcntl, multiprocessing\nLOCK, COUNT = multiprocessing.Lock(), multiprocessing.Value('i', 0)",
    ),
    "pools": (
        """
        assert SQUARES == [0, 1, 4] and POOL.apply_async(abs, [-1]).get() == 1
        with ProcessPoolExecutor(2) as pool, ThreadPool(2) as threads:
            assert list(pool.map(abs, [-2])) == threads.map(abs, [2])
        """,
        """
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import Pool
        from multiprocessing.pool import ThreadPool
        POOL = Pool(2)
        SQUARES = POOL.starmap(pow, [(n, 2) for n in range(3)])
        """,
    ),
    "buffers that stay mostly untouched": (
        "BUFFERS[2][:1000] = alpha",
        "import numpy as np\nBUFFERS = [np.zeros((1_000_000, 49)) for _ in range(4)]",
    ),
    "files of its own": (
        """
        os.makedirs("runs/best", exist_ok=True)
        np.save("runs/q.npy", q)
        shutil.copy2("runs/q.npy", "copy.npy")
        os.replace("copy.npy", "runs/best/q.npy")
        os.system("clear")
        open("never/made/q.txt", "w").close()
        with contextlib.suppress(FileNotFoundError):
            subprocess.check_output(["git", "rev-parse", "HEAD"])
        with contextlib.closing(sqlite3.connect("log.db")) as log:
            log.execute("create table if not exists steps (alpha)")
        """,
        "import contextlib, os, shutil, sqlite3, subprocess\nimport numpy as np",
    ),
    "a video of an episode": (
        "ENV.reset(), ENV.render()",
        """
        import gymnasium as gym
        from gymnasium.wrappers import RecordVideo
        ENV = RecordVideo(gym.make("CartPole-v1", render_mode="rgb_array"), "videos")
        """,
    ),
    "a large experiment at the top": ("pass", "import numpy as np\nHUGE = np.ones(70_000_000)\nALSO = 1"),
}
TORCH_HABITS = {
    "compile": """
        target = torch.compile(target, mode="reduce-overhead")
        assert all(key.startswith("_orig_mod.") for key in target.state_dict())
        assert target._orig_mod.table is target.table
        torch._dynamo.config.suppress_errors = True
        torch.save(target.state_dict(), "never/made/target.pt")
        gamma = torch.compile(dynamic=True)(lambda x: x)(gamma)
    """,
    "the meta device, to count a layer's outputs": """
        layer = torch.nn.Conv2d(1, 2, 2, device="meta")
        assert layer(torch.ones(1, 1, 2, 2, device="meta")).relu().numel() == 2
    """,
    "parts of torch that a worker imports late": """
        from torch._refs.nn.functional import relu
        assert relu(torch.ones(())) == 1 and callable(torch.export.export)
    """,
    "a generator of its own, before and after those parts come": """
        generator = torch.Generator().manual_seed(0)
        assert len(list(torch.utils.data.DataLoader(range(4), 2, shuffle=True))) == 2
        assert callable(torch.export.export) and torch.rand(1, generator=generator) != torch.Generator().seed()
    """,
    "tensorboard": """
        from torch.utils.tensorboard import SummaryWriter
        with SummaryWriter("/runs") as writer:
            writer.add_scalar("gamma", gamma, 0)
    """,
    "threads and loaders": """
        torch.set_num_threads(99)
        with torch.multiprocessing.Lock():
            assert len(list(torch.utils.data.DataLoader(range(4), 2, num_workers=2))) == 2
    """,
}


@pytest.fixture(scope="module")
def spawning_judge(generated):
    """A student's own check as on macOS and Windows, where only an audit hook guards it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RLGRADE_WORKERS", "spawn")
        judge = Judge(bundles.read_public(generated("tabular") / "handout"))
    with judge:
        yield lambda source: judge.grade(of_sources({"a": source}), Options((RULE,)))


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_costs_nothing(judge, spawning_judge, habit):
    source = with_habit(*HABITS[habit])
    # On Linux a spawned process starts with its parent's peak of memory, and this parent is far larger than a judge.
    spawned = [] if "HUGE" in source else [spawning_judge(source)]
    for result in (judge({"a.py": source}), *spawned):
        assert result.score == 25 and not result.problems, task(result, RULE).feedback()


@pytest.mark.parametrize("habit", TORCH_HABITS)
def test_a_habit_with_torch_costs_nothing(judge, habit):
    graded = task(judge({"a.py": TORCH_RULE.format(habit=indented(TORCH_HABITS[habit]))}, "deep-q"), "dqn_target")
    assert graded.status == "passed", graded.feedback()


@pytest.mark.parametrize("habit", ["tqdm", "a live plot", "a decorator from a missing package"])
def test_a_habit_does_not_hide_a_mistake_or_its_name(judge, habit):
    plain, untidy = (
        judge({"a.py": source.replace("transition.terminated", "False")})
        for source in (definition(RULE), with_habit(*HABITS[habit]))
    )
    assert task(plain, RULE).mistake and task(untidy, RULE).mistake == task(plain, RULE).mistake
    assert untidy.score == 0 and about_result(untidy) == []


def test_a_package_is_not_blamed_for_another_limit(judge):
    graded = task(judge({"a.py": with_habit("import pandas\nlen(pandas.Series())\nopen('/content/q', 'w')")}), RULE)
    assert (graded.limits, graded.mistake) == (["files"], None) and "may lie there" not in graded.feedback()


def test_what_a_pool_changes_in_its_arguments_is_lost_as_it_would_be(judge):
    source = definition(RULE).replace(RULE, "update") + f"\nfrom multiprocessing import Pool\ndef {RULE}(*given):"
    assert judge({"a.py": f"{source}\n    Pool().apply(update, given)"}).score == 0


LIMITS_MET = [
    ("package", "import yaml\nalpha = float(yaml.safe_load(str(alpha)))", "compute with the standard library, numpy"),
    ("package", "import psutil\nalpha *= min(1, int(psutil.cpu_count()))", "uses psutil"),
    ("package", "import torch\nalpha = torch.tensor(alpha).item()", "uses torch"),
    ("memory", "import numpy as np\nnp.ones(70_000_000)", "may use 512 MB"),
    ("memory", "import numpy as np\nnp.zeros(2**42)", "may use 512 MB"),
    ("files", f"open({str(ROOT / 'README.md')!r}).read()", "Give a relative path"),
    ("files", "open('/content/drive/q.txt', 'w')", "Give a relative path"),
    ("network", "import socket\nsocket.socket()", "no network"),
    ("programs", "import subprocess, sys\nsubprocess.run([sys.executable, '-V'])", "another process"),
    ("programs", "import multiprocessing\nmultiprocessing.Process(target=print).start()", "another process"),
]


@pytest.mark.parametrize(("limit", "code", "advice"), LIMITS_MET)
def test_a_limit_is_met_alike_everywhere_and_told_to_both(judge, spawning_judge, limit, code, advice):
    source = with_habit(code)
    for result in (judge({"a.py": source}), spawning_judge(source)):
        graded = task(result, RULE)
        assert (graded.score, graded.limits) == (0, [limit]) and advice in graded.feedback(), graded.feedback()
        assert [
            each.cause for each in about_result(result) if re.match(f"It met the limit on .* in {RULE}", each.cause)
        ]


def test_a_limit_that_stopped_a_statement_which_the_answer_needs_is_told(judge):
    graded = task(judge({"a.py": with_habit("alpha *= BIG[0]", "import numpy as np\nBIG = np.ones(70_000_000)")}), RULE)
    assert graded.limits == ["memory"] and "BIG = np.ones" in graded.feedback()


def test_torch_given_a_stand_in_names_its_package(judge):
    habit = "    import einops\n    return torch.where(batch.terminated, batch.rewards, einops.reduce(batch.rewards))"
    feedback = task(judge({"a.py": TORCH_RULE.format(habit=habit)}, "deep-q"), "dqn_target").feedback()
    assert "uses einops, which the autograder does not provide" in feedback and "StandIn" not in feedback


def test_a_gpu_that_is_taken_for_granted_is_told(judge):
    result = judge({"a.py": TORCH_RULE.format(habit="    batch.rewards.cuda()")}, "deep-q")
    assert task(result, "dqn_target").limits == ["gpu"]


def test_a_data_file_that_is_too_large_to_copy_is_told(judge):
    result = judge({"a.py": with_habit("open('table.bin')"), "table.bin": bytes(17 * 2**20)})
    assert "could not open table.bin" in result.problems[0]


def test_a_call_of_a_missing_package_that_should_have_done_the_work_gets_no_false_name(judge):
    graded = task(judge({"a.py": "import helpers\n" + definition(RULE, "helpers.update(q, transition)")}), RULE)
    assert (graded.mistake, graded.limits) == ("missing_import", ["package"]) and "uses helpers" in graded.feedback()


def test_the_manifest_can_provide_a_package_and_more_memory(generated):
    bundle = bundles.read_private(generated("tabular") / "autograder")
    bundle.packages += ["yaml", "not_installed"]
    bundle.memory_mb = 700
    source = with_habit("alpha *= yaml.safe_load('1') * BIG[0]", "import numpy, yaml\nBIG = numpy.ones(70_000_000)")
    with Judge(bundle) as judge:
        assert judge.grade(of_sources({"a": source}), Options((RULE,))).score == 25
        with pytest.raises(GraderFault, match="not_installed, but it is not installed here"):
            judge.grade(of_sources({"a": with_habit("import not_installed")}), Options((RULE,)))


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the signal told apart")
def test_a_worker_that_the_system_kills_is_no_zero(generated):
    source = with_habit("import os\nos.kill(os.getpid(), 9)")
    with Judge(bundles.read_private(generated("tabular") / "autograder"), "off") as judge:
        assert judge.grade(of_sources({"a": source}), Options((RULE,))).score is None


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        ("1 / 0", "It raised ZeroDivisionError."),
        ("raise type('Secret' + str(alpha), (Exception,), {})", "It raised an exception."),
        ("alpha /= 2", "Your own check does not show this failure."),
    ],
)
def test_a_failure_on_hidden_inputs_alone_gets_its_kind_advice_and_a_person(generated, judge, failure, told):
    public = (
        len(bundles.read_public(generated("tabular") / "handout").rule(RULE).public.records) + 10
    )  # some call twice
    result = judge({"a.py": with_habit(f"CALLS.append(1)\nif len(CALLS) > {public}:\n    {failure}", "CALLS = []")})
    feedback = task(result, RULE).feedback()
    assert (
        result.score == 0 and told in feedback and "read the docstring again" in feedback and "Secret" not in feedback
    )
    assert ["on hidden inputs alone" in each.cause for each in about_result(result)] == [True]


def test_a_failure_in_public_too_needs_no_person(judge):
    assert about_result(judge({"a.py": with_habit("alpha /= 2")})) == []


def test_a_script_without_the_tasks_function_is_pointed_at(judge, handout):
    folder = handout("from-scratch")
    (folder / "dqn_from_scratch.py").write_text("import gymnasium\nenv = gymnasium.make('CartPole-v1')\n")
    result = judge(folder, "from-scratch")
    assert task(result, "train_dqn").file == "dqn_from_scratch.py"
    assert "dqn_from_scratch.py does not define train_dqn" in result.warnings[0]


def test_a_copy_of_an_agents_environment_has_its_spaces_and_says_why_it_cannot_be_played(judge):
    source = "import copy\ndef train_dqn(env, settings):\n    twin = copy.deepcopy(env)\n    print(twin.action_space)\n"
    graded = task(judge({"a.py": source + "    twin.reset()"}, "from-scratch"), "train_dqn")
    assert graded.limits == ["one_env"] and "Discrete(" in graded.feedback() and "line 5" in graded.feedback()
