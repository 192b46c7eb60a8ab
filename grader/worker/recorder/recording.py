"""Runs a program with everything watched, and stops it once the tape holds enough."""

import contextlib
import functools
import io
import os
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Container
from typing import Any, NoReturn

import torch
from torch.optim import optimizer

from grader.formats.tape import MOST_STEPS, NOWHERE, Backward, Conditions, OptimiserStep, Tape, Taped
from grader.text import one_line
from grader.worker.recorder import gradients
from grader.worker.recorder.clock import Clock
from grader.worker.recorder.distributions import Distributions
from grader.worker.recorder.lines import Lines, untraced
from grader.worker.recorder.networks import Networks
from grader.worker.recorder.tensors import Tensors
from grader.worker.recorder.weights import Weights
from grader.worker.recorder.worlds import Worlds

# A burst is a run of backward passes with no step of a world between them. So many of each line's are looked into:
_IN_THE_FIRST_BURST, _IN_A_LATER_BURST = 40, 3
_ENOUGH_PASSES, _ENOUGH_ROWS, _ENOUGH_EPISODES, _ENOUGH_STEPS = 24, 2500, 6, 400
_AFTER_A_TRUNCATION = 100  # steps of each world, in which a replay memory is likely to yield it
# What these raise is the program's own.
_PASSING_ON = ("__torch_function__", "_in_place", "run_untraced", "_run_statement", "_run_file")
_LONGEST_BURST = 700  # backward passes, after which a second burst is not waited for
_FIRST_STEPS, _LONG_ROLLOUT = 50, 4000
_MOST_PASSES = 1200
_STEPS_TO_A_FIRST_STEP = 600  # of a world, for which an optimiser that has yet to step is waited for
_LONGEST_WAIT = 30_000  # calls of a layer, for a target network's first copy


