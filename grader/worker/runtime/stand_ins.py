"""What a program gets in place of a library that the runtime does not provide.

A stand-in accepts any call and does nothing, so plotting and logging cost no points. Whatever is worked out from
one is a stand-in too. Only when a real value is asked of it does it raise ModuleNotFoundError.
"""

import dis
import linecache
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

from grader.formats.runtime import ONLOOKERS, PLOTTERS

# Each is told the dotted name of every stand-in that is called. A task's forbidden calls are watched through it.
call_watchers: list[Callable[[str], None]] = []

_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_OTHER_DERIVATIONS = "lt le gt ge neg pos abs invert round getitem enter next array_function array_ufunc"


def not_provided(name: str) -> ModuleNotFoundError:
    package = name.partition(".")[0]
    return ModuleNotFoundError(f"No module named {package!r} is provided, and a value from it is needed", name=package)


class StandIn:
    def __init__(self, name: str) -> None:
        self.__name = name
        self.__package = name.partition(".")[0]

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__version__":
            return "0.0"
        if attribute.startswith(("__", "_StandIn")):
            raise AttributeError(attribute)
        return vars(self).setdefault(attribute, StandIn(f"{self.__name}.{attribute}"))

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        for watcher in call_watchers:
            watcher(self.__name)
        if len(arguments) == 1 and callable(arguments[0]) and _is_decorating(sys._getframe(1)):
            return arguments[0]
        return StandIn(self.__name)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type]:
        """A class may inherit from it, and then keeps its own methods."""
        methods = {"__init__": lambda *_, **__: None, "__getattr__": lambda _, name: getattr(self, name)}
        return (type(self.__name, (), methods),)

    def __iter__(self) -> Iterator[Any]:
        """A figure has as many axes as the program unpacks, and none to loop over."""
        count = _names_being_unpacked(sys._getframe(1))
        if self.__package in PLOTTERS or (count and self.__package in ONLOOKERS):
            return iter([StandIn(self.__name) for _ in range(count)])
        raise not_provided(self.__name)

    def __len__(self) -> int:
        if self.__package in PLOTTERS:
            return 0
        raise not_provided(self.__name)

    def __bool__(self) -> bool:
        if self.__package in ONLOOKERS:  # as in `if writer:`
            return True
        raise not_provided(self.__name)

    def __repr__(self) -> str:
        return f"<stand-in for {self.__name}>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, arguments: Any = (), options: Any = None) -> NoReturn:
        given = [*arguments, *(options or {}).values()]
        raise not_provided(next((each.__name for each in given if isinstance(each, StandIn)), "that package"))

    def _derive(self, *_: Any, **__: Any) -> "StandIn":
        return StandIn(self.__name)

    def _ignore(self, *_: Any) -> None:
        return None

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise not_provided(self.__name)

    __setitem__ = __delitem__ = __exit__ = __instancecheck__ = __contains__ = _ignore
    __float__ = __int__ = __index__ = __array__ = _refuse


for _name in [*_OPERATORS.split(), *(f"r{each}" for each in _OPERATORS.split()), *_OTHER_DERIVATIONS.split()]:
    setattr(StandIn, f"__{_name}__", StandIn._derive)


def _is_decorating(caller: FrameType) -> bool:
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
    return line.lstrip().startswith(("@", "def ", "class "))  # Python 3.10 gives the definition's line


def _names_being_unpacked(caller: FrameType) -> int:
    code = caller.f_code.co_code
    operation, argument = code[caller.f_lasti], code[caller.f_lasti + 1]
    return argument if dis.opname[operation] in ("UNPACK_SEQUENCE", "UNPACK_EX") else 0
