"""Tells from an environment's code whether it can terminate and truncate. A program need not heed what it cannot."""

import ast
import inspect
import textwrap
from typing import Any

import gymnasium

from grader.taped_source import TERMINATED, TRUNCATED


def can_terminate(env: Any) -> bool:
    return not _is_always_false(env.unwrapped, TERMINATED)


def can_truncate(env: Any) -> bool:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            return True
        if _has_its_own_step(env):
            return True
        env = env.env
    return not _is_always_false(env, TRUNCATED)


def time_limit(env: Any) -> int:
    """In steps, or 0 if none is declared."""
    if env.has_wrapper_attr("_max_episode_steps"):
        limit = env.get_wrapper_attr("_max_episode_steps")
    else:
        limit = getattr(env.spec, "max_episode_steps", 0)
    return limit if isinstance(limit, int) else 0


def _step_of(env: Any) -> list[ast.AST]:
    """Every part of its `step`, or none if that has no source."""
    try:
        return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(type(env).step)))))
    except (OSError, TypeError, SyntaxError):
        return []


def _has_its_own_step(wrapper: Any) -> bool:
    """A wrapper of the program's own that does not just pass the step on may be a time limit."""
    return not inspect.unwrap(type(wrapper).step).__module__.startswith("gymnasium.")


def _is_always_false(env: Any, position: int) -> bool:
    """Whether each `return` of its `step` has False at this position, or a name that is only ever given False."""
    parts = _step_of(env)
    cleared = [
        target for part in parts if isinstance(part, ast.Assign) and _is_false(part.value) for target in part.targets
    ]
    stored = [part for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    always_false = {name.id for name in stored} - {name.id for name in stored if name not in cleared}

    def returns_false(statement: ast.Return) -> bool:
        if not isinstance(statement.value, ast.Tuple) or len(statement.value.elts) != 5:
            return False
        flag = statement.value.elts[position]
        return _is_false(flag) or (isinstance(flag, ast.Name) and flag.id in always_false)

    returns = [part for part in parts if isinstance(part, ast.Return)]
    return bool(returns) and all(map(returns_false, returns))


def _is_false(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is False
