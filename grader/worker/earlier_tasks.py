"""For a task that builds on others: notes which of them the answer calls, and can put right ones in their place."""

import sys
from collections.abc import Callable, Iterable
from typing import Any


def solution_from(source: str, module: str, task: str) -> Any:
    """A task's function or class from the reference's source, run apart from the stubbed module of that name."""
    stubbed = sys.modules[module]
    names = {"__name__": module, "__file__": stubbed.__file__, "__package__": stubbed.__package__}
    exec(compile(source, f"the reference's {module}.py", "exec"), names)
    return names[task]


def noting_calls(helper: Any, note: Callable[[], None]) -> Any:
    """`note` is called the first time that the helper is used. A class must stay itself, so it counts as used."""
    if isinstance(helper, type):
        note()
        return helper
    is_noted = False

    def noted(*arguments: Any, **options: Any) -> Any:
        nonlocal is_noted
        if not is_noted:
            is_noted = True
            note()
        return helper(*arguments, **options)

    return noted


def rebind(namespaces: Iterable[dict[str, Any]], task: str, replacement_for: Callable[[Any], Any]) -> None:
    """Replace what each of the student's modules holds under the task's name, and under any alias of it."""
    namespaces = list(namespaces)
    own = {id(names[task]): names[task] for names in namespaces if callable(names.get(task))}
    replacements = {key: replacement_for(helper) for key, helper in own.items()}
    for names in namespaces:
        names.update({name: replacements[id(value)] for name, value in names.items() if id(value) in replacements})
