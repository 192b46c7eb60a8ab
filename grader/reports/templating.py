"""Fills in the templates that lie beside the code that uses them."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from grader.formats.points import shown
from grader.text import printable


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=jinja2.select_autoescape(["html"]),
        finalize=lambda value: printable(value, 10**6) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["points"] = shown
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
