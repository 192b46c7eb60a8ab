"""A diagnosis, as the terminal shows it."""

import textwrap

from grader.formats.diagnosis import ALGORITHMS, ASPECTS, Diagnosis
from grader.reports.terminal import LABELS, say
from grader.text import counted

_WIDTH = 96


def show(diagnosis: Diagnosis, name: str) -> None:
    say(f"\n{name}: {ALGORITHMS[diagnosis.algorithm]}" if diagnosis.algorithm else f"\n{name}", "bold")
    for label, text in _description(diagnosis):
        say(textwrap.fill(text, _WIDTH, initial_indent=f"  {label:11}", subsequent_indent=" " * 13))
    for fault in diagnosis.findings:
        say(f"\nFAULT {fault.place}  ({fault.mistake})", label=("FAULT", LABELS["failed"][1]))
        if fault.code:
            say(f"    {fault.code}")
        say("\n" + _folded(fault.message), "bold")
        if evidence := fault.evidence:
            say("\n" + textwrap.indent(evidence, "  "))
    for word, remarks in [("Unread:", diagnosis.unread), ("Warning:", diagnosis.warnings)]:
        for remark in remarks:
            say("\n" + textwrap.fill(f"{word} {remark}", _WIDTH), label=(word, LABELS["not_started"][1]))
    say(f"\n{_verdict(diagnosis)}", "bold")


def _folded(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="  ", subsequent_indent="  ")


def _description(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    words = [(name, value) for name, value in diagnosis.settings.items() if name in ("target", "advantage")]
    others = [f"{name} {value}" for name, value in diagnosis.settings.items() if name not in dict(words)]
    rows = [
        *((name, str(value)) for name, value in words),
        ("settings", ", ".join(others)),
        ("choices", "; ".join(diagnosis.choices)),
        ("checked", "; ".join(ASPECTS[aspect] for aspect in diagnosis.checked)),
    ]
    return [(label, text) for label, text in rows if text]


def _verdict(diagnosis: Diagnosis) -> str:
    if diagnosis.verdict == "faulty":
        return f"Faulty: {counted(len(diagnosis.findings), 'fault')}."
    if diagnosis.verdict == "sound":
        return "Sound, in the aspects that were checked."
    if not diagnosis.checked:
        return "Unread: nothing could be checked."
    return "Unread: no fault was found, but not all of it could be read."
