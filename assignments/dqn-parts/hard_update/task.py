from torch import Tensor, nn

from grader.authoring import Task
from grader.parts.cases import networks
from grader.parts.formulas import updates
from grader.parts.formulas.updates import only
from grader.parts.mistakes import TargetNetwork

task = Task(networks.strata(buffers=True), draws=2, changes=["target"])


def copied(leader: Tensor, follower: Tensor) -> Tensor:
    return leader.clone()


task.define(updates.UPDATE, blend=lambda: copied)

task.include(updates.OF_AN_UPDATE)
task.wrong(TargetNetwork.BUFFERS_SKIPPED, pairs=only(lambda pair: isinstance(pair.follower, nn.Parameter)))
task.wrong(TargetNetwork.BUFFERS_SKIPPED, pairs=only(lambda pair: pair.follower.is_floating_point()))
task.wrong(
    TargetNetwork.STORAGE_SHARED, lambda online, target: target.load_state_dict(online.state_dict(), assign=True)
)
task.wrong(TargetNetwork.STORAGE_SHARED, lambda online, target: target.__dict__.update(vars(online)))


@task.mistake(TargetNetwork.STORAGE_SHARED)
def parameters_assigned(online: nn.Module, target: nn.Module) -> None:
    for leader, follower in zip(online.parameters(), target.parameters(), strict=True):
        follower.data = leader.data


@task.mistake(TargetNetwork.BUFFERS_SHARED)
def buffers_assigned(online: nn.Module, target: nn.Module) -> None:
    target.load_state_dict(online.state_dict())
    for leader, follower in zip(online.buffers(), target.buffers(), strict=True):
        follower.data = leader.data
