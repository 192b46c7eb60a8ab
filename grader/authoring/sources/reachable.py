"""Which of a course's marked functions some of its code can reach. It reads only the reference."""

import ast
from collections.abc import Iterable, Iterator

from grader.authoring.sources.course import Course
from grader.authoring.sources.modules import Module
from grader.worker.loader.names import bound_by, uses_of

_ENTRY_POINTS = ("build", "train", "make_settings", "run")


def top_level_names(source: str) -> Iterator[tuple[str, ast.stmt]]:
    """Each name that a module sets, with its statement. An import of several names is split into one for each."""
    for node in ast.parse(source).body:
        parts: list[ast.stmt] = [node]
        if isinstance(node, ast.Import):
            parts = [ast.Import([alias]) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parts = [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
        yield from ((name, part) for part in parts for name in sorted(bound_by(part)))


def rules_used_by(course: Course, agent: str, entry_points: Iterable[str] = _ENTRY_POINTS) -> set[str]:
    """The tasks that can be reached from these names in a module, which by default are an agent's."""
    statements = {name: dict(top_level_names(course.modules[name].source)) for name in course.closure([agent])}
    reached: set[tuple[str, str]] = set()  # as (module, name)
    unread = [(agent, name) for name in entry_points]
    while unread:
        module, name = unread.pop()
        if module in statements and (module, name) not in reached:
            reached.add((module, name))
            unread += _followers(course.modules[module], name, statements[module])
    return {task for task, home in course.homes.items() if (home, task) in reached}


def helpers_of(course: Course, task: str) -> set[str]:
    """The other tasks that this one's solution calls."""
    return rules_used_by(course, course.homes[task], [task]) - {task}


def _followers(module: Module, name: str, statements: dict[str, ast.stmt]) -> list[tuple[str, str]]:
    """The names that this one leads to directly."""
    node = statements.get(name) or statements.get("*")
    if node is None:
        return []
    if isinstance(node, ast.ImportFrom):
        imported = node.names[0].name
        return [(module.absolute(node), name if imported == "*" else imported)]
    uses = uses_of(node)
    followers = [(module.name, read) for read in uses.reads]
    followers += [(imported, read) for imported in uses.imports for read in uses.reads]
    for owner, attribute in uses.attributes:
        if isinstance(imported_module := statements.get(owner), ast.Import):
            followers.append((imported_module.names[0].name, attribute))
        elif isinstance(imported_module, ast.ImportFrom):  # it may be a module of a package
            followers.append((f"{module.absolute(imported_module)}.{imported_module.names[0].name}", attribute))
    return followers
