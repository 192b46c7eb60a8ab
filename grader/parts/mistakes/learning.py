"""The mistakes in moving a table or a network towards its targets."""

from grader.parts.mistakes.base import Mistake


class TableUpdate(Mistake):
    """The update of one cell of a table."""

    LEARNING_RATE_FORGOTTEN = "You jump all the way to the target. Alpha says how much of the way to go."
    SWAPPED_ALPHA = "You have alpha and 1 - alpha swapped. A small alpha should leave the cell almost as it was."
    ALPHA_AND_GAMMA_SWAPPED = "You have alpha and gamma swapped. Gamma discounts the future, and alpha sizes the step."
    OLD_ESTIMATE_NOT_SUBTRACTED = (
        "You add alpha times the target, not times the error. The error is the target minus the old estimate."
    )
    OLD_ESTIMATE_COUNTED_TWICE = (
        "The old estimate is counted twice. Use either the `+=` form or the (1 - alpha) form, not parts of both."
    )
    OVERWRITTEN_BY_CORRECTION = "You store the correction itself. It should be added to the old estimate."
    ZERO_SKIPPED = "Nothing happens when the action or the state is 0. In Python, `if action:` is false for 0."
    ZERO_REWARD_SKIPPED = "Nothing happens when the reward is 0. The next state's value is still worth learning from."
    WHOLE_ROW_UPDATED = "You move every action's value in s. Only the action taken has been tried."
    NEXT_ACTION_UPDATED = "You update the cell q[s, a']. The reward came from a, so it is q[s, a] that learns."


class Loss(Mistake):
    """From predictions and targets to one number."""

    SUM_FOR_MEAN = "You add up the rows. The docstring asks for their mean."
    NOT_AVERAGED = "You return a loss for each row. Reduce them to one number."
    STRAY_HALF = "You halve the loss. The docstring has no such factor."
    OTHER_LOSS = "You use the Huber or the absolute loss. This task asks for the squared error."
    ERROR_NOT_SQUARED = "You average the errors without squaring them, so those of opposite signs cancel."
    SQUARED_AFTER_AVERAGING = (
        "You square the mean error, so errors of opposite signs cancel. Square each row's error first."
    )
    ROOT_TAKEN = "You take the square root of the mean squared error. The docstring takes none."
    LOSS_HAS_NO_FLOOR = (
        "Your values run away even when the target is just the reward. Is your loss smallest where prediction and "
        "target agree?"
    )
    ROWS_MIXED = (
        "Your values are averages over unrelated transitions. Does a [B, 1] tensor meet a [B] one in your target or "
        "loss, or are the fields of a batch drawn separately?"
    )
    ACTION_NOT_THE_ONE_TAKEN = (
        "A target does not train just the action that earned it. Is your prediction, row by row, the Q-value of the "
        "action that was taken?"
    )
    AVERAGED_OVER_ACTIONS = (
        "Your loss is A times too small. Do you average over B x A entries, of which only B have an error?"
    )
    TERMINAL_ROWS_DROPPED = (
        "Rows that terminated do not count in your loss. Their targets are ready, and they count like any other."
    )
    WEIGHTS_UNUSED = "The weights have no effect on your loss."
    WEIGHTS_AFTER_AVERAGING = (
        "Each row is not getting its own weight. Either the loss is already averaged when you weight it, or a [B, 1] "
        "tensor meets a [B] one."
    )
    WEIGHT_INSIDE_SQUARE = "Each weight counts twice in your loss, as it does inside the square."
    WEIGHTS_RESCALED = "You divide the weights by the largest. Use them as they are given."
    DIVIDED_BY_WEIGHTS = "You divide by the sum of the weights. The mean is over the B rows."
    LOSS_AFTER_STEP = "You return the loss from after the step. It should be the one that you went backward from."
    LOSS_NOT_A_FLOAT = "What you return is not a Python float. A tensor of one number gives one with `item()`."


class Gradient(Mistake):
    """Where gradients flow."""

    CARRIES_GRADIENT = "Your result carries a gradient, and should be a constant. Use `torch.no_grad()` or `detach()`."
    GRADIENT_LOST = (
        "Some or all of the gradient is cut, so a network could not learn from your result. Look for `detach`, "
        "`no_grad`, `item`, NumPy or `torch.tensor(...)` on the way to it."
    )
    GRADIENT_THROUGH_TARGET = (
        "The gradient also flows through the target, which drags it towards the prediction. Make the target a constant."
    )
    DETACH_MISSING = (
        "The gradient also flows through something that should be a constant here. Which part needs `detach()` or "
        "`torch.no_grad()`?"
    )
    WRONG_SIDE_DETACHED = "The gradient flows through V(s') and not through V(s). It should be the other way round."
    ADVANTAGE_NOT_DETACHED = "The gradient also flows into `advantages`, so the actor's loss would train the critic."
    OLD_POLICY_NOT_DETACHED = "The gradient also flows into `old_log_probs`, where it would cancel the policy's own."
    CONSTANTS_NOT_DETACHED = "The gradient also flows into `old_log_probs` and `advantages`. Both are constants here."
    BACKWARD_CALLED = (
        "You go backward through your result, so its gradient is used up or would be counted twice. Leave that to the "
        "caller."
    )
    GRADIENT_NOT_STORED = "You leave no gradient in `.grad`, where the docstring asks for one. Is `backward()` called?"
    LEFT_IN_EVAL_MODE = (
        "You leave a network in eval mode, which would switch off its dropout for the rest of the training. To stop "
        "gradients, use `torch.no_grad()`."
    )
    LEFT_IN_TRAINING_MODE = (
        "A network that came in eval mode is left in training mode. Leave its mode alone, or put back the one that it "
        "had."
    )
    ACTION_NOT_DETACHED = (
        "The action that you score carries a gradient, which cancels that of its log-probability. Here it is a "
        "constant: use `sample`, not `rsample`."
    )


