from grader.checks import Evidence, side_condition


def test_weights(answer: Evidence) -> None:
    """Every Linear and Conv2d layer's weights are uniform between the Glorot bounds."""
    answer.matches("weights")


def test_biases(answer: Evidence) -> None:
    """Their biases are 0."""
    answer.matches("biases")


@side_condition
def test_rest(answer: Evidence) -> None:
    """It keeps the Parameter objects, and leaves other kinds of layer alone."""
    answer.matches("kept", "untouched")
