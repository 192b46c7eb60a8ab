"""Takes two steps of SGD with momentum, which shows the gradient's scale and whether it was cleared.

Adam would hide both, since its first steps are of the same size whatever the gradient is.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from grader.values import Case, Observation
from grader.worker.probe import Call, plain


def probe(function: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    call = Call(case)
    batch, online, targets, carry_gradient, rate, momentum = call.arguments.values()
    optimizer = torch.optim.SGD(online.parameters(), lr=rate, momentum=momentum)
    first = online.table.detach().clone()
    seen: Observation = {}
    # The second call starts from weights of our own, so that a wrong first step does not make its loss wrong too.
    for which, start in [("the first call", first), ("a second call, from half of each Q-value", first / 2)]:
        online.table.data = start.clone()
        passed = targets
        if carry_gradient:
            # The same values, but tied to the network, as a bootstrap that nobody detached would be.
            future = online(batch.next_states).amax(dim=1)
            passed = targets + (future - future.detach())
        loss = function(batch, online, passed, optimizer)
        if carry_gradient:
            seen["untouched: the gradient that the targets carry"] = "unchanged" if passed.requires_grad else "changed"
        seen[f"loss: from {which}"] = plain(loss)
        seen["kept: the type of the loss"] = "a Python float" if isinstance(loss, float) else "not a Python float"
        seen[f"step: change in Q(s) and Q(s') in {which}"] = plain(online.table - start)
    return seen | {key: value for key, value in call.afterwards(["online"]).items() if key.startswith("untouched")}
