from grader.authoring import Task


def positive(rng):
    return {"x": int(rng.integers(2, 1000))}


def negative(rng):
    return {"x": -int(rng.integers(2, 1000))}


task = Task(strata={"x is positive": positive, "x is negative": negative}, draws=3)


@task.mistake
def added(x):
    """You add 7. It should multiply."""
    return x + 7