class TapeRecorder:
    """One is made for the life of a worker, since its hooks are never taken out."""

    def __init__(
        self, own_files: Container[str], conditions: Conditions, seconds: float, send: Callable[[Taped], None]
    ) -> None:
        self.tape, self._send = Tape(), send
        self._is_timely = conditions.timely
        self._deadline = time.process_time() + seconds
        self._clock = Clock(self.tape, own_files)
        self._weights = Weights(self._clock)
        self._tensors = Tensors(self._clock, self._weights)
        refuse = functools.partial(self._end, "unsupported")
        self._networks = Networks(self._clock, self._tensors, self._weights, conditions, self._on_input, refuse)
        self._worlds = Worlds(self._clock, conditions, self._on_step, refuse)
        self._distributions = Distributions(self._tensors, self._networks)
        self._graphs = gradients.ActingGraphs()
        self._lines = Lines(self._clock, self._watch_the_time)
        self._in_this_burst: Counter[int] = Counter()  # backward passes, by place
        self._bursts = self._passes = self._rows = self._largest_call = 0
        self._at_first_pass = (0, 0)  # steps and episodes
        self._is_followed = self._has_just_stepped = self._is_resting = False
        self._waiting_since: int | None = None  # once it has enough, but for a target network's copy
        self._passed_over: list[Exception] = []
        self._stepping: OptimiserStep | None = None

    def run(self, program: Callable[[], object]) -> NoReturn:
        """Send the tape, and end this process."""
        self._install()
        complaints = io.BytesIO()
        sys.stderr = io.TextIOWrapper(complaints, "utf-8", "replace", write_through=True)
        try:
            program()
        except SystemExit as exit:
            if exit.code:
                last_words = complaints.getvalue().decode(errors="replace").strip().rpartition("\n")[2]
                exit.args = (last_words,) if isinstance(exit.code, int) and last_words else exit.args
                self._end_after(exit)
        except BaseException as error:
            self._end_after(error)
        if self._passed_over and not self.tape.backwards:  # it is most likely why
            self.tape.remarks = []
            self._end_after(self._passed_over[0])
        self._end("finished")

    def passes_over(self, error: Exception) -> bool:
        """A notebook's stale cell does no harm before the training begins."""
        if not self.tape.backwards:
            self._passed_over.append(error)
            self.tape.remarks.append((self._place_of(error), f"A cell was passed over after {_in_words(error)}"))
        return not self.tape.backwards

    def _install(self) -> None:
        self._worlds.install()
        self._networks.install()
        self._distributions.install()
        vars(torch.autograd)["backward"] = functools.partial(self._backward, torch.autograd.backward)
        optimizer.register_optimizer_step_pre_hook(self._before_step)
        optimizer.register_optimizer_step_post_hook(self._after_step)
        build = optimizer.Optimizer.__init__

        def build_and_note(optimiser: Any, *arguments: Any, **options: Any) -> None:
            build(optimiser, *arguments, **options)
            self._weights.note_building(optimiser)
            if len(self.tape.optimiser_steps) > 1 and self._weights.are_all_new_to(optimiser):
                self.tape.remarks.append(
                    (self._clock.place(), "It goes on to train another agent, which was not read.")
                )
                self._end("finished")

        optimizer.Optimizer.__init__ = build_and_note  # type: ignore[method-assign,assignment]
        for name in ("clip_grad_norm_", "clip_grad_value_"):
            vars(torch.nn.utils)[name] = functools.partial(self._clip, getattr(torch.nn.utils, name))
        vars(time)["sleep"] = lambda seconds: None
        warnings.showwarning = self._on_warning
        self._lines.start()

    def _on_input(self, rows: int, output: torch.Tensor) -> None:
        is_a_batch = rows > self._worlds.count
        is_followed = output.requires_grad and (is_a_batch or self._graphs.may_be_kept(output))
        self._is_followed = is_followed or (self._is_followed and not self._has_just_stepped)
        self._has_just_stepped = False
        self._distributions.skip_validation(
            self._is_resting or (not is_a_batch and len(self.tape.steps) > _FIRST_STEPS)
        )
        self._largest_call = max(self._largest_call, rows)
        if (is_followed or is_a_batch) and not self._is_resting:
            self._tensors.switch(True)

    def _on_step(self) -> None:
        if self._waiting_since is not None:
            self._wait_for_a_copy(self._waiting_since)
            return
        if not self._is_followed:
            self._tensors.switch(False)
        if self._in_this_burst:
            with torch._C.DisableTorchFunction():
                self._weights.look_for_changes()
            self._in_this_burst.clear()
            self._stop_if_enough()
        self._has_just_stepped, self._is_resting = True, False
        if not self.tape.backwards and len(self.tape.steps) > MOST_STEPS:
            self._end("no update")

    @untraced
    def _backward(self, real: Callable[..., None], losses: Any, seeds: Any = None, *rest: Any, **options: Any) -> None:
        if self._waiting_since is not None:
            self.tape.updates_waited += 1
            return
        backward = Backward(self._clock.tick(), self._clock.place(), {}, {}, [], is_seeded=seeds is not None)
        self._graphs.note_backward()
        self._bursts += not self._in_this_burst
        self._in_this_burst[backward.place] += 1
        with torch._C.DisableTorchFunction(), self._tensors.muted():
            if not self.tape.backwards:
                self._at_first_pass = len(self.tape.steps), self._worlds.episodes_ended
                self._weights.begin()
                self._lines.note_settings_in_reach()
                self.tape.updates_are_own = _is_called_from(self._clock.own_files)
            self._look_into(backward, _as_a_list(losses), seeds, _as_a_list(options.get("inputs")))
            self.tape.backwards.append(backward)
            real(losses, seeds, *rest, **options)

    def _look_into(self, backward: Backward, losses: list[torch.Tensor], seeds: Any, only: list[torch.Tensor]) -> None:
        """If `only` has any weights, the program has asked that no others get a gradient."""
        edges, reached = gradients.walk(losses)
        if asked := set(map(id, only)):
            reached = [weight for weight in reached if id(weight) in asked]
        backward.weights = self._weights.before_backward(len(self.tape.backwards), reached)
        left = (_IN_THE_FIRST_BURST if self._bursts == 1 else _IN_A_LATER_BURST) - self._in_this_burst[backward.place]
        if edges and left >= 0 and not self._is_resting:
            with contextlib.suppress(RuntimeError):  # the real pass raises it too, if it is the program's doing
                gradients.look_into(backward, losses, seeds, edges, self.tape.nodes)
            self._passes += 1
            self._rows += max(self._largest_call, 1)
        self._largest_call, self._is_resting = 0, left < 0

    @untraced
    def _before_step(self, optimiser: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        if any(map(callable, [*arguments[1:], *options.values()])):
            self._end("unsupported", "Its optimiser is given a closure. What happens in one cannot be followed.")
        self._tensors.mute(True)
        with torch._C.DisableTorchFunction():
            self._stepping = self._weights.before_step(optimiser)

    @untraced
    def _after_step(self, optimiser: Any, *_: Any) -> None:
        if self._stepping:
            with torch._C.DisableTorchFunction():
                self._weights.after_step(optimiser, self._stepping)
        self._stepping = None
        self._tensors.mute(False)
        if self._is_resting:
            self._tensors.switch(False)
            self._stop_if_enough()

    def _clip(self, real: Callable[..., Any], parameters: Any, *rest: Any, **options: Any) -> Any:
        clipped = _as_a_list(parameters)
        with torch._C.DisableTorchFunction():
            if self._waiting_since is not None:
                return torch.zeros(())
            self._weights.note_clipping(clipped)
            return real(clipped, *rest, **options)

    def _on_warning(self, message: Any, category: type[Warning], filename: str, *_: Any, **__: Any) -> None:
        """torch gives some of its warnings as the caller's."""
        raiser = next(frame for frame, _ in traceback.walk_stack(sys._getframe(1)) if _is_not_warnings(frame))
        is_torchs = raiser.f_globals.get("__name__", "").startswith("torch") or "Triggered internally" in str(message)
        if is_torchs and issubclass(category, UserWarning) and len(self.tape.warnings) < 10:
            text = one_line(str(message).partition("(Triggered internally")[0].strip(), 400)
            self.tape.warnings.append((self._clock.place(), text))

    def _stop_if_enough(self) -> None:
        """A target network that is copied only now and then is waited for. The program learns nothing meanwhile."""
        if not self._has_enough():
            return
        self._tensors.switch(False)
        if not self._weights.await_a_copy():
            self._end("enough")
        self._waiting_since = self._networks.calls
        self._networks.is_noting = self._lines.is_noting = False

    def _wait_for_a_copy(self, since: int) -> None:
        if self._networks.calls - since > _LONGEST_WAIT or self._weights.has_been_copied():
            self._end("enough")

    def _has_enough(self) -> bool:
        steps_before, episodes_before = self._at_first_pass
        has_seen_ends = self._has_seen_ends()
        has_rows = self._rows >= _ENOUGH_ROWS or self._worlds.episodes_ended - episodes_before >= _ENOUGH_EPISODES
        has_passes = self._passes >= _ENOUGH_PASSES or len(self.tape.steps) - steps_before >= _ENOUGH_STEPS
        is_full = self._tensors.is_full or self._passes > _MOST_PASSES
        is_hopeless = not self._passes and len(self.tape.backwards) > _ENOUGH_PASSES and self._bursts > 1
        # Gradients may be gathered over many episodes, and an actor may wait for its critic.
        if self._weights.has_an_unused_optimiser and len(self.tape.steps) - steps_before < _STEPS_TO_A_FIRST_STEP:
            return is_full
        # A second burst shows whether the first rollout is put away. That is not worth a long wait.
        is_long = steps_before >= (_LONG_ROLLOUT if self.tape.updates_are_own else _ENOUGH_STEPS)
        has_acted = self._networks.calls * self._worlds.count > steps_before  # and was not only warming up
        has_bursts = self._bursts > 1 or (is_long and has_acted and self._is_resting)
        has_bursts |= self._in_this_burst.total() > _LONGEST_BURST
        return is_full or is_hopeless or (has_bursts and has_seen_ends and has_rows and has_passes)

    def _has_seen_ends(self) -> bool:
        """Episodes of their real length are few, so there one truncation must do."""
        if not self._is_timely:
            return self._worlds.episodes_ended >= _ENOUGH_EPISODES
        first = self._worlds.first_truncation
        return first is not None and len(self.tape.steps) - first > _AFTER_A_TRUNCATION * self._worlds.count

    def _watch_the_time(self) -> None:
        if time.process_time() > self._deadline:
            self._end("out of time" if self._waiting_since is None else "enough")

    def _end_after(self, error: BaseException) -> NoReturn:
        if self._waiting_since is not None:  # it may have missed the gradients that it no longer gets
            self._end("enough")
        innermost = list(traceback.walk_tb(error.__traceback__))[-1][0]
        if innermost.f_globals.get("__package__") == __package__ and innermost.f_code.co_name not in _PASSING_ON:
            self._end("unsupported", f"It does something that cannot be followed: {one_line(repr(error))}")
        if isinstance(error, ModuleNotFoundError):
            self.tape.missing_package = (error.name or "").partition(".")[0]
        self._end("raised", _in_words(error), self._place_of(error))

    def _place_of(self, error: BaseException) -> int:
        if isinstance(error, SyntaxError) and error.filename in self._clock.own_files and error.filename:
            return self._clock.place_of(error.filename, error.lineno or 1)
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        own = [place for place in places if place[0] in self._clock.own_files]
        return self._clock.place_of(*own[-1]) if own else NOWHERE

    def _end(self, ending: Any, reason: str = "", place: int | None = None) -> NoReturn:
        """The process ends here, since a program may catch any exception that was meant to stop it."""
        sys.settrace(None)
        with torch._C.DisableTorchFunction():
            self._weights.look_for_changes()
        self.tape.ending, self.tape.reason = ending, reason
        self.tape.ended_at = self._clock.place() if place is None else place
        self._send(Taped(self.tape))
        os._exit(0)


def _as_a_list(tensors: Any) -> list[torch.Tensor]:
    return [tensors] if isinstance(tensors, torch.Tensor) else list(tensors or ())


def _in_words(error: BaseException) -> str:
    return one_line(f"{type(error).__name__}: {getattr(error, 'msg', None) or error}".removesuffix(": "), 500)


def _is_not_warnings(frame: Any) -> bool:
    return frame.f_globals.get("__name__") not in ("warnings", "_py_warnings")


def _is_called_from(files: Container[str]) -> bool:
    """Whether the caller of torch's `backward` is in one of these files."""
    callers = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
    caller = next(
        frame for frame in callers if not frame.f_globals.get("__name__", "").startswith(("torch", "grader."))
    )
    return caller.f_code.co_filename in files
