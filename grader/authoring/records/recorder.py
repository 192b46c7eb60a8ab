"""Runs a task's probe on the reference and on each known mistake, and keeps what it saw."""

import contextlib
import hashlib
import inspect
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from grader import checks
from grader.agents import seed_everything
from grader.authoring import cache, parallel
from grader.authoring.records import tolerances
from grader.authoring.records.edge_cases import EdgeCases
from grader.authoring.records.fingerprints import fingerprint, without_large_cases
from grader.authoring.records.guard_room import GuardRoom, exact_strata
from grader.authoring.records.stored_gradients import StoredGradients
from grader.authoring.records.traits import traits_of
from grader.authoring.sources import dependencies
from grader.authoring.sources.course import Course
from grader.authoring.tasks.rule import Drawn, Task, WrongAnswer
from grader.errors import Refusal
from grader.formats.bundle import Rule, Settings, seed_for
from grader.formats.points import Points
from grader.formats.records import Fingerprint, Leeway, Record, Suite, pack
from grader.judge.rules.agreement import agree
from grader.judge.rules.comparison import CHANGED, settle
from grader.parts.cases.arguments import array, as_argument, tensor
from grader.text import listed, unknown
from grader.values import Array, Calls, Case, Held, Observation, Parts, Sample, Value, aspect
from grader.worker import probe as standard
from grader.worker.arguments import steps_of
from grader.worker.forbidding import module_to_preload
from grader.worker.warming import defer_compiler

STEADY_CASES = 24  # that are run a second time
_TAKES_THE_ANSWER = re.compile(r"def \w+\([^)]*\banswer\b|import[\s\w,(]*(\btest_|\*)")
_STANDARD_ASPECTS = ("result", "afterwards", "gradient", "untouched")
# How an annotation says that it wants a tensor or an array, and the builder that makes one of a list.
_ANNOTATED: dict[str, Callable[[Any], Any]] = {
    r"(<class ')?(torch\.)?Tensor\b": tensor,
    r"(<class ')?[\w.]*(ndarray|NDArray)\b(?!.*\| list)": array,
}


class _Public(NamedTuple):
    """The public cases, and what they decide for the hidden ones too."""

    suite: Suite
    guard_room: GuardRoom
    strata: list[str]  # of each case
    exact_strata: set[str]  # those in which no guard is allowed for


class _Mistakes(NamedTuple):
    fingerprints: list[Fingerprint]
    exact_strata: set[str]


