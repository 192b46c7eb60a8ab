"""The mistakes in a policy, and in the objective that improves it."""

from grader.parts.mistakes.base import Mistake


class Softmax(Mistake):
    """From logits to the log-probability of the action taken."""

    SOFTMAX_TWICE = "You take the softmax twice: probabilities are being passed where logits are expected."
    SOFTMAX_OVER_BATCH = "Your softmax runs down the batch. Each row's own actions should add up to 1."
    SOFTMAX_UNDERFLOWS = (
        "Your logarithm goes wrong when a probability is too small for a float. Go from logits to log-probabilities in "
        "one step, and add no constant."
    )
    LOGITS_FOR_LOG_PROBABILITIES = (
        "You weight the action's logit. It should be its log-probability, which depends on the whole row."
    )
    PROBABILITY_FOR_LOG = "You have the action's probability, or its density, where the logarithm of that belongs."
    GREEDY_ACTION = "You use each row's likeliest action, not the one that was taken."


class Gaussian(Mistake):
    """The log-density of a continuous action."""

    CONSTANT_MISSING = "The constant log(2 * pi) / 2 is missing from your log-density."
    CONSTANT_WRONG = "Your constant is wrong. Each part of the action loses log(2 * pi) / 2."
    CONSTANT_COUNTED_ONCE = "You subtract the constant once for a whole action. Each of its K parts has one."
    LOG_STD_TERM_MISSING = "The term -log_std is missing, so a wider policy would make every action likelier."
    LOG_STD_SIGN_FLIPPED = "You add `log_std`. A wider bell is lower, so it is subtracted."
    LOG_STD_TERM_SCALED = (
        "Your term -log_std is off by a factor of 2. Are the variance and the standard deviation mixed up?"
    )
    LOG_STD_SUMMED_OVER_ROWS = (
        "When each row has its own `log_std`, you subtract those of all the rows from each of them."
    )
    LOG_STD_CLAMPED = "You hold `log_std` within narrower limits than the docstring's. Use it as it is given."
    LOG_STD_AS_STD = "You use `log_std` as the standard deviation itself. It is the logarithm of that."
    STD_FOR_LOG_STD = "You subtract the standard deviation. It should be its logarithm."
    STD_FOR_VARIANCE = "You divide the squared gap by the standard deviation. It should be by its square, the variance."
    VARIANCE_FOR_STD = (
        "You divide the squared gap by the variance squared. The standard deviation is squared once too often."
    )
    TAKEN_AS_LOG_VARIANCE = "You treat exp(log_std) as the variance. It is the standard deviation."
    MULTIPLIED_BY_VARIANCE = "You multiply the squared gap by the variance. Does your denominator need brackets?"
    GAP_NOT_SCALED = "You do not divide the gap to the mean by the standard deviation."
    HALF_MISPLACED = "Your squared term is off by a factor of 2. It is halved once, after squaring."
    SQUARE_MISSING = "You do not square the gap to the mean."
    SQUARE_ADDED = "Your log-density rises as an action moves away from the mean. Check the sign of the squared term."
    DENSITY_UNDERFLOWS = (
        "Your result goes wrong where the density is too small for a float. Work in logarithms throughout."
    )
    CONSTANT_ADDED_TO_STD = (
        "Your result is off when the standard deviation is small. Do you add a constant to it? exp is never 0."
    )
    PARTS_NOT_SUMMED = (
        "You do not add up the log-densities of an action's parts. Their densities multiply, so the whole action's "
        "logarithm is the sum."
    )
    PRODUCT_FOR_SUM = (
        "You multiply the parts' log-densities. It is the densities that multiply, so their logarithms add up."
    )
    SUMMED_OVER_ROWS = "Your sum runs down the batch. It should run over the parts of each row's action."
    ONE_PART_LEARNED = "Only one part of your action is learned. Does the log-probability count all K parts?"


