"""What the failed cases of an answer have in common. Every sentence is a count over the public cases, and says so."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from grader.formats.records import Suite
from grader.judge.rules import input_traits, separation
from grader.judge.rules.agreement import close, differing_rows
from grader.judge.rules.comparison import Compared
from grader.judge.rules.criteria import Criterion
from grader.judge.rules.input_traits import NumericTrait, YesNoTrait
from grader.values import Array

FEWEST_CASES = 6  # for a remark on the direction of the errors. The numbers of one case often err together


def in_common(suite: Suite, failed: list[Compared], criterion: Criterion, verb: str) -> str:
    """A few sentences on these cases, in which the answer does what `verb` says, such as "is wrong"."""
    aspects = criterion.aspects if criterion.has_one_answer else ()
    return " ".join(filter(None, [_where(suite, failed, aspects, verb), _direction(failed, aspects)]))


def _where(suite: Suite, failed: list[Compared], aspects: tuple[str, ...], verb: str) -> str:
    """The author's traits come first, then the strata, and then what can be read off the inputs."""
    total = len(suite.records)
    cases, rows = np.isin(np.arange(total), [case.number for case in failed]), _wrong_rows(suite, failed, aspects)
    if rows is not None and (found := separation.by_traits(_authored(suite, len(rows), of_rows=True), rows)):
        return _told(verb, rows, "rows of the public cases", found)
    if not cases.all():
        if found := separation.by_traits(_authored(suite, total, of_rows=False), cases):
            return _told(verb, cases, "public cases", found)
        if stratum := _failed_stratum(suite, cases):
            return f'{_count(verb, cases, "public cases")}: those that were made to test "{stratum}".'
    if rows is not None and (found := separation.by_traits(input_traits.of_rows(suite), rows)):
        return _told(verb, rows, "rows of the public cases", found)
    if cases.all():
        return f"It {verb} in all {total} public cases." if total > 1 else ""
    if found := separation.by_traits(input_traits.of_cases(suite), cases):
        return _told(verb, cases, "public cases", found)
    is_edge = np.arange(total) >= total - suite.edges
    if rows is not None:
        edge_rows = np.repeat(is_edge, [record.rows for record in suite.records])
        if found := _apart_from_edges(input_traits.of_rows(suite), rows, edge_rows):
            return f"{_count(verb, rows, 'rows of the public cases')}, all of them where {found.words}."
    if found := _apart_from_edges(input_traits.of_cases(suite), cases, is_edge):
        return f"{_count(verb, cases, 'public cases')}, all of them where {found.words}."
    return f"{_count(verb, cases, 'public cases')}."


def _apart_from_edges(
    traits: Sequence[YesNoTrait | NumericTrait], failures: NDArray[np.bool_], is_edge: NDArray[np.bool_]
) -> separation.Separation | None:
    """Huge numbers or zeros can hide any fault, so an edge case that passes tells nothing against a trait."""
    counted = failures | ~is_edge
    if counted.all() or failures[counted].all():
        return None
    fewer = [
        each._replace(holds=each.holds[counted])
        if isinstance(each, YesNoTrait)
        else each._replace(values=each.values[counted])
        for each in traits
    ]
    return separation.by_traits(fewer, failures[counted])


def _count(verb: str, failures: NDArray[np.bool_], things: str) -> str:
    return f"It {verb} in {failures.sum()} of the {len(failures)} {things}"


def _told(verb: str, failures: NDArray[np.bool_], things: str, found: separation.Separation) -> str:
    count = _count(verb, failures, things)
    if (found.holds == failures).all():
        return f"{count}: exactly those where {found.words}. {found.of_the_rest}".strip()
    return f"{count}, all among the {found.holds.sum()} where {found.words}."


def _bools(mask: bytes, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(mask, np.uint8), count=count, bitorder="little").astype(bool)


def _authored(suite: Suite, count: int, of_rows: bool) -> list[YesNoTrait]:
    return [
        YesNoTrait(trait.words, frozenset([trait.words]), _bools(trait.cases or trait.rows, count))
        for trait in suite.traits
        if not trait.is_stratum and (trait.cases is None) == of_rows
    ]


def _failed_stratum(suite: Suite, failures: NDArray[np.bool_]) -> str | None:
    """The stratum whose cases all fail, if no other case does, and if it does not change two things at once.

    Its name tells how its cases were drawn, and may be true of others too. So nothing follows from a stratum that
    passes, or that is one of several to fail.
    """
    strata = {trait.words: _bools(trait.cases or b"", len(failures)) for trait in suite.traits if trait.is_stratum}
    count = int(failures.sum())
    if not separation.is_beyond_chance(count, count, len(failures), len(strata)):
        return None
    stratum = next((name for name, members in strata.items() if (members == failures).all()), None)
    return stratum if stratum and len(_set_apart(suite, failures)) < 2 else None


def _set_apart(suite: Suite, failures: NDArray[np.bool_]) -> list[str]:
    """The arguments that have one value in all the failed cases, and have it in no other."""
    first = suite.cases[failures.argmax()]
    return [name for name in first if [case.get(name) == first[name] for case in suite.cases] == failures.tolist()]


def _wrong_rows(suite: Suite, failed: list[Compared], aspects: tuple[str, ...]) -> NDArray[np.bool_] | None:
    """A bool for each row of each case. None unless the fault lies in some rows of a case, and spares others."""
    rows = [np.zeros(record.rows, bool) for record in suite.records]
    for case in failed:
        right, seen = case.record.expected.get("result"), (case.seen or {}).get("result")
        if not (case.record.rows and case.wrong_in(aspects) == ["result"]):
            return None
        if not (isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape and right.data):
            return None
        rows[case.number] = differing_rows(right, seen, case.record.with_guards("result"))
    wrong = [rows[case.number] for case in failed]
    return np.concatenate(rows) if all(map(np.any, wrong)) and not all(map(np.all, wrong)) else None


def _direction(failed: list[Compared], aspects: tuple[str, ...]) -> str:
    """How the wrong numbers stand to the right ones, if they all stand alike."""
    rights, wrongs = [], []
    for case in failed:
        for key in case.wrong_in(aspects):
            right, seen = case.record.expected[key], (case.seen or {}).get(key)
            leeway = case.record.with_guards(key)
            if not (isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape):
                return ""
            if isinstance(leeway, Array):
                return ""
            differs = ~close(right.numpy(), seen.numpy(), leeway)
            rights += right.numpy()[differs].tolist()
            wrongs += seen.numpy()[differs].tolist()
    ours, theirs = np.array(rights, dtype=float), np.array(wrongs, dtype=float)
    if len(theirs) and not np.isfinite(theirs).any():
        return "Each wrong number is NaN or infinite."
    if len(failed) < FEWEST_CASES or not len(theirs) or not np.isfinite(theirs).all():
        return ""
    if not theirs.any():
        return "Each wrong number is 0."
    with np.errstate(all="ignore"):
        ratios = theirs / ours
    is_one_ratio = np.isfinite(ratios).all() and np.allclose(ratios, ratios[0], rtol=1e-3, atol=0)
    if is_one_ratio and abs(ratios[0] - 1) > 0.01:  # any small errors would fit a ratio that is nearer to 1
        return f"Each wrong number is {ratios[0]:.3g} times the right one."
    if (theirs > ours).all() or (theirs < ours).all():
        return f"Each wrong number is too {'high' if theirs[0] > ours[0] else 'low'}."
    return ""