class Recorder:
    """Use it inside `course.importable()`."""

    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self._digest = dependencies.digest(course, name)
        self.task: Task = course.task(name)
        self.file = course.task_folders[name] / "task.py"
        self.probe_source = course.task_text(name, "probe.py")
        self.probe = getattr(course.load(name, "probe") if self.probe_source else standard, "probe", None)
        if not callable(self.probe):
            raise Refusal(f"{self.file.with_name('probe.py')} must define `probe(function, case, changes)`.")
        self.reference = course.reference(name)
        self.parameters = inspect.signature(self.reference).parameters
        self._stored_gradients = StoredGradients(self)
        self._is_watched = False  # whether the probe has sent what the arguments hold
        try:
            self.preload = [*self.task.preload, *filter(None, map(module_to_preload, self.task.forbid))]
        except ValueError as error:
            raise Refusal(f"{self.file}, `forbid`: {error}.") from None

    def rule(self, points: Points, secret: str, earlier: Rule | None = None) -> Rule:
        """The `earlier` one will do, if the cache knows its checksum from this very code and secret."""
        entry = cache.CacheEntry("rule", self._digest, secret)
        if earlier and self._digest and entry.read(bytes) == _checksum(earlier):
            return msgspec.structs.replace(earlier, points=points)
        rule = self._recorded_rule(points, secret)
        if self._is_unedited():
            entry.write(_checksum(rule))
        return rule

    def _is_unedited(self) -> bool:
        return bool(self._digest) and self._digest == dependencies.digest(self.course, self.name)

    def _recorded_rule(self, points: Points, secret: str) -> Rule:
        public = self.suite(None)
        if own_checks := self.course.task_text(self.name, "checks.py"):
            self._require_a_look_at_the_answer(own_checks)
        else:
            self._require_steady(public)
        kind = Settings if self.task.tunes else Rule
        return kind(
            id=self.name,
            module=self.course.homes[self.name],
            points=points,
            checks=own_checks or self._standard_checks(public),
            probe=f"probe_of_{self.name}" if self.probe_source else standard.__name__,
            changes=list(self.task.changes),
            forbid=list(self.task.forbid),
            public=public,
            hidden=None if self.task.tunes else self.suite(secret),
        )

    def suite(self, secret: str | None) -> Suite:
        """The hidden cases of this secret, or with None the public ones, which alone are used to explain."""
        with self.course.blame(self.file), quietly():
            public = self._public
            if not secret:
                return public.suite
            strata, records = self._records(secret)
            for stratum, record in zip(strata, records, strict=True):
                if stratum not in public.exact_strata:
                    record.guard_room = public.guard_room.of(record)
            return self._packed(strata, records)

    @property
    def exact_strata(self) -> set[str]:
        """Those in which no guard is allowed for, because a known mistake would pass for one."""
        return self._public.exact_strata

    @property
    def strata(self) -> list[str]:
        """The stratum or the edge of each case, which is the same in every suite."""
        return self._public.strata

    @cached_property
    def _edge_cases(self) -> EdgeCases:
        return EdgeCases(self)

    @cached_property
    def _public(self) -> _Public:
        strata, records = self._records(None)
        self._check_names(records[0])
        suite, seed = self._packed(strata, records), seed_for("public", "record", self.name)
        answers = [] if suite.is_random or self.task.tunes else [self.reference, *self.task.styles]
        guard_room = GuardRoom(answers, records, partial(self.observe, seed=seed))
        for record in records:
            record.guard_room = guard_room.of(record)
        suite.mistakes, exact = self._known_mistakes(strata, records, seed)
        for stratum, record in zip(strata, records, strict=True):
            if stratum in exact:
                record.guard_room = {}
        traits = pack(traits_of(records, strata, self.task.traits))
        return _Public(
            msgspec.structs.replace(suite, packed=pack(records), packed_traits=traits), guard_room, strata, exact
        )

    def _known_mistakes(self, strata: list[str], records: list[Record], seed: int) -> _Mistakes:
        """From the cache, if neither the task's code nor its records have changed."""
        suite = self._packed(strata, records)
        listed_mistakes = [(each.id, each.message, each.raises) for each in self.task.mistakes]
        entry = cache.CacheEntry("known mistakes", self._digest, suite, listed_mistakes)
        if self._digest and (kept := entry.read(_Mistakes)):
            return _Mistakes(*kept)

        def fingerprint_of(mistake: WrongAnswer) -> Fingerprint:
            seed_everything(seed)
            return fingerprint(mistake, suite, partial(self.observe, mistake.function, seed=None))

        fingerprints = parallel.mapped(fingerprint_of, self.task.mistakes, fewest_each=8)
        has_room = any(record.guard_room for record in records)
        exact = exact_strata(records, strata, fingerprints) if has_room else set()
        found = _Mistakes(list(map(without_large_cases, fingerprints)), exact)
        if self._is_unedited():
            entry.write(found)
        return found

    def _records(self, secret: str | None) -> tuple[list[str], list[Record]]:
        """The stratum of each case, and its record."""
        source = secret or "public"
        rng, seed = np.random.default_rng(seed_for(source, "cases", self.name)), seed_for(source, "record", self.name)
        drawn = self.task.draw(rng)
        records = [self.record(self.case_of(case), seed + number) for number, (_, case) in enumerate(drawn)]
        is_random = any(isinstance(value, Sample) for value in records[0].expected.values())
        edges = {} if is_random else self._edge_cases.drawn(rng, seed)
        return [*(stratum for stratum, _ in drawn), *edges], [*records, *edges.values()]

    def _check_names(self, record: Record) -> None:
        """A mistake that asks for a name which the rule lacks would only raise, and never be known."""
        users = {f"the part {name}": part.inputs for name, part in self.task.parts.items()}
        users |= {f"the mistake {each.id}": tuple(each.names) for each in self.task.mistakes if each.names}
        known = self.task.working(standard.Call(record.case).arguments).names() if users else set()
        for user, names in users.items():
            if strange := set(names) - known - self.parameters.keys():
                raise Refusal(f"{self.file}, {user}: {unknown('argument or part', min(strange), known)}")

    def _packed(self, strata: list[str], records: list[Record]) -> Suite:
        own = set(self.task.strata) or {""}
        edges = sum(words not in own for words in strata)
        return Suite(pack(records), [], b"", list(self.task.returns), self._is_watched, len(own), edges)

    def case_of(self, drawn: Drawn) -> Case:
        """The case as a worker will receive it. For the standard probe, in the order of the signature."""
        if not isinstance(drawn, Mapping):
            raise Refusal(
                f"{self.file}: a case is a dict of arguments by name, not a {type(drawn).__name__}. "
                "A stratum's function returns one case."
            )
        case = {name: as_argument(self._as_annotated(name, value)) for name, value in drawn.items()}
        if not self.probe_source:
            case = self._in_order(case)
        for name in self.task.changes:
            if name not in case:
                raise Refusal(f"{self.file}, `changes`: {unknown('argument', name, case)}")
        return msgspec.msgpack.decode(msgspec.msgpack.encode(case), type=Case)

    def _as_annotated(self, name: str, value: Any) -> Any:
        if isinstance(value, list | tuple | np.ndarray) and name in self.parameters:
            for pattern, builder in _ANNOTATED.items():
                if re.match(pattern, str(self.parameters[name].annotation)):
                    return builder(value)
        return value

    def _in_order(self, case: Case) -> Case:
        steps = {name: argument for name, argument in case.items() if isinstance(argument, Calls)}
        if isinstance(self.reference, type) and len(steps) != 1:
            raise Refusal(
                f'{self.file}: {self.name} is a class, so a case needs its steps, as in "steps": [call("update", 1.5), '
                'read("total")]. Or give the task a probe.py.'
            )
        names = [name for name in case if name not in steps]
        required = {name for name, each in self.parameters.items() if each.default is each.empty}
        positional = [name for name, each in self.parameters.items() if each.kind != each.KEYWORD_ONLY]
        required.update(positional[: len(set(positional) & set(names))])  # only the last ones can be left out
        if not required <= set(names) <= set(self.parameters):
            raise Refusal(
                f"{self.file}: a case has {', '.join(names)}, but {self.name} takes {', '.join(self.parameters)}."
            )
        return {name: case[name] for name in self.parameters if name in names} | steps

    def observe(self, function: Callable[..., Any], record: Record, seed: int | None) -> Observation:
        """What the judge would hold against this record. With no seed, the random generators go on as they are."""
        return self._relaxed(settle(self._probed(function, record.case, seed), record, self.task.returns, False))

    def _probed(self, function: Callable[..., Any], case: Case, seed: int | None) -> Observation:
        assert self.probe
        if seed is not None:
            seed_everything(seed)
        seen: Observation = self.probe(function, case, self.task.changes)
        return seen

    def record(self, case: Case, seed: int) -> Record:
        try:
            seen = self._probed(self.reference, case, seed)
        except (TypeError, AttributeError) as error:
            if lists := [name for name, argument in case.items() if isinstance(argument, list)]:
                advice = f"The case gives {listed(lists)} as a list. If an array is meant, use array() or tensor()."
                error.args = (f"{error}. {advice}",)
            raise
        self._check_form(seen)
        if self.task.tunes:
            return Record(case, {})  # what the reference returns is the solution itself
        record = Record(case, {}, before=_before(case, seen))
        self._is_watched |= isinstance(seen.get("untouched"), Held)
        record.expected = self._graded(case, self._relaxed(settle(seen, record, self.task.returns, False)))
        self._check_values(record.expected)
        record.leeways = self._leeways(record, seed)
        result = record.expected.get("result")
        record.rows = result.shape[0] if isinstance(result, Array) and result.shape else 0
        return record

    def _graded(self, case: Case, seen: Observation) -> Observation:
        """Without what no answer is held to, such as what a function that works in place returns."""
        seen = {
            key: value for key, value in seen.items() if not isinstance(value, Held) and key != standard.STORED_STORAGE
        }
        for key in [key for key in seen if key.startswith((standard.MODE, standard.GRAD))]:
            if seen[key] != standard.AS_GIVEN:
                del seen[key]  # the reference itself calls eval() or backward(), so an answer may or may not
        if self.task.returns:
            if f"result: {self.task.returns[0]}" not in seen:
                raise Refusal(f"{self.file}: {self.name} does not return ({', '.join(self.task.returns)}).")
            del seen["result"]
        elif self.task.changes and not self.probe_source:
            seen.pop("result", None)
        if steps_of(case):
            seen = {key: value for key, value in seen.items() if value != "None"}
        return self._edge_cases.graded(case, self._stored_gradients.graded(seen))

    def _relaxed(self, seen: Observation) -> Observation:
        if self.task.exact_types:
            return seen
        return {key: _in_any_form(value) if aspect(key) == "result" else value for key, value in seen.items()}

    def _leeways(self, record: Record, seed: int) -> dict[str, Leeway]:
        def observe(nudged: Case) -> Observation:
            return self.observe(self.reference, Record(nudged, {}), seed)

        found = tolerances.declared(self.task, record.case, record.expected)
        if not any(isinstance(value, Sample) for value in record.expected.values()):
            for key, rounding in tolerances.of_rounding(record.case, record.expected, observe).items():
                if isinstance(tolerance := found.get(key, 0.0), float):
                    found[key] = tolerance + rounding
        return found

    def _check_form(self, seen: Observation) -> None:
        if not isinstance(seen, dict) or not all(isinstance(value, Value) for value in seen.values()):
            raise Refusal(
                f"{self.file.with_name('probe.py')}: a probe returns a dict whose values are strings, "
                "`plain(...)` or `Sample.of(...)`."
            )

    def _check_values(self, expected: Observation) -> None:
        for key, value in expected.items():
            if aspect(key) == "untouched" and value == CHANGED:
                raise Refusal(f"{self.file}: {self.name} changes {key.partition(': ')[2]}, which is not in `changes`.")
            for part in _within(value):
                if isinstance(part, Array) and not np.isfinite(part.numpy()).all():
                    raise Refusal(f"{self.file}: on one of the cases, the reference's {key} is not finite.")
                if aspect(key) == "result" and isinstance(part, str) and not self.probe_source and _is_opaque(part):
                    raise Refusal(
                        f"{self.file}: {self.name} returns {part}, which cannot be compared. Give it a probe.py."
                    )

    def _require_a_look_at_the_answer(self, own_checks: str) -> None:
        if not _TAKES_THE_ANSWER.search(own_checks):
            raise Refusal(
                f"{self.file.with_name('checks.py')}: no test takes the argument `answer`, so every student would get "
                "the same score. Write one such as `def test_result(answer): answer.matches('result')`."
            )

    def _require_steady(self, suite: Suite) -> None:
        """The standard checks would fail a reference that draws at random, and every right answer with it."""
        with self.course.blame(self.file), quietly():
            for seed, record in enumerate(suite.records[:STEADY_CASES]):
                seen = self.observe(self.reference, record, seed)
                for key, right in record.expected.items():
                    if not agree(right, seen.get(key), record.leeways.get(key, 0)):
                        raise Refusal(
                            f"{self.file}: {self.name} gives different answers to one input. If it breaks ties at "
                            "random, set `any_of`. If it draws at random, give it a probe.py that returns a Sample."
                        )

    def _standard_checks(self, suite: Suite) -> str:
        strange = [each for each in suite.aspects if each not in _STANDARD_ASPECTS]
        if strange or (self.probe_source and not suite.aspects):
            raise Refusal(
                f"{self.file.with_name('checks.py')} is missing. The probe reports {listed(strange) or 'nothing'}, "
                f"which no standard check compares. Write a test that calls `answer.matches({(strange or [''])[0]!r})`."
            )
        results = [value for each in suite.records for key, value in each.expected.items() if aspect(key) == "result"]
        if "afterwards" not in suite.aspects and all(value == "None" for value in results):
            raise Refusal(
                f"{self.file}: {self.name} returns nothing to compare. If it works in place, name the argument in "
                "`Task(..., changes=[...])`; otherwise give it a probe.py."
            )
        names = [f"test_{each}" for each in _STANDARD_ASPECTS if each in suite.aspects]
        return f"from {checks.__name__} import {', '.join(names)}  # noqa: F401\n"


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    with _computing_as_a_worker(), warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def _computing_as_a_worker() -> Iterator[None]:
    """On one thread, and with the tiniest floats rounded to 0. Otherwise an underflow would leave another record."""
    with contextlib.ExitStack() as afterwards:
        if torch := sys.modules.get("torch"):
            defer_compiler(torch)
            torch.set_num_threads(1)
            torch.set_flush_denormal(True)
            afterwards.callback(torch.set_flush_denormal, False)
        yield


