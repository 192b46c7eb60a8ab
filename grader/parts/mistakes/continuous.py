"""The mistakes in DDPG, TD3 and SAC, whose actor learns from the slope of a critic."""

from grader.parts.mistakes.base import Mistake


class Climbing(Mistake):
    """The actor's loss, which is minus the critic's value of the actor's action."""

    STORED_ACTION_VALUED = (
        "Your actor's loss values the stored actions, which the actor cannot change. It should value the actor's own "
        "action in each state."
    )
    ACTION_DETACHED = (
        "No gradient flows from the critic's value back into the actor's action. Look for `detach` or `no_grad` on the "
        "way."
    )
    CRITIC_DETACHED = (
        "The critic's value is a constant in your actor's loss, so the actor cannot learn which actions are better. "
        "Look for `detach` or `no_grad`."
    )
    DRAW_NOT_REPARAMETERISED = (
        "Your action is drawn in a way that passes no gradient, so the critic cannot teach the actor. Use `rsample`, "
        "or the mean plus the deviation times noise."
    )
    ACTION_FOR_ANOTHER_STATE = (
        "Your actor's loss values, in one state, the action that the actor chose for another. Both networks should see "
        "the same states."
    )
    TARGET_ACTOR_TRAINED = (
        "Your actor's loss takes its actions from the target actor, so the online one gets no gradient."
    )
    TARGET_CRITIC_CLIMBED = "Your actor climbs the target critic, which lags behind. It should climb the online one."
    ACTOR_LOSS_TRAINS_CRITIC = (
        "Your actor's loss also moves the critic, which learns to overrate the actor's actions. Which parameters does "
        "that optimiser hold?"
    )
    ACTION_SCALES_DIFFER = (
        "The actions that your actor gives your critic do not span the same range as the stored ones do. Are the "
        "actor's, the stored ones and those of any warm-up all on one scale?"
    )


class NextAction(Mistake):
    """The action at which a target values the next state."""

    NEXT_ACTION_FOR_THE_STATE = (
        "Your target values the next state at the action that the actor chose for another state. The actor should see "
        "s' too."
    )
    ONLINE_ACTOR_IN_THE_TARGET = (
        "Your target's next action comes from the online actor, though you keep a target actor. Which is there to hold "
        "the target still?"
    )
    NOISY_ACTION_NOT_CLIPPED = (
        "You add noise to the target's action and do not clip the sum, so the critic is asked about actions that do "
        "not exist."
    )


class Smoothing(Mistake):
    """TD3's noise on the action in its target."""

    NOISE_OMITTED = "The noise has no effect on your result. It should be added to the action."
    NOISE_SUBTRACTED = "You subtract the noise from the action. The docstring adds it."
    NOISE_NOT_CLIPPED = "You add the noise as it was drawn. Hold it between -noise_clip and noise_clip first."
    NOISE_CLIPPED_ON_ONE_SIDE = "You limit the noise on one side only. It is held between -noise_clip and noise_clip."
    NOISE_CLIP_IGNORED = "You clip the noise at a number of your own, not at the `noise_clip` that you are given."
    SUM_CLIPPED_AS_NOISE = "You hold the noisy action within `noise_clip`. That limit is for the noise alone."
    BOUNDS_IGNORED = "You do not hold each part of the action within its own `low` and `high`. Which bounds do you use?"


class TwoCritics(Mistake):
    """Twin critics, of which the lower one counts."""

    HIGHER_CRITIC = "You take the higher of the two critics' values. The lower one is what keeps errors from adding up."
    CRITICS_AVERAGED = (
        "Your target takes the mean of the two critics' values. The lower one is what keeps errors from adding up."
    )
    SECOND_CRITIC_MISSING = (
        "Only one critic's value counts. There should be two, and the lower of their values should count."
    )
    MINIMUM_OVER_THE_BATCH = "You take one minimum for the whole batch. Each row needs the lower of its own two values."


class Squashing(Mistake):
    """The log-probability of a Gaussian draw that tanh has squashed, and its place in SAC's target."""

    CORRECTION_MISSING = (
        "Your log-probability is that of the draw before tanh. Squashing changes the density: subtract log(1 - "
        "tanh(u)^2)."
    )
    CORRECTION_ADDED = "You add log(1 - tanh(u)^2) to the log-probability. It should be subtracted."
    CORRECTION_UNDERFLOWS = (
        "Your correction goes wrong where tanh(u) is close to 1 or -1. Use a form of log(1 - tanh(u)^2) that needs "
        "neither that difference nor a small constant."
    )
    CORRECTION_MISFORMED = (
        "Your correction is not log(1 - tanh(u)^2). Check its logarithm, its square and its one tanh."
    )
    CORRECTION_NOT_SUMMED = "You average the correction over an action's parts. Each part has its own, and they add up."
    DENSITY_OF_THE_SQUASHED_ACTION = (
        "You take the Gaussian's density at the squashed action. It should be at the draw, before tanh."
    )
    LOG_PROBABILITY_WRONG = (
        "Your entropy term is not the log-probability of the action. That is the Gaussian's log-density at the draw u, "
        "less log(1 - tanh(u)^2)."
    )
    ENTROPY_MISSING_FROM_THE_TARGET = (
        "Your critic's target has no entropy term. In SAC the next state is worth Q(s', a') less alpha times log "
        "pi(a'|s')."
    )
    ENTROPY_SUBTRACTED_IN_THE_TARGET = (
        "Your target adds alpha times log pi(a'|s'), which penalises entropy. It should be subtracted."
    )
    ENTROPY_NOT_DISCOUNTED = "Your entropy term is not multiplied by gamma. It is part of the next state's value."
    ENTROPY_AFTER_TERMINATION = (
        "Your target keeps the entropy term where the episode terminated. It belongs to the next state's value, inside "
        "the mask."
    )


class Temperature(Mistake):
    """SAC's learned weight of the entropy, alpha."""

    TEMPERATURE_SIGN_FLIPPED = (
        "Your alpha falls when the entropy is below its target, and rises when it is above. Check the sign of its loss."
    )
    TEMPERATURE_IGNORED = "Your entropy term does not depend on the `alpha` that you are given."
    ALPHA_FOR_ITS_LOGARITHM = "Your loss has alpha as its factor. The docstring's has `log_alpha` itself."
    TARGET_ENTROPY_IGNORED = "`target_entropy` has no effect on your loss."
    TARGET_ENTROPY_NEGATED = (
        "You compare the entropy with minus `target_entropy`. The entropy is minus the log-density."
    )
    TEMPERATURE_LOSS_TRAINS_ACTOR = "Your loss passes a gradient into `log_probs`, so it would move the actor too."
    TARGET_ENTROPY_POSITIVE = (
        "The entropy that your alpha aims at is plus the number of the action's parts. It should be minus that number."
    )
