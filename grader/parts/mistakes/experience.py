"""The mistakes in gathering, keeping and replaying steps."""

from grader.parts.mistakes.base import Mistake


class Stepping(Mistake):
    """The loop that steps and resets the environment."""

    STEP_BEFORE_RESET = "You call `env.step` before the first `env.reset`. Where would the episode start?"
    NO_RESET_AFTER_TERMINATION = "You keep stepping after an episode has terminated. What starts the next one?"
    NO_RESET_AFTER_TRUNCATION = (
        "You keep stepping after an episode was truncated. Which of the two flags end an episode?"
    )
    RESETS_MID_EPISODE = "You reset the environment while its episode is still going. When should a new one start?"
    SAME_SEED_EVERY_EPISODE = (
        "You give every reset the same seed, so every episode starts alike. Which reset needs the seed?"
    )
    INVALID_ACTION = "You take an action that this world does not have. Does it come from `env.action_space`?"
    PAST_THE_BUDGET = "You take more steps than `settings.steps` allows. Does your loop count every call of `env.step`?"
    STOPS_EARLY = "Your training ends long before its steps are used. What ends your outermost loop?"
    NOTHING_LEARNED = "What you return does not depend on what happens in `env`. Where does it learn from its steps?"


class Storage(Mistake):
    """What is stored of each step."""

    STATE_NOT_ADVANCED = (
        "Every step of an episode is learned as if it began in the episode's first state. Where does `state` move on?"
    )
    STATE_OVERWRITTEN = (
        "Your transitions begin in the state that they led to. Is `state` replaced before it is stored, or do you "
        "predict from the next states?"
    )
    STATES_SWAPPED = (
        "The state and the next state have changed places. Do you unpack a transition in the order that you stored it?"
    )
    RESET_OBSERVATION_DROPPED = (
        "A new episode begins, for your agent, in the state where the last one ended. Where does the observation from "
        "`env.reset` go?"
    )
    OBSERVATIONS_ROUNDED = (
        "Your agent learns only when the observations are whole numbers. What is the dtype of the array that holds "
        "them?"
    )
    OLD_ROLLOUTS_REUSED = "You go on learning from earlier rollouts. Is your storage emptied after each update?"
    FIELDS_SWAPPED = "Two of the fields come back in each other's places."
    TYPES_CHANGED = "Some fields come back in another type than was pushed. Take each field's type from the batch."
    STATES_FLATTENED = "The states come back in another shape than was pushed."
    NEXT_STATE_FROM_NEXT_SLOT = (
        "Your `next_states` are the states of other transitions. The next slot's state is something else, so store s' "
        "too."
    )
    KEEPS_A_REFERENCE = "You keep the caller's own tensors, which it then overwrites. Store a copy."
    LEARNS_FROM_THE_RESET_STEP = (
        "You learn from a step that never happened. After an episode ends, a vector environment's next `step` only "
        "resets it, and ignores the action. Leave that row out."
    )
    ANOTHER_ACTION_STORED = (
        "The action that you learn from is not the one that the environment was given. Which action do you store with "
        "each step?"
    )
    SCALED_ONLY_SOMETIMES = (
        "Your network gets scaled observations in one place and raw ones in another, so it takes one state for two. Is "
        "each of them scaled, once?"
    )


class Replay(Mistake):
    """Which transitions a replay memory holds and draws."""

    EMPTY_SLOTS_SAMPLED = (
        "What goes wrong is what a slot that was never filled would hold: action 0 in a state of zeros. Do you sample "
        "beyond what you have stored?"
    )
    SAMPLED_BELOW_POINTER = (
        "Once the buffer has wrapped round, you draw only from below the write position. The slots above it are full "
        "too."
    )
    ONE_SLOT_SHORT = "Your buffer holds one transition fewer than its capacity. Does it wrap round one slot early?"
    ONE_SLOT_OVER = "Your buffer holds one transition more than its capacity."
    MEMORY_NOT_LIMITED = "Your memory keeps transitions beyond its capacity. When it is full, the oldest should go."
    MEMORY_KEEPS_OLDEST = (
        "Your first transitions stay in use, and later ones are lost. When the memory is full, which transition makes "
        "room, and which slots do you sample?"
    )
    LEARNS_FROM_NEWEST_ONLY = (
        "You learn only from your newest transitions. Is each batch drawn at random from all of the last `memory`?"
    )
    FIELDS_SAMPLED_APART = (
        "A row of your sample mixes the fields of different transitions. Draw the indices once, for all the fields."
    )
    NOT_RANDOM = "Your draws are not independent: you return the same transitions each time, or a run of neighbours."
    MODULO_BIAS = (
        "Some transitions come up more often than others. Do you draw below the number pushed? Draw below the number "
        "stored."
    )
    WRONG_LENGTH = (
        "Your length is the capacity, the write position or the number of rows pushed. It should be how many are "
        "stored now."
    )
    SAMPLING_REMOVES = "Your buffer is shorter after sampling. The transitions should stay."
    ONE_STORAGE_FOR_ALL = (
        "A buffer of yours holds transitions that were pushed into another. Create the storage in `__init__`, not in "
        "the class or a default argument."
    )


