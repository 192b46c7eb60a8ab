"""How a bundle of an earlier version becomes one of the next. Each step works on the decoded JSON."""

from typing import Any

import msgspec

from grader.formats import records
from grader.values import Observation

_Json = dict[str, Any]


def _bundle_1_to_2(bundle: _Json) -> _Json:
    """Version 1 kept rules and rewards in two lists, and did not say which agents a preset covers."""
    rules, rewards = bundle.pop("rules"), bundle.pop("rewards")
    for rule in rules:
        has_no_right_answer = not any(rule["public"]["expected"])
        rule["kind"] = "settings" if has_no_right_answer else "rule"
        rule["public"] = _suite_1_to_2(rule["public"])
        rule["hidden"] = rule.get("hidden") and _suite_1_to_2(rule["hidden"] | {"mistakes": []})
    for reward in rewards:
        reward["kind"] = "reward"
    presets = {
        name: {"agents": _quoted_in(bundle["modules"][name], bundle["agents"]), "needs": needs}
        for name, needs in bundle["presets"].items()
    }
    # It had only the import names of a manifest's packages, which were then pip's names too.
    requirements = [name for name in bundle["packages"] if name not in ("torch", "numpy", "gymnasium", "matplotlib")]
    return bundle | {"tasks": rules + rewards, "presets": presets, "requirements": requirements}


def _suite_1_to_2(suite: _Json) -> _Json:
    """Version 1 kept its few cases as plain JSON, with what networks held at first among the expected values."""
    packed = []
    for case, seen in zip(suite["cases"], suite["expected"], strict=True):
        before = {key.removeprefix("before: "): value for key, value in seen.items() if key.startswith("before: ")}
        expected = {key: value for key, value in seen.items() if not key.startswith("before: ")}
        packed.append({"case": case, "expected": expected, "before": before})
    for mistake in suite["mistakes"]:
        mistake["packed"] = records.pack(msgspec.convert(mistake.pop("seen"), list[Observation | None]))
    return {"packed": records.pack(msgspec.convert(packed, list[records.Record])), "mistakes": suite["mistakes"]}


def _quoted_in(source: str, names: list[str]) -> list[str]:
    return [name for name in names if f'"{name}":' in source or f"'{name}':" in source]


MIGRATIONS = [_bundle_1_to_2]
