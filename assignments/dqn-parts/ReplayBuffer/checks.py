from grader.checks import Evidence


def test_buffer(answer: Evidence) -> None:
    """It holds the latest transitions, whole, counts them, and draws each equally often."""
    answer.matches("length", "contents", "draws")
