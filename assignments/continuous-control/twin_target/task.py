from twin_critics import target_case, target_task

task = target_task(target_case, future=lambda lower: lower)
