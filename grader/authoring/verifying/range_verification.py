"""Holds a rule's cases to the ranges that its docstring states.

It looks at the calls that the probe really makes, so it serves a class's methods and a task's own probe too.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

from grader.authoring.records.recorder import Recorder, quietly
from grader.authoring.tasks import ranges
from grader.formats.records import Suite


class _Watch:
    """The reference, noting each line of its ranges that a call breaks."""

    def __init__(self, reference: Callable[..., Any]) -> None:
        self.breaches: list[tuple[str, str]] = []
        self.has_ranges = False
        self._constructed_with: dict[str, Any] = {}  # a method's ranges may name these arguments too
        self.reference = self._of_class(reference) if isinstance(reference, type) else self._of_function(reference)

    def _of_class(self, reference: type) -> type:
        methods = {
            name: self._of_function(method) for name, method in vars(reference).items() if inspect.isfunction(method)
        }
        methods["__init__"] = self._of_function(reference.__init__, constructs=reference)  # type: ignore[misc]
        return type(reference.__name__, (reference,), methods)

    def _of_function(self, function: Callable[..., Any], constructs: type | None = None) -> Callable[..., Any]:
        docstrings = [function.__doc__, constructs.__doc__ if constructs else None]
        stated = [each for each in map(ranges.stated_in, docstrings) if each]
        if not stated and not constructs:
            return function
        self.has_ranges |= bool(stated)
        signature = inspect.signature(function)
        positional = [name for name, each in signature.parameters.items() if each.kind != each.KEYWORD_ONLY]
        keywords = [name for name in signature.parameters if name not in positional]

        @wraps(function)
        def watched(*arguments: Any, **options: Any) -> Any:
            # The standard probe cannot see through this wrapper which arguments go only by keyword.
            if keywords and len(arguments) > len(positional):
                options |= dict(zip(keywords, arguments[len(positional) :], strict=False))
                arguments = arguments[: len(positional)]
            call = signature.bind(*arguments, **options)
            call.apply_defaults()
            if constructs:
                self._constructed_with = call.arguments
            self.breaches += filter(None, (each.breach(self._constructed_with | call.arguments) for each in stated))
            return function(*arguments, **options)

        return watched


def faults(recorder: Recorder, suites: Mapping[str, Suite]) -> Iterator[str]:
    """For each line that is broken, the first case that breaks it. `suites` are by words such as "public case"."""
    reported = set()
    try:
        watch = _Watch(recorder.reference)
        for kind, suite in suites.items() if watch.has_ranges else []:
            for number, record in enumerate(suite.records):
                with quietly():
                    recorder.observe(watch.reference, record, number)
                where = f", where {recorder.strata[number]}," if recorder.task.strata else ""
                for line, how in watch.breaches:
                    if line not in reported:
                        reported.add(line)
                        yield f"{kind} {number + 1}{where} lies outside the docstring's `{line}`: {how}"
                watch.breaches.clear()
    except ranges.UnreadableRange as error:
        yield f"in the docstring's input ranges, {error}"
