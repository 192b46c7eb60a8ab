"""From a manifest to its bundles."""

import ast
from collections.abc import Iterable, Iterator

import msgspec

from grader.authoring import parallel
from grader.authoring.bundling import agents, data_and_packages, worlds
from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.sources.reachable import helpers_of, rules_used_by, top_level_names
from grader.errors import Refusal
from grader.formats.bundle import AnyTask, Bundle, HoleTask, Preset, Reward, TestedTask, Written
from grader.formats.points import Points
from grader.formats.versions import running_python
from grader.handin.files import Gathered
from grader.handin.reading import of_sources
from grader.text import unknown
from grader.values import Fields
from grader.worker import torch_import

# What installing the kit lets a student import.
_PACKAGES = ["numpy", "gymnasium", "matplotlib"]
_CODE = ("reference", "assignments")


def assemble(course: Course, assignment: Assignment, secret: str, earlier: Bundle | None = None) -> Bundle:
    """The private bundle, from which `public_part` takes the handout's. Unchanged rules come from the `earlier` one."""
    manifest = assignment.manifest
    _check_names(course, assignment)
    _import_torch_as_workers_do(course, assignment)
    whole_agents = agents.of(course, assignment)
    rule_points = {task: points for task, points in manifest.tasks.items() if task not in whole_agents}
    trained = [agent for agent in manifest.agents if agent not in whole_agents]
    withheld = course.withheld_by(assignment)
    included = [name for name in manifest.include if name in course.modules]
    names = course.closure(
        [*(course.homes[task] for task in manifest.tasks), *trained, *included, *manifest.experiments]
    )
    carried = worlds.used_by(course, assignment, names)
    names = sorted({*names, *worlds.modules(course, carried)})
    modules = {name: source for name, source in course.sources(course.homes.keys() - withheld).items() if name in names}
    needs = {name: rules_used_by(course, name) & withheld for name in {*course.agents, *course.presets} & {*names}}
    _refuse_clashes(course, assignment, names)
    users = {task: helpers_of(course, task) & withheld for task in rule_points}
    users["training"] = {task for agent in trained for task in needs[agent]}
    experiments = {name: sorted(rules_used_by(course, name) & withheld) for name in manifest.experiments}
    users |= {name: set(needed) for name, needed in experiments.items()}
    for user, needed in users.items():
        _refuse_unnamed(course, assignment, user, sorted(needed - manifest.tasks.keys()))
    brought = sorted(set().union(*users.values()) - manifest.tasks.keys())
    points = _helpers_first(course, dict.fromkeys(brought, 0) | rule_points)

    with course.importable():
        recorders = {task: Recorder(course, task) for task in points}
        before = {rule.id: rule for rule in earlier.rules} if earlier else {}
        rules = parallel.mapped(lambda task: recorders[task].rule(points[task], secret, before.get(task)), list(points))
        for rule in rules:
            rule.builds_on = sorted(helpers_of(course, rule.id) & points.keys())
            lent = course.sources(solved=[*rule.builds_on, *course.homes.keys() - withheld]) if rule.builds_on else {}
            rule.helpers = {task: lent[course.homes[task]] for task in rule.builds_on}
        tuning = {task for task in points if recorders[task].task.tunes}
        rewards: list[Reward] = []
        for task, (agent, rung) in manifest.reward_tasks().items():
            if agent in whole_agents:
                rewards.append(agents.reward(course, assignment, task, whole_agents[agent], rung))
                continue
            used = [each for each in points if each in needs[agent]]
            tuned_by = next((each for each in used if each in tuning), None)
            arena = worlds.of_reward(course, assignment, agent, rung)
            rewards.append(
                Reward(
                    id=task,
                    points=rung.points,
                    needs=used,
                    agent=agent,
                    world=arena.name,
                    threshold=rung.threshold,
                    tuned_by=tuned_by,
                    changes=rung.changes,
                    rule=arena.description,
                )
            )
    modules |= {rule.probe: source for rule in rules if (source := recorders[rule.id].probe_source)}
    modules |= agents.probes(course, whole_agents.values())
    uses_torch = any("torch" in course.modules[name].imports for name in names)
    cases = [case for rule in rules for case in rule.public.cases]
    records = {each.name.rpartition(".")[0] for case in cases for each in case.values() if isinstance(each, Fields)}
    if missing := records - modules.keys():
        raise Refusal(f"{assignment.path}: a case uses the module {min(missing)}. Import it in the task's own module.")
    slow = {name for recorder in recorders.values() for name in recorder.preload}
    slow |= {name for agent in whole_agents.values() for name in agents.preload(course, agent)}
    bundle = Bundle(
        assignment=assignment.name,
        tasks=[*rules, *whole_agents.values(), *rewards],
        modules=modules,
        agents={name: sorted(needs[name]) for name in course.agents if name in needs},
        presets={name: Preset(agents, sorted(needs[name])) for name, agents in course.presets.items() if name in needs},
        preload=["torch"] * uses_torch + sorted(records | slow | {rule.probe for rule in rules}),
        packages=["torch"] * uses_torch + _PACKAGES + data_and_packages.import_names(manifest),
        requirements=list(manifest.packages),
        data=data_and_packages.handed_out(course, manifest.include, names),
        elsewhere={task: name for task, name in course.graded.items() if task not in manifest.tasks},
        experiments=experiments,
        worlds=carried,
        secret=secret,
        **manifest.limits_and_dates(running_python()),
    )
    # The autograder trains a tuned agent with the reference's rules, so it waits only for the settings.
    for reward in rewards:
        if reward.tuned_by and (others := set(reward.needs) - {reward.tuned_by}):
            bundle.solutions |= solutions(course, others)
            reward.needs = [reward.tuned_by]
    return bundle


