import ast
from collections import defaultdict

from synthetic import ROOT


def test_no_two_classes_of_the_kit_share_a_name():
    homes = defaultdict(list)
    for path in sorted((ROOT / "grader").rglob("*.py")):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
