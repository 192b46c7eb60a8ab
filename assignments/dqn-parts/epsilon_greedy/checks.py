from grader.checks import Evidence, test_untouched  # noqa: F401


def test_choices(answer: Evidence) -> None:
    """Each row explores uniformly with probability epsilon, and otherwise takes its best action."""
    answer.matches("choices")