class Priority(Mistake):
    """From TD errors to the chance of drawing each transition."""

    NO_ABSOLUTE_VALUE = (
        "A negative error gets less priority from you than a positive one of the same size. A surprise counts the same "
        "in either direction."
    )
    ERROR_SQUARED = "You square the error. The priority is its size, not its loss."
    ERRORS_CLIPPED = "You limit the errors or the priorities to 1. This task sets no limit."
    FLOOR_OMITTED = (
        "A transition with no error gets priority 0 from you, or all but 0, and would never be drawn again. Add "
        "`floor`."
    )
    FLOOR_IGNORED = "You add a constant of your own, not the `floor` that you are given."
    FLOOR_INSIDE = "You add `floor` before taking the absolute value, so it can cancel a negative error."
    FLOOR_AS_MINIMUM = "You raise small priorities to `floor`. It should be added to every one."
    FLOOR_ONLY_FOR_ZEROS = "You add `floor` only where the error is 0. It should be added to every one."
    EXPONENT_APPLIED = (
        "You raise the priorities to a power. The exponent alpha comes later, when they become probabilities."
    )
    NORMALISED = "You divide the priorities by their sum or their largest. Each should depend on its own error alone."
    ALPHA_OMITTED = "Alpha has no effect on your probabilities. At 0 it should make them all equal."
    ALPHA_IGNORED = "You use an exponent of your own, not the `alpha` that you are given."
    ALPHA_AS_A_FACTOR = "You multiply by alpha, which cancels in the division. It is an exponent."
    ALPHA_AFTER_NORMALISING = (
        "Your probabilities do not add up to 1, because what you divide by is not the sum of what you divide. Apply "
        "alpha first, and then divide by the sum."
    )
    ALPHA_TWICE = "You apply alpha twice. The priorities come without it, and it is needed once."
    WRONG_EXPONENT = "Your exponent is minus alpha or 1 - alpha. It should be alpha itself."
    SOFTMAX_FOR_SHARE = (
        "You take a softmax. Each probability is simply its share of the sum, so scaling all priorities changes "
        "nothing."
    )
    NOT_NORMALISED = "Your probabilities do not add up to 1. Divide by the sum."
    CONSTANT_ADDED = (
        "You add a constant that is large enough to distort the results for rare transitions. Every input is positive, "
        "so none is needed."
    )


class Importance(Mistake):
    """The weights that make up for uneven draws."""

    EXPONENT_SIGN = "Your weights grow with the probability. They should make up for it: the exponent is minus beta."
    BETA_OMITTED = "Beta has no effect on your weights. At 0 it should make them all 1."
    BETA_IGNORED = "You use an exponent of your own, not the `beta` that you are given."
    WEIGHTS_NOT_NORMALISED = "Your weights are not divided by the largest, so they can scale a step up."
    NORMALISED_BY_SUM = "You divide the weights by their sum or mean. Divide by the largest."
    NORMALISED_BY_SMALLEST = (
        "You divide by the smallest weight, which is that of the likeliest transition. Divide by the largest."
    )
    WEIGHTS_CLIPPED = "You cut the weights off at 1. Divide them all by the largest, which keeps their ratios."
    MEMORY_MAXIMUM = (
        "You divide by the largest weight in the whole memory. This task asks for the largest in the batch."
    )
    DRAWN_IGNORED = (
        "In the case shown, you return a weight for everything in the memory. Only the drawn transitions need one."
    )
    ORDER_LOST = (
        "Your weights come in the order of the memory. There should be one for each entry of `drawn`, in its order."
    )
