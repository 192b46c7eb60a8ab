"""Guards such as `+ 1e-8`, through the real judge: in the shipped rules, and in an instructor's own."""

import pytest

from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Course
from grader.handin.reading import of_sources
from grader.judge import Judge
from support import task
from synthetic import definition, write

# Each rule's solution, the size of x in each of its strata, and its known mistakes.
ORDINARY_AND_TINY = "{'x is ordinary': 1, 'x is small': 1e-3, 'x is tiny': 1e-8}"
RULES = {
    "standardised": ("(x - x.mean()) / x.std()", "{'x is ordinary': 1, 'x is large': 100, 'x is tiny': 1e-6}", ""),
    "surprise": ("-np.log(x)", ORDINARY_AND_TINY.replace("1e-3", "9"), ""),
    "shares": ("x / x.sum()", "{'x is small': 1e-3, 'x is smaller': 1e-4}", ""),
    "exact_shares": (
        "x / x.sum()",
        ORDINARY_AND_TINY.replace("1e-3", "9"),
        "task.wrong('guarded', 'Add nothing.', lambda x: x / (x.sum() + 1e-8))",
    ),
    "bins": ("np.floor(4 * x[0] / x)", "{'x is large': 10, 'x is larger': 100}", ""),
}


@pytest.fixture(scope="module")
def own_rule(tmp_path_factory):
    files = {"assignments/a/assignment.toml": "[tasks]\n" + "".join(f"{name} = 2\n" for name in RULES)}
    for name, (solution, scales, mistakes) in RULES.items():
        files[f"reference/{name}_rule.py"] = (
            f'import numpy as np\n\ndef {name}(x):\n    """Return it."""\n'
            f"    # BEGIN SOLUTION\n    return {solution}\n    # END SOLUTION\n"
        )
        files[f"assignments/a/{name}/task.py"] = (
            "from grader.authoring import Task\n"
            "def stratum(scale):\n    return lambda rng: {'x': scale * (1.0 + rng.permutation(9)[:4])}\n"
            f"task = Task(strata={{words: stratum(scale) for words, scale in {scales}.items()}}, draws=4)\n{mistakes}"
        )
    course = Course(write(tmp_path_factory.mktemp("course"), files))
    with Judge(assemble(course, course.assignments["a"], "secret")) as judge:
        yield lambda name, code: judge.grade(of_sources({"mine": f"import numpy as np\ndef {name}(x): return {code}"}))


@pytest.mark.parametrize(
    ("name", "code", "verdict"),
    [
        ("standardised", "(x - x.mean()) / np.sqrt(x.var())", "exact"),
        ("standardised", "(x - x.mean()) / (x.std() + 1e-8)", "noted"),
        ("standardised", "(x - x.mean()) / np.sqrt(x.var() + 1e-5)", "noted"),
        ("standardised", "(x - x.mean()) / (x.std() + 1e-2)", "failed"),
        ("standardised", "(x - x.mean()) / (x.std(ddof=1) + 1e-8)", "failed"),
        ("surprise", "-np.log(np.clip(x, 1e-6, None))", "noted"),
        ("surprise", "-np.log(np.clip(x, 1e-4, None))", "failed"),
        ("surprise", "-np.log(x - 1e-7)", "failed"),
        ("shares", "x / (x.sum() + 1e-8)", "exact"),
        ("shares", "x / (x.sum() + 1e-5)", "failed"),  # every input is small, so this changes them all
        ("exact_shares", "x / (x.sum() + 1e-8)", "failed"),
        ("bins", "np.floor(4 * x[0] / (x + 1e-8))", "failed"),
    ],
)
def test_an_instructors_own_rule_allows_for_guards_and_no_more(own_rule, name, code, verdict):
    result = own_rule(name, code)
    assert task(result, name).score == (0 if verdict == "failed" else 2), task(result, name).feedback()
    assert len(result.warnings) == (verdict == "noted")
    assert all("4 of 12 public cases: where x is tiny." in note for note in result.warnings)


def test_a_guard_in_a_shipped_rule_passes_with_a_note_that_says_where(judge):
    body = "powered = priorities**alpha\nreturn powered / powered.sum().clamp(min=1e-6)"
    result = judge(
        {"a.py": "from torch import Tensor\n" + definition("sampling_probabilities", body)}, "prioritized-replay"
    )
    assert task(result, "sampling_probabilities").status == "passed"
    [note] = result.warnings
    assert note.startswith("sampling_probabilities passes") and "cases: where the priorities are tiny." in note


def test_a_guard_does_not_hide_the_name_of_a_mistake_beside_it(judge):
    body = "weights = (probabilities[drawn] + 1e-8) ** -beta\nreturn weights / weights.sum()"
    result = judge(
        {"a.py": "from torch import Tensor\n" + definition("importance_weights", body)}, "prioritized-replay"
    )
    assert (task(result, "importance_weights").mistake, result.warnings) == ("normalised_by_sum", [])
