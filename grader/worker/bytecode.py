"""What compiled code does and names, whatever its file, lines, comments and docstring."""

import bisect
import dis
import re
from collections.abc import Iterator
from types import CodeType

_WITHOUT_EFFECT = ("NOP", "EXTENDED_ARG", "PUSH_NULL")
_PRIVATE_PREFIX = re.compile(r"^_[A-Za-z]\w*?(?=__\w)")  # what a class adds to a name such as `__size`
_VARIADIC = 0x04 | 0x08  # the flags for *arguments and **options


def shape(code: CodeType) -> object:
    """Equal for two compilations of one function, whether it was compiled alone or with its whole file."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _WITHOUT_EFFECT]
    offsets = [step.offset for step in steps]

    def position(offset: int) -> int:
        return bisect.bisect_left(offsets, offset)

    def argument(step: dis.Instruction) -> object:
        if step.opcode in dis.hasconst:
            return _constant(code.co_consts[step.arg or 0])
        if step.opcode in dis.hasjrel or step.opcode in dis.hasjabs:
            return position(step.argval)
        return _PRIVATE_PREFIX.sub("", str(step.argval))

    operations = [(step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(step)) for step in steps]
    entries = getattr(dis.Bytecode(code), "exception_entries", [])
    handlers = [(position(each.start), position(each.end), position(each.target)) for each in entries]
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _VARIADIC
    return counts, code.co_varnames, operations, handlers


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return shape(value)
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return repr(value.rpartition("<locals>.")[2] if isinstance(value, str) else value)


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of everything that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def words_in(code: CodeType) -> set[str]:
    """Every name that it could look up in a module: its globals, its attributes and its strings."""
    parts = [part for each in nested(code) for part in (*each.co_names, *each.co_consts)]
    return {part for part in parts if isinstance(part, str) and part.isidentifier()}


def names_loaded(code: CodeType, operations: tuple[str, ...] = ("LOAD_GLOBAL", "LOAD_NAME")) -> set[str]:
    """The global names that it may read."""
    steps = [step for each in nested(code) for step in dis.get_instructions(each)]
    names = {step.argval for step in steps if step.opname in operations}
    return names if names.isdisjoint(("globals", "eval")) else names | words_in(code)
