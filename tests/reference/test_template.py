from synthetic import ROOT, course


def test_student_template_is_the_reference_stubbed():
    """After changing reference/, run `make template`."""
    committed = {path.stem: path.read_text() for path in (ROOT / "student_template").rglob("*.py")}
    assert committed == course().sources()
