from grader.checks import Evidence, side_condition, test_untouched  # noqa: F401


def test_step(answer: Evidence) -> None:
    """Each call takes one optimiser step on the mean squared error of the actions taken."""
    answer.matches("step")


def test_loss(answer: Evidence) -> None:
    """It returns the loss from before the step."""
    answer.matches("loss")


@side_condition
def test_float(answer: Evidence) -> None:
    """The loss is a Python float."""
    answer.matches("kept")
