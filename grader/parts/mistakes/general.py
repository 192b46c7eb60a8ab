"""The mistakes that belong to no one part."""

from grader.parts.mistakes.base import Mistake


class Axes(Mistake):
    """Rows, columns and indices."""

    BROADCAST = (
        "Your numbers are those of every row combined with every other. A [B, 1] tensor beside a [B] one gives [B, B]: "
        "print the shapes."
    )
    BATCH_AXIS_SQUEEZED = (
        "With one row, your result loses its batch axis. If you use `squeeze`, tell it which axis to drop."
    )
    AVERAGED_OVER_BATCH = "You return the mean of the rows. Each row needs its own number."
    MAX_OVER_BATCH = (
        "Your maximum runs down a column, across the states. It should run along a row, over one state's actions."
    )
    MAX_OVER_EVERYTHING = (
        "You take one maximum over all the rows at once. Each state should depend on its own row alone."
    )
    ACTION_COUNT_FIXED = "You work with a fixed number of actions. It should come from the shape of what you are given."
    ONE_ACTION_FOR_THE_BATCH = "You use one action in every row. Each row needs its own."
    GATHER_ALONG_BATCH = (
        "An action picks a row of your values, as when `gather` runs along the batch. It should pick a column."
    )
    FIRST_ROW_FOR_ALL = (
        "You look every action up in the first row's values. Is your index of shape [1, B], where [B, 1] belongs?"
    )
    COLUMNS_FOR_ALL_ROWS = (
        "Every row gets the values of all B actions, as from `q[:, actions]`, so your result is [B, B]. Each row needs "
        "its own one."
    )


class Form(Mistake):
    """What an answer returns and leaves behind, whatever it computes."""

    WRONG_SHAPE = "What you return does not have the shape that the docstring asks for."
    WRONG_TYPE = "What you return is not of the type that the docstring asks for."
    WRONG_PARTS = "Your function does not return as many things as its docstring lists."
    RETURNS_NONE = "Your code returns None. Is a `return` missing?"
    RESULTS_SWAPPED = "You return the right things in the wrong order. Check it against the docstring."
    SIGN_FLIPPED = "Your result is minus what the docstring asks for."
    NO_EFFECT = (
        "What you should update does not change. Rebinding a name, or building a new object, leaves the caller's as it "
        "was: write into that."
    )
    CHANGES_ARGUMENT = (
        "Your code changes an argument that it should only read. Look for `+=`, `x[i] =`, or a method that works in "
        "place."
    )
    UNSTEADY = "Your code gives different answers to the same input. It should draw nothing, and remember nothing."
    RESEEDED = (
        "Every call gives the same result, where it should draw afresh. Do you seed a generator inside the function, "
        "or draw nothing?"
    )
    NOT_FINITE = (
        "Your result is infinite or NaN where it should be an ordinary number. Look for a division by 0, the logarithm "
        "of 0, or `exp` of a large number."
    )
    ANOTHER_ALGORITHM = (
        "You have written another algorithm than the one that the docstring describes. Which of its parts is missing, "
        "or extra?"
    )
