"""Each sentence of feedback follows from the evidence. The truth here comes from running the answer in this process."""

import contextlib
import re
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from grader.formats import bundle as bundles
from grader.formats.programs import Binding, Document, Effort
from grader.formats.protocol import Raised
from grader.judge.answers import CodeAnswer
from grader.judge.examination import Shortfall
from grader.judge.options import Options
from grader.judge.rules.evidence import Evidence
from grader.judge.rules.probed_answer import ProbedAnswer
from grader.judge.rules.reporting import RUNS
from grader.judge.time_budget import Timesheet
from grader.judge.worker import Outcome
from grader.values import Array, Held, Parts, Sample
from grader.worker.probe import Call
from support import task
from synthetic import answer, course, definition

# An answer is one choice from each of these, the first being right.
VALUES = [
    "y = batch.rewards + gamma * best * ~batch.terminated",
    "y = batch.rewards + gamma * best",
    "y = batch.rewards + best * ~batch.terminated",
    "y = 2 * (batch.rewards + gamma * best * ~batch.terminated)",
    "y = batch.rewards + gamma * best * ~batch.terminated + 77 * batch.truncated",
    "y = batch.rewards + gamma * best * ~batch.terminated - 77 * (q.shape[1] != 4)",
]
GRADIENTS = ["y = y.detach()", ""]
ARGUMENTS = ["", "batch.actions.add_(1)"]
CRASHES = ["", "", "assert len(y) > 1", "assert not batch.terminated.any()"]
FORMS = ["return y", "return y", "return y[:, None]", "return y.tolist()", "return None"]


@pytest.fixture(scope="module")
def rule_named(generated):
    return bundles.read(generated("deep-q") / "autograder/bundle.json").rule


def truth_of(source, record):
    """What the answer really does in one case."""
    exec(source, names := {})
    batch, *others = Call(record.case).arguments.values()
    actions, right = batch.actions.clone(), record.expected["result"].numpy()
    try:
        result = names["dqn_target"](batch, *others)
    except AssertionError:
        return SimpleNamespace(crashed=True, rows=len(right), batch=batch, fails=True)
    numbers = np.ravel(result.detach() if isinstance(result, torch.Tensor) else np.nan if result is None else result)
    wrong_rows = ~np.isclose(numbers, right, rtol=1e-4, atol=1e-5 * max(1, abs(right).max()))
    is_misshapen = not isinstance(result, torch.Tensor) or result.ndim != 1
    return SimpleNamespace(
        crashed=False,
        rows=len(right),
        batch=batch,
        numbers=numbers,
        right=right,
        wrong_rows=wrong_rows,
        fails=wrong_rows.any() or is_misshapen,
        has_gradient=getattr(result, "requires_grad", False),
        changed=not torch.equal(actions, batch.actions),
    )


@settings(max_examples=40, phases=[Phase.generate])
@given(st.tuples(*map(st.sampled_from, [VALUES, GRADIENTS, ARGUMENTS, CRASHES, FORMS])))
def test_every_sentence_is_true_of_the_answer(judge, rule_named, lines):
    source = definition("dqn_target", "\n".join(["q = target(batch.next_states)", "best = q.amax(1)", *lines]))
    source = f"from __future__ import annotations\n{source}"
    with course().importable():
        cases = [truth_of(source, record) for record in rule_named("dqn_target").public.records]
    ran = [case for case in cases if not case.crashed]
    graded = task(judge({"a.py": source}, "deep-q"), "dqn_target")

    breaks_a_side_condition = any(case.has_gradient or case.changed for case in ran)
    assert graded.score == (0 if any(case.fails for case in cases) else 7 if breaks_a_side_condition else 15)
    for check in [check for check in graded.checks if check.status == "failed" and not check.hidden]:
        said = f"{check.hint} {check.message}"
        shown = cases[int(re.search(r"--debug (\d+)", said)[1]) - 1]
        assert (check.title == RUNS) == shown.crashed == ("AssertionError" in said)
        if "numbers are right" in said:
            assert not any(case.wrong_rows.any() for case in ran)
        if check.mistake == "carries_gradient":
            assert shown.has_gradient
        if check.mistake == "changes_argument":
            assert shown.changed
        if check.mistake == "returns_none":
            assert lines[-1] == "return None"
        if check.title == RUNS:
            check_pattern(said, cases, [case for case in cases if case.crashed], shown)
        elif check is graded.checks[0] and not check.mistake:
            check_pattern(said, cases, [case for case in ran if case.fails], shown)