class Optimiser(Mistake):
    """The steps of an optimiser, and how often they are taken."""

    NEVER_UPDATES = (
        "Your network does not move. Is `step()` called, after `zero_grad()` and then `backward()`, and can any "
        "condition around it come true?"
    )
    STEP_WITHOUT_GRADIENT = (
        "Your optimiser steps with no gradient. Does it hold the network that the loss comes from, and does `backward` "
        "come between `zero_grad` and `step`?"
    )
    STEP_BEFORE_BACKWARD = "Each call applies the gradient of the call before. Go backward first, and then step."
    GRADIENTS_NOT_CLEARED = "Each update also uses the gradients of all the batches before it. Where are they cleared?"
    OPTIMISER_REBUILT = (
        "Your steps keep no momentum or running average from the ones before. Do you build a new optimiser again and "
        "again, or move the weights yourself?"
    )
    TWO_STEPS = "You take two optimiser steps on each call."
    GRADIENT_ASCENT = (
        "Your step moves the predictions away from their targets. An optimiser lowers what you call `backward` on."
    )
    GRADIENT_CLIPPED = "You clip the gradient. This task does not."
    LEARNING_RATE_IGNORED = "You learn at a rate of your own, not at the one that you are given."
    UPDATES_TOO_RARELY = (
        "You update far less often than once for every `learn_every` steps. What does the condition around it count?"
    )
    TOO_FEW_UPDATES = "You make fewer updates than the settings ask for. Does every rollout get all `epochs` passes?"
    LAST_ROLLOUT_UNUSED = "You do not learn from the last rollout. Does the update come before your loop ends?"
    ROLLOUT_PARTLY_USED = "You learn only from the first steps of each rollout. Does a pass visit every minibatch?"
    CRITIC_NOT_TRAINED = (
        "Your critic never changes. Does an optimiser hold its parameters, and does its loss carry their gradient?"
    )
    WEIGHTS_LEFT_OUT = (
        "Some weights that your loss trains are never stepped. Does an optimiser hold all of them, and is its `step` "
        "called?"
    )
    CLIPS_NO_GRADIENT = "You clip when there is no new gradient to clip. It belongs between `backward` and `step`."


class TargetNetwork(Mistake):
    """The copy that lags behind the online network."""

    NO_TARGET_NETWORK = (
        "Your targets follow the online network with no lag. Do they come from a separate copy, which is updated only "
        "now and then, or which keeps 1 - tau of itself?"
    )
    FUTURE_NEVER_ARRIVES = (
        "What a network learns never reaches the targets. Is each target network ever updated, in a way that writes "
        "into its weights, and is its value added to the target?"
    )
    TARGET_UPDATE_REVERSED = (
        "Updating the target network throws away what the online network has learned. Which way does your update copy?"
    )
    SWAPPED_TAU = "You have tau and 1 - tau swapped. A small tau should leave the target network almost where it was."
    TAU_IGNORED = "You blend by a constant of your own, not by the `tau` that you are given."
    HARD_COPY = "You copy the online network outright, even when tau is small. That is a hard update."
    DECAY_MISSING = "You add tau times the online weights but keep all of the target's, so they grow without bound."
    ONLINE_UNWEIGHTED = "You shrink the target's weights but add the online ones in full. Both need their weight."
    OLD_TARGET_DROPPED = "You set the target to tau times the online weights, and keep nothing of what it held."
    OLD_TARGET_COUNTED_TWICE = "You add the blend to the target's weights. It should replace them."
    MOVES_AWAY = "Your target network moves away from the online one. It should close a share tau of the gap."
    BLENDED_TWICE = "You blend every parameter twice on one call."
    SHARED_LAYER_BLENDED_TWICE = (
        "A layer that the network uses in two places is blended twice. `state_dict()` lists it under each name, and "
        "`parameters()` once."
    )
    PARAMETERS_SKIPPED = (
        "Some of the target's tensors are updated and others are left behind. Biases, nested layers, frozen ones and "
        "layers of every kind count too."
    )
    BUFFERS_SKIPPED = (
        "You copy the parameters but not all the buffers, such as BatchNorm's running statistics and count of batches."
    )
    INTEGER_BUFFER_BLENDED = (
        "You do arithmetic in place on an integer buffer, such as BatchNorm's count of batches. Only the parameters "
        "need to move."
    )
    STORAGE_SHARED = (
        "The two networks now share their tensors, so the target would move with every step of learning. Copy the "
        "values."
    )
    BUFFERS_SHARED = (
        "Where a layer has buffers, the two networks now share a tensor. Copy the values of the buffers too."
    )
    RETURNS_ANOTHER_NETWORK = (
        "Your agent acts on what it has learned, but what you return has not learned it. Is it the online network?"
    )
    SHARES_DO_NOT_ADD_UP = (
        "The shares of the old target network and of the online one do not add up to 1. They are 1 - tau and tau."
    )
    STARTS_APART = (
        "Your target network does not start as a copy of the online one, and a soft update takes long to close the "
        "gap. Copy the weights once, at the start."
    )
    FOLLOWS_ANOTHER_NETWORK = (
        "A target network is pulled towards an online network that is not its own. Is each paired with the one that it "
        "copied?"
    )
    TARGET_IN_THE_OPTIMISER = (
        "An optimiser moves your target network. Only its own update should: which parameters does the optimiser hold?"
    )
