"""The mistakes in how a network is built and started."""

from grader.parts.mistakes.base import Mistake


class Initialisation(Mistake):
    """Glorot's starting weights."""

    SQUARE_ROOT_OMITTED = (
        "Your weights are too small: their scale falls with the sum of the fans, not with its root. The square root "
        "should cover the whole fraction."
    )
    BRACKETS_LOST = (
        "Your weights are huge, and grow with fan_out. Is it added after the division? The sum needs brackets."
    )
    FANS_MULTIPLIED = "Your bound follows the product of the fans. It should follow their sum."
    DEVIATION_AS_BOUND = (
        "Your bound is the standard deviation of the normal form. A uniform draw needs a bound sqrt(3) times that."
    )
    BOUND_AS_DEVIATION = (
        "You draw from a normal distribution with the bound as its standard deviation. Draw uniformly within it."
    )
    NORMAL_FOR_UNIFORM = (
        "Your weights have the right variance, but follow a normal distribution. This task asks for a uniform one."
    )
    WRONG_CONSTANT = (
        "Your scale follows the fans, but is off by a constant factor. The draw is uniform, from minus to plus the "
        "docstring's bound, with no gain."
    )
    FAN_IN_ONLY = "Your scale depends on fan_in alone, as in LeCun's or He's scheme. Glorot's uses both fans."
    FAN_OUT_ONLY = (
        "Your scale depends on fan_out alone. A weight's shape is [outputs, inputs, ...], and Glorot's uses both."
    )
    ONE_SIDED = "Your weights are not negative, but the range runs from minus the bound to plus the bound."
    KERNEL_AREA_OMITTED = (
        "Your Linear layers are right, but a convolution's fans must each count the kernel's height times its width."
    )
    CONVOLUTIONS_SKIPPED = "You leave the Conv2d layers' weights as they were."
    NESTED_LAYERS_SKIPPED = (
        "You miss layers that are nested inside others. They may lie at any depth, and the network may itself be one."
    )
    BARE_LAYER_SKIPPED = "When the network is itself one layer, you leave its weights as they were."
    FROZEN_LAYERS_SKIPPED = "You skip a layer that requires no gradient. Every Linear and Conv2d layer counts."
    OTHER_LAYERS_CHANGED = "You also change layers that are neither Linear nor Conv2d."
    BIASES_LEFT = "Some biases are left as they were. Set them to 0."
    BIASES_NOT_ZERO = "You set the biases to a constant other than 0."
    BIAS_ASSUMED = "Your code fails on a layer that has no bias. Its `bias` is then None."
    PARAMETER_REPLACED = (
        "You give the layers new Parameter objects, so an optimiser that holds the old ones would train nothing."
    )


class DuelingHead(Mistake):
    """Q-values from a state's value and its advantages."""

    NO_CENTRING = "You add V and A without centring A, so the network can shift any amount from one to the other."
    MEAN_OVER_EVERYTHING = (
        "You subtract one mean of the whole tensor, so a state's values depend on the rest of its batch. Each row "
        "needs its own mean."
    )
    MEAN_OVER_BATCH = "You average down the batch. Each row needs the mean of its own actions."
    MEAN_AXIS_DROPPED = (
        "Your row means line up with the columns and not the rows, as they do when their shape is [B]. Keep their axis."
    )
    VALUE_AXIS_DROPPED = (
        "Your state values line up with the columns and not the rows, as they do when their shape is [B]. Keep their "
        "axis."
    )
    MAX_FOR_MEAN = "You subtract each row's maximum. That is the paper's other variant; this task asks for the mean."
    MIN_FOR_MEAN = "You subtract each row's minimum, not its mean."
    ROW_SUM_FOR_MEAN = "You subtract each row's sum, not its mean."
    MEAN_DIVIDED_TWICE = "You divide the mean again, but a mean has been divided by the number of actions already."
    WRONG_DIVISOR = "You divide each row's sum by something other than A, the number of actions."
    TERM_SIGN_FLIPPED = "A sign is flipped. V and A are both added, and the mean of A is subtracted."
    VALUE_OMITTED = "The state's value drops out of your result. Add it once, and centre only A."
    RELU_ON_STREAMS = "You cut V or A off at 0, as a ReLU does, but both must be free to go negative."
    RELU_AND_MEAN_DIVIDED_TWICE = (
        "Two things: you cut V and A off at 0, and you divide the mean by the number of actions again."
    )
    MEAN_DETACHED = "No gradient flows through your mean. It is part of the network."


class LastLayer(Mistake):
    """What a network of values gives."""

    OUTPUT_SQUASHED = (
        "Your values are confined to a range, but a value can be any number. Does an activation, such as a ReLU, come "
        "last?"
    )
    ROWS_NOT_INDEPENDENT = (
        "The values that you give one state change from call to call. Does your network average over the batch, or is "
        "it still in training mode?"
    )