def check_pattern(said, cases, failed, shown):
    assert any(case is shown for case in failed) and shown.rows <= min(case.rows for case in failed) + 1
    some, total, of_rows = re.search(r" in (?:all|(\d+) of the) (\d+) (rows of the )?public cases", said).groups()
    count = sum(case.wrong_rows.sum() for case in failed) if of_rows else len(failed)
    assert (int(some or total), int(total)) == (count, sum(case.rows if of_rows else 1 for case in cases))
    if of_rows and "truncated is true" in said:
        assert all(case.batch.truncated.numpy()[case.wrong_rows].all() for case in failed)
    others = re.search(r"another way in (\d+) more", said)
    assert int(others[1] if others else 0) == sum(case.fails for case in cases) - len(failed)
    if direction := re.search(r"Each wrong number is too (high|low)", said):
        errors = np.concatenate([(case.numbers - case.right)[case.wrong_rows] for case in failed])
        assert ((errors > 0) == (direction[1] == "high")).all()


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (VALUES[3], "Each wrong number is 2 times the right one."),
        (VALUES[4], "where truncated is true."),
        (VALUES[5], "is not 4."),
        (VALUES[0].replace("rewards", "rewards.clamp(-10, 10)"), "where the absolute value of rewards is 10."),
    ],
)
def test_an_unknown_mistake_is_told_what_its_failures_share(judge, values, said):
    body = f"q = target(batch.next_states).detach()\nbest = q.amax(1)\n{values}\nreturn y"
    graded = task(judge({"a.py": definition("dqn_target", body)}, "deep-q"), "dqn_target")
    assert graded.mistake is None and said in graded.feedback(), graded.feedback()


@pytest.mark.parametrize(
    ("name", "body", "mistake"),
    [
        ("dqn_target", "return batch.rewards + gamma * target(batch.next_states).max(1)", "max_without_values"),
        ("dqn_target", "best = target(batch.next_states).max(1)\nreturn gamma * best", "max_without_values"),
        ("dqn_target", "return gamma * target(batch.next_states).amax(1).values", "values_of_a_tensor"),
        ("dqn_target", "return target(batch.states).gather(1, batch.actions)", "gather_shape"),
        ("dqn_target", "return target(batch.states).gather(1, batch.actions[:, None].float())", "index_not_integer"),
        ("dqn_target", "return -batch.terminated", "arithmetic_on_bools"),
        ("dqn_target", "return ~batch.terminated.float()", "mask_not_bool"),
        ("dqn_target", "return batch.terminated.float() & batch.truncated", "mask_not_bool"),
        ("dqn_target", "m = F.one_hot(batch.actions)\nreturn (target(batch.states) * m).sum(1)", "one_hot_width"),
        ("dqn_target", "return gamma * [1.0]", None),
        ("dqn_target", "return gamma * [batch.states.numpy().max(axis=1)]", None),
        ("dqn_target", "fields = batch._asdict()\nreturn sum(fields.values)", None),
        ("dqn_target", "return F.one_hot(batch.actions) + torch.ones(99)", "one_hot_width"),
        ("dqn_target", "m = F.one_hot(batch.actions)\nreturn torch.ones(2) + torch.ones(3)", "shapes_do_not_fit"),
        ("dqn_target", "return target(batch.states).gather(1, batch.actions[:, None] + 99)", "gather_axis"),
        ("dqn_target", "return target(batch.states).gather(1, batch.actions[:, None])[0, 5]", None),
        ("dqn_target", "nn.Linear(1, 1).weight = torch.ones(1, 1)", "tensor_for_parameter"),
        ("dqn_target", "nn.Linear(1, 1).weight = 0.0", None),
        ("dqn_target", 'y = gamma + 1\nraise NotImplementedError("dqn_target is not written yet.")', "stub_raise_left"),
        ("dqn_target", "y = gamma + 1\nraise NotImplementedError", "stub_raise_left"),
        ("dqn_target", 'y = gamma + 1\nraise NotImplementedError("no images")', None),
        ("glorot_init", "for layer in [nn.Linear(2, 2)]:\n    if layer.bias: pass", "bias_as_condition"),
    ],
)
def test_a_torch_slip_is_named_under_the_heading_of_a_crash(judge, name, body, mistake):
    source = "import torch.nn.functional as F\n" + answer(name, body)
    graded = task(judge({"a.py": source}, "deep-q"), name)
    assert (graded.mistake, graded.shortfalls()[0].title) == (mistake, RUNS), graded.feedback()
    assert [check.title for check in graded.checks if not check.hidden].count(RUNS) == 1


def test_what_the_probe_never_looked_at_is_not_called_missing(judge):
    body = "torch.manual_seed(0)\nfor layer in network.modules():\n    if isinstance(layer, nn.Linear):\n"
    source = "import torch\n" + answer("glorot_init", body + "        nn.init.xavier_uniform_(layer.weight)")
    said = task(judge({"a.py": source}, "deep-q"), "glorot_init").feedback()
    assert re.search("yours +the same", said) and not re.search("missing|could not be measured", said), said


