import ast
import configparser
import re
from collections import defaultdict

from synthetic import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_no_two_classes_of_the_kit_share_a_name():
    homes = defaultdict(list)
    for path in sorted((ROOT / "grader").rglob("*.py")):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_the_page_lists_the_packages_in_the_order_of_the_import_contract():
    contracts = configparser.ConfigParser()
    contracts.read(ROOT / ".importlinter")
    layers = contracts["importlinter:contract:layers"]["layers"].strip().split("\n")
    table = PAGE.partition("| Package | Job |")[2].partition("\n\n")[0]
    rows = [set(re.findall(r"`(\w+)", row.split("|")[1])) for row in table.split("\n")[2:]]
    assert rows == [set(layer.split(" | ")) for layer in layers if layer != "__main__"]


def test_every_module_that_the_page_names_exists():
    paths = [
        f"/{path.relative_to(ROOT).as_posix()}" for top in ("grader", "tests") for path in (ROOT / top).rglob("*.py")
    ]
    named = set(re.findall(r"`([\w/]+\.py)`", PAGE)) - {"task.py"}
    assert {name for name in named if not any(path.endswith(f"/{name}") for path in paths)} == set()