def _import_torch_as_workers_do(course: Course, assignment: Assignment) -> None:
    """That is quicker than the import which the tasks' own code would make."""
    modules = course.closure(course.homes[task] for task in assignment.manifest.tasks)
    if any("torch" in course.modules[name].imports for name in modules):
        torch_import.import_torch()
        files = (path for root in course.roots for part in _CODE for path in root.glob(f"{part}/**/*.py"))
        torch_import.complete_for(
            path.read_text(encoding="utf-8", errors="replace") for path in files if path.is_file()
        )


def _helpers_first(course: Course, points: dict[str, Points]) -> dict[str, Points]:
    """In the same order, except that a task is moved up if an earlier one builds on it."""
    ordered: dict[str, Points] = {}
    for task in points:
        helpers = sorted(helpers_of(course, task) & points.keys(), key=lambda each: len(helpers_of(course, each)))
        ordered |= {each: points[each] for each in [*helpers, task]}
    return ordered


def reference_bundle(course: Course) -> Bundle:
    """For the lab: every agent, solved, and nothing to grade."""
    return Bundle(
        assignment="reference",
        tasks=[],
        modules=course.sources(solved=course.homes),
        agents={name: [] for name in course.agents},
        presets={name: Preset(agents, []) for name, agents in course.presets.items()},
        preload=["torch"] if any("torch" in module.imports for module in course.modules.values()) else [],
        packages=["torch", *_PACKAGES],
        elsewhere={},
        experiments={name: [] for each in course.assignments.values() for name in each.manifest.experiments},
        worlds=course.worlds,
        data=data_and_packages.data_for(course, [], list(course.modules)),
    )


def reference_for(course: Course, names: Iterable[str]) -> tuple[Bundle, Gathered | None]:
    """What the lab needs to train these with the reference. A task has to come with its assignment."""
    tasks = set(names) - set(course.agents)
    for assignment in course.assignments.values():
        manifest = assignment.manifest
        if tasks and tasks <= {*manifest.agents, *manifest.reward_tasks()}:
            bundle = public_part(assemble(course, assignment, "public"))
            solved = course.sources(solved=course.homes)
            return bundle, of_sources({home: solved[home] for home in bundle.homes.values()})
    return reference_bundle(course), None


