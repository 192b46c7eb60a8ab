"""For a task that builds on others: notes which of them the answer calls, and can put right ones in their place."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Any


def solution_from(source: str, module: str, task: str) -> Any:
    """A task's function or class from the reference's source, run apart from the stubbed module of that name."""
    stubbed = sys.modules[module]
    names = {"__name__": module, "__file__": stubbed.__file__, "__package__": stubbed.__package__}
    exec(compile(source, f"the reference's {module}.py", "exec"), names)
    return names[task]


def in_place_of(own: Any, lent: Any) -> Any:
    """The lent helper. A class becomes the parent of the student's subclasses, with the members that they added."""
    if not (isinstance(own, type) and isinstance(lent, type)):
        return lent
    for name, member in vars(own).items():
        if not hasattr(lent, name) and (callable(member) or not name.startswith("__")):
            setattr(lent, name, member)
    subclasses: list[type] = type.__subclasses__(own)
    for subclass in subclasses:
        # Python refuses where the two lay out their instances differently. That subclass then stays as it is.
        with contextlib.suppress(TypeError):
            subclass.__bases__ = tuple(lent if base is own else base for base in subclass.__bases__)
    return lent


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
