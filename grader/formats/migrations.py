"""How a stored file of an earlier version becomes one of the next. Each works on the decoded JSON."""

from typing import Any

Record = dict[str, Any]


def _bundle_1_to_2(bundle: Record) -> Record:
    """Version 1 kept rules and rewards in two lists, and did not say which agents a preset covers."""
    rules, rewards = bundle.pop("rules"), bundle.pop("rewards")
    for rule in rules:
        has_no_right_answer = not any(rule["public"]["expected"])
        rule["kind"] = "settings" if has_no_right_answer else "rule"
    for reward in rewards:
        reward["kind"] = "reward"
    presets = {
        name: {"agents": _quoted_in(bundle["modules"][name], bundle["agents"]), "needs": needs}
        for name, needs in bundle["presets"].items()
    }
    return bundle | {"tasks": rules + rewards, "presets": presets}


def _quoted_in(source: str, names: list[str]) -> list[str]:
    return [name for name in names if f'"{name}":' in source or f"'{name}':" in source]


BUNDLE = [_bundle_1_to_2]
