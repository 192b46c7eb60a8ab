"""Runs an example, and reports for each call of a hole what came out and what changed."""

import contextlib
import itertools
import random
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.agents import seed_everything
from grader.formats.homework import MOST_CALLS, RETURNED, Hole, RunExample
from grader.formats.protocol import HoleCall, Raised, Reply, RunEnded
from grader.values import Observation
from grader.worker.homework import sampling
from grader.worker.homework.contents import Contents, networks
from grader.worker.homework.holes import Function, Holes, Namespace
from grader.worker.plain import plain

# Of one random hole, in all the runs of an example. The first calls show a slight bias, and the rest a gross one.
CLOSELY_SAMPLED, SAMPLED_CALLS = 8, 50
_FEWER_DRAWS = 15  # times, in a call that is not closely sampled
Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class _Enough(BaseException):
    """The example has made as many calls as are recorded."""


class Recording:
    def __init__(
        self,
        request: RunExample,
        holes: Holes,
        notebook: Namespace,
        send: Callable[[Reply], None],
        describe: Callable[[BaseException], Raised],
    ) -> None:
        self._request, self._holes, self._send, self._describe = request, holes, send, describe
        self._notebook, self._namespace = notebook, dict(notebook)
        exec(compile(request.example.given, "the instructor's notebook", "exec"), self._namespace)
        exec(compile(request.example.source, "the instructor's examples", "exec"), self._namespace)
        self._inner: set[str] | None = None  # while a hole is running, the others that it has called
        self._sampled: Counter[str] = Counter()

    def run(self, seed: int) -> Observation:
        self._calls, self._seeds = itertools.count(1), random.Random(seed)
        self._rng = np.random.default_rng(seed)
        self._reseed()
        self._holes.on_call = self._on_call
        try:
            returned = self._namespace[self._request.example.function](self._rng)
            if returned is not None:
                named = isinstance(returned, dict) and all(isinstance(key, str) for key in returned)
                inside = Contents(returned if named else {"result": returned})
                self._send(HoleCall(RETURNED, _copied("result", inside.data)))
        except _Enough:
            pass
        finally:
            self._holes.on_call = None
            self._send(RunEnded())
        return {}

    def _reseed(self) -> None:
        """What the example draws next must not depend on how much a hole has drawn."""
        seed = self._seeds.getrandbits(32)
        seed_everything(seed)
        self._rng.bit_generator.state = np.random.PCG64(seed).state

    def _on_call(self, hole: Hole, function: Function, positional: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """A call that raises gives None to the example, so that the holes after it are tried too."""
        if self._inner is not None:
            self._inner.add(hole.name)
            return function(*positional, **options)
        if next(self._calls) > MOST_CALLS:
            raise _Enough
        example = self._request.example
        self._notebook.update({name: self._namespace[name] for name in example.sets if name in self._namespace})
        call = _Call(hole, function, self._holes.home_of(hole))
        self._inner, raised = set(), None
        try:
            self._observe(call, (positional, options))
        except (Exception, SystemExit) as error:
            raised = self._describe(error)
        finally:
            inner, self._inner = self._inner, None
        self._send(HoleCall(hole.name, call.seen, sorted(inner - {hole.name}), raised))
        self._reseed()
        return call.result

    def _observe(self, call: "_Call", arguments: Arguments) -> None:
        hole = call.hole
        if self._request.shows_arguments:
            call.seen |= _copied("given", Contents(call.roots(arguments)).data)
        call.look_before(arguments)
        if hole.draws and self._request.samples:
            self._sampled[hole.name] += 1
            if (number := self._sampled[hole.name]) <= SAMPLED_CALLS:
                draws = hole.draws if number <= CLOSELY_SAMPLED else hole.draws // _FEWER_DRAWS
                call.seen |= call.repeat(arguments, draws)
            call.repeat(arguments, self._request.extra_draws)
        call.make(arguments)


class _Call:
    def __init__(self, hole: Hole, function: Function, home: Namespace) -> None:
        self.hole, self._function, self._home = hole, function, home
        self._networks = networks()
        self.result: Any = None
        self.seen: Observation = {}

    def roots(self, arguments: Arguments) -> dict[str, Any]:
        """Arguments go by the names that the master gives them."""
        positional, options = arguments
        names = itertools.chain(self.hole.parameters, (f"argument {number}" for number in itertools.count(1)))
        used = {name: self._home[name] for name in self.hole.globals if name in self._home}
        return dict(zip(names, positional, strict=False)) | options | used

    def look_before(self, arguments: Arguments) -> None:
        """Before any repeats too, or a change that only the first of them makes would go unseen."""
        inside = Contents(self.roots(arguments))
        self._before, self._inputs = self._state(inside), inside.tensors

    def make(self, arguments: Arguments) -> None:
        hole, torch_parts, before, inputs = self.hole, self._networks, self._before, self._inputs
        drawn = torch_parts and torch_parts.generator_state()
        with torch_parts.plain_descent(inputs, self.seen) if torch_parts else contextlib.nullcontext():
            self.result = self._function(*arguments[0], **arguments[1])
        inside, result = Contents(self.roots(arguments)), Contents({"result": self.result})
        if torch_parts and drawn != torch_parts.generator_state():
            old = set(map(id, inputs.values()))
            made = inside.tensors | result.tensors
            torch_parts.refill({path: tensor for path, tensor in made.items() if id(tensor) not in old})
        after = self._state(inside)
        self.seen |= _copied("result", result.data)
        for path, value in after.items():
            is_changed = value != before.get(path)
            if hole.changes is None or path in hole.changes or is_changed:
                self.seen[f"afterwards: {path}"] = value
            if is_changed and path in before and path not in (hole.changes or []):
                self.seen[f"before: {path}"] = before[path]
            elif hole.changes is None and path not in before:
                self.seen[f"before: {path}"] = "nothing"
        if torch_parts and not hole.draws:
            self.seen |= torch_parts.flow(result.tensors, inputs)

    def _state(self, inside: Contents) -> Observation:
        hole = self.hole
        data = inside.data | (self._networks.stored_gradients(inside.tensors) if self._networks else {})
        watched = data.keys() if hole.changes is None else data.keys() & {*hole.changes, *hole.keeps}
        return {path: plain(value) for path, value in data.items() if path in watched}

    def repeat(self, arguments: Arguments, draws: int) -> Observation:
        changes = self.hole.changes or []

        def call(given: Arguments) -> dict[str, Any]:
            drawn = {sampling.RESULT: self._function(*given[0], **given[1])}
            if changes:
                data = Contents(self.roots(given)).data
                drawn |= {path: data[path] for path in changes if path in data}
            return drawn

        return sampling.repeated(call, arguments, Contents(self.roots(arguments)), bool(changes), draws)


def _copied(aspect: str, data: dict[str, Any]) -> Observation:
    return {aspect if path == aspect else f"{aspect}: {path}": plain(value) for path, value in data.items()}