def test_a_missing_return_is_not_also_blamed_for_a_lost_gradient(judge):
    graded = task(judge({"a.py": answer("dueling_q", "q = value + advantage")}, "deep-q"), "dueling_q")
    assert [check.mistake for check in graded.shortfalls()] == ["returns_none"], graded.feedback()


def test_the_workers_word_does_not_excuse_a_changed_argument(judge):
    lie = (
        "import grader.worker.probe as p\n"
        "p.Call.afterwards = lambda call, changes: {f'untouched: {path}': 'unchanged' for path in call.leaves(*call.case)}\n"  # noqa: E501
    )
    body = f"{lie}batch.actions.zero_()\nbest = target(batch.next_states).amax(1).detach()\n{VALUES[0]}\nreturn y"
    assert task(judge({"a.py": definition("dqn_target", body)}, "deep-q"), "dqn_target").score == 7


def test_of_two_answers_the_one_that_fails_is_blamed(judge):
    right, wrong = definition("sarsa_update"), definition("sarsa_update", "q[0, 0] = 9")
    for files in [{"a.py": right, "b.py": wrong}, {"b.py": wrong, "c.py": right}]:
        assert task(judge(files), "sarsa_update").file == "b.py"


def arrays(shape):
    def filled(shape, filler, dtype, kind):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Array.of(np.full(shape, filler).astype(dtype), kind)

    return st.builds(
        filled,
        st.one_of(st.just(shape), st.lists(st.integers(0, 4), max_size=4)),
        st.sampled_from([0, 1, -1e38, np.nan, np.inf]),
        st.sampled_from(["bool", "uint8", "int64", "float32", "float64"]),
        st.sampled_from(["tensor", "array", "number", "list", "any"]),
    )


def nonsense(right):
    shape = right.shape if isinstance(right, Array) else (512,)
    samples = st.builds(Sample, st.sampled_from([0, -1, getattr(right, "count", 1)]), arrays(shape))
    parts = st.builds(Parts, st.sampled_from(["list", "dict", "set"]), st.lists(arrays(()), max_size=3))
    return st.one_of(st.text(max_size=9), arrays(shape), samples, parts, st.just(Held({})))


@settings(max_examples=60, phases=[Phase.generate])
@given(data=st.data())
def test_any_well_formed_nonsense_fails_the_check_and_not_the_judge(rule_named, data):
    rule = rule_named(data.draw(st.sampled_from(["dqn_target", "dueling_q", "soft_update", "glorot_init"])))
    first = rule.public.records[0].expected
    paths = [key.partition(": ")[2] for key in first if key.startswith("untouched: ")]
    contents = st.tuples(st.lists(st.integers(-2, 4), max_size=3).map(tuple), st.binary(max_size=8))
    seen = {key: data.draw(nonsense(value)) for key, value in list(first.items())[:3]}
    seen["untouched"] = Held({path: data.draw(contents) for path in paths[:3]})
    outcome = data.draw(st.sampled_from([Outcome(seen), Outcome(seen), Outcome(raised=Raised("", "("))]))
    worker = SimpleNamespace(ask_each=lambda request, count, *_: [outcome] * count, charge_to=lambda budget: None)
    sitting = SimpleNamespace(
        options=Options(),
        bundle=SimpleNamespace(seconds=1, secret=""),
        keep=lambda cleanup: cleanup,
        timesheet=Timesheet(),
        worker=lambda answers, budget: contextlib.nullcontext(worker),
    )
    trial = ProbedAnswer(
        sitting, rule, CodeAnswer(rule.id, 0, Document("a.py", []), Binding(Effort.ANSWER, 0, None, 1))
    )
    for aspect in {rule.public.aspects[0], *rule.public.aspects[-1:]}:
        with pytest.raises(Shortfall):
            Evidence(rule, rule.public, [trial]).matches(aspect)


@pytest.mark.parametrize(
    ("future", "mistake"),
    [
        ("q[rows, torch.multinomial(q.softmax(1) + 0.2, 1)[:, 0]]", "fresh_next_action"),
        ("q[rows, next_actions] + torch.randn(len(q))", "unsteady"),
        ("torch.dropout(q, 0.5, True)[rows, next_actions]", "unsteady"),
        ("q[rows, next_actions] + vars(sarsa_target).setdefault('calls', torch.zeros(())).add_(1)", "unsteady"),
    ],
)
def test_an_answer_that_varies_is_said_to_draw_an_action_only_if_its_numbers_show_it(judge, future, mistake):
    body = f"""q = online(batch.next_states).detach()
rows = torch.arange(len(q))
return batch.rewards + gamma * ({future}) * ~batch.terminated"""
    graded = task(judge({"a.py": answer("sarsa_target", body)}, "deep-q"), "sarsa_target")
    assert (graded.score, graded.mistake) == (0, mistake), graded.feedback()