def _checksum(rule: Rule) -> bytes:
    """Of all but what the assignment decides."""
    recorded = msgspec.structs.replace(rule, points=0, builds_on=[], helpers={})
    return hashlib.sha256(msgspec.msgpack.encode(recorded)).digest()


def _before(case: Case, seen: Observation) -> dict[str, Value]:
    """What the watched arguments hold at first, where the judge cannot read that off the case."""
    held = seen.get("untouched")
    watched = {key.partition(": ")[2] for key in seen if aspect(key) == "afterwards"}
    watched.update(held.contents if isinstance(held, Held) else [])
    unknown_paths = watched - Record(case, {}).given.keys()
    if not unknown_paths:
        return {}
    call = standard.Call(case)
    return {path: standard.plain(leaf) for path, leaf in call.leaves(*call.arguments).items() if path in unknown_paths}


def _in_any_form(value: Value) -> Value:
    if isinstance(value, Array) and value.kind in ("array", "list"):
        return Array("any", value.dtype, value.shape, value.data)
    if isinstance(value, Parts):
        return msgspec.structs.replace(value, items=[_in_any_form(item) for item in value.items])
    return value


def _within(value: Value) -> Iterator[Value]:
    yield value
    for item in value.items if isinstance(value, Parts) else []:
        yield from _within(item)


def _is_opaque(text: str) -> bool:
    """Whether `plain` could only say what a thing is."""
    return text.startswith(("a ", "something "))
