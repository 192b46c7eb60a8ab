"""The numbers of a case, as its docstring's ranges see them: by path, such as "batch.rewards", and with named axes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from grader.authoring.tasks.ranges import Ranges
from grader.values import Argument, Array, Case, Data, Fields, Layers, Lookup

Block = NDArray[Any]


class CaseNumbers:
    """It holds only what the ranges speak of. A network's numbers are its outputs, with a row for each state."""

    def __init__(self, case: Case, ranges: Ranges, parameters: Collection[str]) -> None:
        self.case = case
        self._leaves = {path: leaf for name in case if name in parameters for path, leaf in _leaves(name, case[name])}
        numbers = {path: block for path, leaf in self._leaves.items() if (block := _numbers(leaf)) is not None}
        self.axes = self._axes(ranges, numbers)  # the name of each axis of each path, or "" if it has none
        self.limits = [limit for limit in ranges.limits if limit.subject in numbers]
        stated = self.axes.keys() | {limit.subject for limit in self.limits}
        # A record, such as a batch, is spoken of whole.
        records = {path.partition(".")[0] for path in stated}
        self.blocks = {path: block for path, block in numbers.items() if path.partition(".")[0] in records}
        self.lengths = {
            axis: length
            for path, axes in self.axes.items()
            for axis, length in zip(axes, numbers[path].shape, strict=False)
            if axis
        }

    def _axes(self, ranges: Ranges, numbers: Mapping[str, Block]) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for shape in ranges.shapes:
            path, is_call, _ = shape.subject.partition("(")
            if path not in numbers:
                continue
            fitting = [axes for axes in shape.choices if len(axes) == numbers[path].ndim] or shape.choices
            axes = tuple(axis if axis.isidentifier() else "" for axis in fitting[0])
            found[path] = ("", axes[-1]) if is_call else axes
            if "." in path and axes and numbers[path].ndim:  # the other fields of a batch have the same rows
                record, rows = path.partition(".")[0], numbers[path].shape[:1]
                fields = [each for each in numbers if each.startswith(f"{record}.") and numbers[each].shape[:1] == rows]
                found = dict.fromkeys(fields, axes[:1]) | found
        return found

    @property
    def reals(self) -> list[str]:
        """The data: real numbers that are neither a setting, such as gamma, nor the code of a state."""
        return [
            path
            for path, block in self.blocks.items()
            if block.dtype.kind == "f" and (block.ndim or "." in path) and not _is_unshown(self._leaves[path])
        ]

    @property
    def flags(self) -> list[str]:
        return [path for path, block in self.blocks.items() if block.dtype == bool and block.ndim]

    @property
    def indices(self) -> dict[str, str]:
        """The axis that each index points along, as `0 <= actions < A` says."""
        return {
            each.subject: str(each.bound) for each in self.limits if each.sign == "<" and each.bound in self.lengths
        }

    def is_network(self, path: str) -> bool:
        return isinstance(self._leaves[path], Lookup)

    @property
    def networks(self) -> dict[str, Lookup | Layers]:
        return {path: leaf for path, leaf in self._leaves.items() if isinstance(leaf, Lookup | Layers)}

    def in_eval_mode(self, paths: Collection[str]) -> Case:
        return self._with({path: replace(self.networks[path], training=False) for path in paths})

    def changed(self, paths: Collection[str], change: Callable[[Block], Any]) -> Case:
        return self.holding({path: change(self.blocks[path]) for path in paths})

    def holding(self, blocks: Mapping[str, Any]) -> Case:
        """The case with these numbers in place of its own."""
        return self._with({path: _holding(self._leaves[path], block) for path, block in blocks.items()})

    def resized(self, lengths: Mapping[str, int]) -> Case:
        """An axis is cut off at its end. It grows by repeats of its first entry, so that all the others come last.

        No flag is set in those repeats, so a long rollout has a long episode.
        """
        blocks = dict(self.blocks)
        for axis, length in lengths.items():
            repeats = max(0, length - self.lengths[axis])
            entries = (np.arange(length) - repeats).clip(min=0)
            for path, axes in self.axes.items():
                for dimension in [number for number, name in enumerate(axes) if name == axis]:
                    blocks[path] = blocks[path].take(entries, axis=dimension)
                    if path in self.flags and len(axes) == 1:
                        blocks[path][:repeats] = False
            for path in [path for path, along in self.indices.items() if along == axis]:
                blocks[path] = (blocks[path] + repeats) % length
        leaves = {path: _holding(self._leaves[path], block) for path, block in blocks.items()}
        batches = [axes[0] for path, axes in self.axes.items() if "." in path and axes[0] in lengths]
        if batches:
            leaves = {path: _showing(leaf, lengths[batches[0]]) for path, leaf in leaves.items()}
        return self._with(leaves)

    def _with(self, leaves: Mapping[str, Argument]) -> Case:
        def rebuilt(path: str, argument: Argument) -> Argument:
            if isinstance(argument, Fields):
                fields = {name: rebuilt(f"{path}.{name}", each) for name, each in argument.fields.items()}
                return Fields(argument.name, fields)
            return leaves.get(path, argument)

        return {name: rebuilt(name, argument) for name, argument in self.case.items()}


def _leaves(path: str, argument: Argument) -> list[tuple[str, Argument]]:
    if isinstance(argument, Fields):
        return [leaf for name, field in argument.fields.items() for leaf in _leaves(f"{path}.{name}", field)]
    return [(path, argument)]


def _numbers(leaf: Argument) -> Block | None:
    if isinstance(leaf, Data | Lookup):
        return (leaf.array if isinstance(leaf, Data) else leaf.table).numpy()
    return np.asarray(leaf) if isinstance(leaf, int | float) else None


def _holding(leaf: Argument, block: Any) -> Argument:
    def like(array: Array) -> Array:
        return Array.of(np.asarray(block, dtype=array.dtype), array.kind)

    if isinstance(leaf, Data):
        return replace(leaf, array=like(leaf.array))
    if isinstance(leaf, Lookup):
        return replace(leaf, table=like(leaf.table))
    assert isinstance(leaf, int | float)
    return type(leaf)(block)


def _showing(leaf: Argument, rows: int) -> Argument:
    """A failed check shows a network's outputs beside the rows of the batch, so they must be as many."""
    if not isinstance(leaf, Lookup):
        return leaf
    shown = {label: (start, min(end, start + rows)) for label, (start, end) in leaf.shown.items()}
    return replace(leaf, shown=shown, repeats=max((rows - (end - start) for start, end in shown.values()), default=0))


def _is_unshown(leaf: Argument) -> bool:
    return isinstance(leaf, Data) and not leaf.shown