def public_part(private: Bundle) -> Bundle:
    rules = [msgspec.structs.replace(rule, hidden=None, helpers={}) for rule in private.rules]
    whole_agents = [msgspec.structs.replace(agent, hidden=False) for agent in private.whole_agents]
    rewards = [
        msgspec.structs.replace(each, needs=[rule.id for rule in rules if rule.id in private.agents[each.agent]])
        if each.tuned_by
        else each
        for each in private.rewards
    ]
    questions = [Written(id=each.id, points=each.points, prompt=each.prompt) for each in private.questions]
    tasks: list[AnyTask] = [*rules, *whole_agents, *rewards, *_public_tasks_of_a_master(private), *questions]
    homework = private.homework and private.homework.public_part()
    return msgspec.structs.replace(private, tasks=tasks, secret="public", solutions={}, homework=homework)


def _public_tasks_of_a_master(private: Bundle) -> Iterator[HoleTask | TestedTask]:
    for task in private.tasks:
        if isinstance(task, HoleTask):
            yield msgspec.structs.replace(task, hidden=False)
        elif isinstance(task, TestedTask) and private.homework:
            tests = [name for name in task.tests if not private.homework.test(name).hidden]
            yield msgspec.structs.replace(task, tests=tests, withheld=len(task.tests) - len(tests))


def solutions(course: Course, tasks: Iterable[str]) -> dict[str, str]:
    """The reference's modules for these tasks."""
    return {name: course.modules[name].source for name in course.closure(course.homes[task] for task in tasks)}


def _refuse_unnamed(course: Course, assignment: Assignment, user: str, needed: list[str]) -> None:
    """A solution that no manifest grades or gives is a stub in the handout, so nothing may depend on it."""
    if unnamed := [task for task in needed if task not in course.graded]:
        raise Refusal(
            f"{assignment.path}: {user} needs {unnamed[0]}, which is marked as a solution and which no manifest "
            f'of the course grades. To hand it out solved, add given = ["{unnamed[0]}"]. Or put it under [tasks].'
        )


def _class_with_method(course: Course, method: str) -> str | None:
    for task, home in course.homes.items():
        for name, node in top_level_names(course.modules[home].source):
            methods = [getattr(each, "name", "") for each in node.body] if isinstance(node, ast.ClassDef) else []
            if name == task and method.removeprefix(f"{task}.") in methods:
                return task
    return None


def _refuse_clashes(course: Course, assignment: Assignment, modules: list[str]) -> None:
    for name in modules:
        for block in course.modules[name].blocks:
            if (home := course.homes[block.task]) != name:
                raise Refusal(
                    f"{assignment.path}: this handout needs the shipped {name}.py, which has a {block.task} of its "
                    f"own. Rename the one in {course.modules[home].path}."
                )


def _check_names(course: Course, assignment: Assignment) -> None:
    manifest = assignment.manifest
    files = course.data_files
    not_data = [name for name in manifest.include if not data_and_packages.named_by(name, files)]
    for kind, names, known in [
        ("task", [*manifest.tasks, *manifest.given], list(course.homes)),
        ("module", manifest.experiments, list(course.modules)),
        ("module or data file", not_data, [*course.modules, *files]),
    ]:
        for name in names:
            if kind == "task" and name not in course.homes and (owner := _class_with_method(course, name)):
                raise Refusal(f"{assignment.path}: {name} is a method. Its task is the class, so name it {owner}.")
            if name in course.task_folders and name not in course.homes:
                raise Refusal(f"{assignment.path}: no function named {name} in reference/ has solution markers.")
            if name not in known:
                raise Refusal(f"{assignment.path}: {unknown(kind, name, known)}")
    for task in manifest.tasks:
        if task not in course.task_folders:
            raise Refusal(f"{assignment.path}: {task} has no cases. Start them with `grade new task {task}`.")
