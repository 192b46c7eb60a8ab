"""Tells an answer from a stub, by the object that a program made."""

import dis
import inspect
from types import CodeType, FunctionType
from typing import Any

from grader.formats.programs import Effort
from grader.worker.loader.imports import MARK
from grader.worker.runtime.stand_ins import StandIn

_OF_A_STUB = ("RESUME", "NOP", "LOAD_GLOBAL", "LOAD_CONST", "PUSH_NULL", "PRECALL", "CALL", "RAISE_VARARGS")
_OF_AN_EMPTY_BODY = ("RESUME", "NOP", "LOAD_CONST", "RETURN_")


def effort_in(answer: Any, task: str, handed_out: Any) -> Effort:
    """`handed_out` is the handout's own function or class of that name."""
    if isinstance(answer, StandIn):  # it was imported from a file that is missing
        return Effort.TOKEN
    codes = _codes(answer)
    if not codes:
        return Effort.TOKEN if _is_bare_class(answer) else Effort.ANSWER
    if all(map(_only_raises, codes)):
        return Effort.STUB
    if getattr(answer, "__name__", "") != task:  # it was made on purpose, and is no leftover placeholder
        return Effort.ANSWER
    is_starter_code = list(map(_shape, codes)) == list(map(_shape, _codes(handed_out)))
    return Effort.TOKEN if is_starter_code or all(map(_does_nothing, codes)) else Effort.ANSWER


def _codes(thing: Any) -> list[CodeType]:
    """The code of a function, or of each method of a class and of its bases."""
    if isinstance(thing, type):
        members = [member for owner in thing.__mro__ for member in vars(owner).values()]
    else:
        members = [thing]
    functions = [
        inspect.unwrap(member, stop=_may_do_the_work) for member in members if isinstance(member, FunctionType)
    ]
    return [function.__code__ for function in functions if isinstance(function, FunctionType)]


def _may_do_the_work(wrapper: Any) -> bool:
    """Whether a decorator may call something other than what it wraps: the student's own, or singledispatch."""
    return MARK in getattr(wrapper, "__globals__", {}) or hasattr(wrapper, "registry")


def _is_bare_class(thing: Any) -> bool:
    return isinstance(thing, type) and thing.__bases__ == (object,)


def _only_raises(code: CodeType) -> bool:
    if code.co_names != ("NotImplementedError",):
        return False
    return all(step.opname.startswith(_OF_A_STUB) for step in dis.get_instructions(code))


def _does_nothing(code: CodeType) -> bool:
    if code.co_names:
        return False
    return all(step.opname.startswith(_OF_AN_EMPTY_BODY) and not step.argval for step in dis.get_instructions(code))


def _shape(code: CodeType) -> object:
    constants = [_shape(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    return code.co_code, code.co_names, constants