class Ratio(Mistake):
    """PPO's ratio of new probability to old, and its clip."""

    RATIO_INVERTED = "Your ratio is upside down. It is the new probability over the old one."
    EXP_MISSING = "You use the difference of the log-probabilities as the ratio. That is the ratio's logarithm."
    LOGARITHMS_DIVIDED = (
        "You divide one log-probability by the other. To divide probabilities, subtract their logarithms."
    )
    PROBABILITIES_SUBTRACTED = (
        "You subtract one probability from the other. Subtract their logarithms, and then take exp."
    )
    PROBABILITIES_UNDERFLOW = (
        "Your ratio goes wrong when a probability is too small for a float. Subtract the logarithms before exp."
    )
    OLD_POLICY_UNUSED = "You use the new probability itself as the ratio. `old_log_probs` has no effect."
    UPDATE_NOT_LIMITED = (
        "The clip does not hold the policy near the old one. Do the old log-probabilities stay fixed, and do you take "
        "the smaller of the plain term and the one clipped at both ends?"
    )
    MINIMUM_MISSING = (
        "A move the wrong way costs nothing past the clip, so the policy is never pulled back. Do you take the smaller "
        "of the clipped term and the plain one?"
    )
    MAX_FOR_MIN = "You take the larger of the two terms. The objective is the pessimistic one."
    MINIMUM_OF_THE_RATIOS = (
        "In effect you only cap the ratio at 1 + clip, which is wrong for a negative advantage. Is your minimum taken "
        "before you multiply by the advantage?"
    )
    MINIMUM_OF_THE_MEANS = "You average each term first and then take the smaller. The minimum is taken row by row."
    MINIMUM_OVER_ROWS = "You return the smallest term of the whole batch. It should be the mean over the rows."
    CLIPPED_ON_ONE_SIDE = "Only one end of your clip has an effect. The ratio is held between 1 - clip and 1 + clip."
    WRONG_LIMITS = "You hold the ratio between the wrong limits. They are 1 - clip and 1 + clip, in that order."
    CLIP_IGNORED = "You clip at a number of your own, not at the `clip` that you are given."
    PRODUCT_CLIPPED = "You clip the ratio times the advantage. Clip the ratio alone, and then multiply."
    ADVANTAGE_MISSING_FROM_A_TERM = "Your clipped term is not multiplied by the advantage."
    LEARNS_FROM_CLIPPED_ACTIONS = (
        "Your update goes wrong when actions fall outside the Box. Do you store each action as it was drawn, or "
        "clipped?"
    )
    RATIO_MISSING = (
        "You take several steps on the same rows with no ratio of new probability to old. After the first, they come "
        "from a policy that you no longer have."
    )
    OLD_PROBABILITY_WRONG = (
        "Your ratio is not 1 while the policy is still the one that acted. Is the old log-probability that of the same "
        "action, in the same state?"
    )
    OLD_POLICY_RECOMPUTED = (
        "Your old log-probabilities change as the policy does, so the clip holds nothing. They should stay as they "
        "were when the actions were taken."
    )


class Entropy(Mistake):
    """The bonus that keeps a policy wide."""

    ENTROPY_PENALISED = "You penalise entropy. It is a bonus, so more of it should lower the loss."
    ENTROPY_OMITTED = "The entropy bonus is missing from your loss."
    ENTROPY_WEIGHT_IGNORED = "Your entropy bonus does not depend on the `entropy_weight` that you are given."
    ENTROPY_MISREDUCED = "Your entropy is reduced the wrong way: sum over a row's actions, then average over the rows."
    ENTROPY_OF_ONE_ACTION = "Your entropy counts only the action taken. It is a sum over all of a row's actions."


class Actor(Mistake):
    """The network that gives a continuous policy, and the actions drawn from it."""

    OBJECTIVE_MINIMISED = (
        "Your updates would make the better actions less likely. Check the signs of the loss and of the advantage, and "
        "which way up any ratio is."
    )
    ACTOR_NOT_TRAINED = (
        "The objective does not train your actor. Does an optimiser hold its parameters, and do the new log- "
        "probabilities carry a gradient while the old ones carry none?"
    )
    LOG_STD_RETURNED = "Your actor returns the logarithm of its standard deviation. Is an `exp` missing?"
    STD_STARTS_WRONG = "Your standard deviation does not start between 0.4 and 1.2. What does its logarithm start at?"
    STD_NOT_LEARNED = (
        "The rewards have no effect on your standard deviation. Is it a parameter that an optimiser holds?"
    )
    MEAN_LIMITED = "Your mean cannot reach every action of the Box. Does its last layer have an activation?"
    ACTIONS_NOT_DRAWN = (
        "You take the same action every time, so there are no better and worse ones to learn from. Where is it drawn?"
    )
    ACTIONS_HELD_WITHIN_1 = (
        "Your actions never leave -1 to 1, though the Box is wider. Do you squash them, or clip them to fixed bounds?"
    )
    ACTIONS_FROM_ANOTHER_DISTRIBUTION = (
        "Your actions do not follow the Gaussian that your actor returns. Is each one the mean plus the standard "
        "deviation, not the variance, times normal noise?"
    )
    ONE_DRAW_FOR_ALL_PARTS = "All the parts of your action get the same noise. Does each have a draw of its own?"
    ACTS_WITH_THE_FIRST_POLICY = (
        "Your actor learns, but your actions still come from the policy that you began with. Is there a copy of it "
        "that is never brought up to date?"
    )
    SCORES_ANOTHER_ACTION = (
        "You take the log-probability of an action that was not the one taken. Do you draw a new one? The advantage "
        "belongs to the action that earned it."
    )
    ACTS_WITH_ANOTHER_NETWORK = (
        "Your first actions are drawn by another network than the one that learns from them. If you act with a copy, "
        "does it start with the same weights?"
    )
