"""What a program gets in place of a library that the runtime does not provide.

A stand-in accepts any call and does nothing, so plotting and logging cost no points. Whatever is worked out from
one is a stand-in too. When an answer asks one for a real value, it gets an empty one, and the judge is told: that is
harmless in a log, and otherwise it is why the answer fails.
"""

import dis
import itertools
import linecache
import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from grader.formats.runtime import CHANGE_NOTHING, ONLOOKERS, PLOTTERS
from grader.worker.runtime import figures

_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_OTHER_DERIVATIONS = "lt le gt ge neg pos abs invert round getitem enter next array_function array_ufunc"
_numbers = itertools.count(1)


class Listeners:
    """Who hears of what is done with stand-ins in this worker."""

    def __init__(self) -> None:
        self.of_calls: list[Callable[[str], None]] = []  # each is told the dotted name that is called
        self.of_needs: Callable[[str], None] | None = None  # it is told the package; None while top-level code runs


listeners = Listeners()


class StandIn:
    def __init__(self, name: str) -> None:
        self.__name = name
        self.__package = name.partition(".")[0]
        self.__number = next(_numbers)

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__version__":
            return "0.0"
        if attribute.startswith(("__", "_StandIn")):
            raise AttributeError(attribute)
        if self.__package in PLOTTERS and attribute in figures.PICTURES:
            return figures.PICTURES[attribute]
        return vars(self).setdefault(attribute, StandIn(f"{self.__name}.{attribute}"))

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        for listener in listeners.of_calls:
            listener(self.__name)
        if len(arguments) == 1 and callable(arguments[0]) and _is_decorating(sys._getframe(1)):
            return arguments[0]
        if listeners.of_needs and self.__package not in CHANGE_NOTHING:  # the call may be meant to change something
            listeners.of_needs(self.__package)
        return StandIn(self.__name)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type]:
        """A class may inherit from it, and then keeps its own methods."""
        methods = {"__init__": lambda *_, **__: None, "__getattr__": lambda _, name: getattr(self, name)}
        return (type(self.__name, (), methods),)

    def __iter__(self) -> Iterator[Any]:
        """It has as many parts as the program unpacks, and none to loop over."""
        count = _names_being_unpacked(sys._getframe(1))
        if not count and self.__package not in PLOTTERS:
            self.__need_a_value()
        return iter([StandIn(self.__name) for _ in range(count)])

    def __len__(self) -> int:
        return 0 if self.__package in PLOTTERS else self.__int__()

    def __bool__(self) -> bool:
        return self.__package in ONLOOKERS or bool(self.__int__())  # a logger is there, as in `if writer:`

    def __int__(self) -> int:
        self.__need_a_value()
        return 0

    def __float__(self) -> float:
        self.__need_a_value()
        return math.nan

    def __array__(self, *_: Any, **__: Any) -> Any:
        self.__need_a_value()
        return np.zeros(0)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, arguments: Any = (), options: Any = None) -> "StandIn":
        given = [*arguments, *(options or {}).values()]
        given += [part for each in given if isinstance(each, list | tuple) for part in each]
        stand_in = next(each for each in given if isinstance(each, StandIn))
        stand_in.__need_a_value()
        return stand_in

    def __need_a_value(self) -> None:
        """A top-level statement is left out for it, so that no answer is built on an empty value unawares."""
        if listeners.of_needs is None:
            message = f"{self.__package} is not provided, so it has no value to give"
            raise ModuleNotFoundError(message, name=self.__package)
        listeners.of_needs(self.__package)

    def __repr__(self) -> str:
        return f"<stand-in for {self.__name}>"

    def __str__(self) -> str:
        """It can serve as a file's name, as a logger's folder often does."""
        return f"stand-in-{self.__number}-for-{self.__package}"

    def __format__(self, specification: str) -> str:
        return str(self)

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self

    def _derive(self, *_: Any, **__: Any) -> "StandIn":
        return StandIn(self.__name)

    def _ignore(self, *_: Any) -> None:
        return None

    __setitem__ = __delitem__ = __exit__ = __instancecheck__ = __contains__ = _ignore
    __fspath__ = __str__


for _name in [*_OPERATORS.split(), *(f"r{each}" for each in _OPERATORS.split()), *_OTHER_DERIVATIONS.split()]:
    setattr(StandIn, f"__{_name}__", StandIn._derive)


def _is_decorating(caller: FrameType) -> bool:
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
    return line.lstrip().startswith(("@", "def ", "class "))  # Python 3.10 gives the definition's line


def _names_being_unpacked(caller: FrameType) -> int:
    code = caller.f_code.co_code
    operation, argument = code[caller.f_lasti], code[caller.f_lasti + 1]
    return argument if dis.opname[operation] in ("UNPACK_SEQUENCE", "UNPACK_EX") else 0
