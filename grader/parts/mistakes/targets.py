"""The mistakes in a target, such as r + gamma * value(s'), and in a sum of those over steps."""

from grader.parts.mistakes.base import Mistake


class Rewards(Mistake):
    """The reward of a step."""

    REWARD_OMITTED = "The reward is missing from your target."
    REWARD_NEGATED = "You take rewards for costs. What sign does the reward have in your target and your loss?"
    REWARDS_CLIPPED = "Your rewards never go beyond -1 and 1, as in the Atari agents. Take them as they are given."
    REWARDS_ROUNDED = "Your rewards lose their fractions. Are they kept in an array or tensor of integers?"
    REWARDS_SCALED = (
        "Your values are in proportion to the true ones, but of another size. Is the reward or the target rescaled?"
    )
    REWARDS_CHANGED = (
        "You learn from other rewards than `env` gave. Are they clipped, rescaled, negated or stored as whole numbers?"
    )
    RETURN_FOR_REWARD = "You store the episode's total so far as the reward. What did this one step pay?"
    REWARDS_OVERWRITTEN = "You change the rewards in place, and the caller still needs them. Build a new tensor."
    REWARD_OF_ANOTHER_STEP = (
        "Each step is learned with the reward of its neighbour. Which reward did the step itself return?"
    )


class Discount(Mistake):
    """Gamma."""

    GAMMA_OMITTED = "What comes after a step is not discounted. Where does gamma come in?"
    GAMMA_IGNORED = "You discount by a constant of your own, not by the `gamma` that you are given."
    GAMMA_TWICE = "You discount the next state's value twice. It is one step away, so gamma comes in once."
    GAMMA_COMPLEMENTED = "You discount by 1 - gamma. Gamma is the share of the future that is kept."
    WRONG_GAMMA = (
        "Your values fit another discount than the `gamma` that you are given. Is it left out, applied twice, or a "
        "number of your own?"
    )
    REWARD_DISCOUNTED = "You discount a step's own reward. It arrives now, so only what comes after it is discounted."
    LAM_AS_THE_DISCOUNT = (
        "`lam` discounts the next state's value, which only `gamma` should. Are the two swapped, or is `lam` in the TD "
        "error?"
    )
    FUTURE_INFLATED = (
        "The next state's value counts for more than it is worth, so values grow without bound. It should be "
        "multiplied by gamma, once."
    )
    WINDOW_NOT_DISCOUNTED_IN_FULL = (
        "The value that follows n rewards is not discounted by gamma to the power n. How many steps away is it?"
    )
    WINDOW_REWARDS_MISWEIGHTED = (
        "The rewards of your n steps are not discounted. The one that comes k steps later counts gamma to the power k."
    )


class EpisodeEnd(Mistake):
    """The flags `terminated` and `truncated`, and the end of a rollout."""

    TERMINATION_IGNORED = (
        "You add the next state's value even where the episode terminated. What can follow a terminal step?"
    )
    TERMINATION_INVERTED = (
        "You add the future only where the episode ended, and drop it everywhere else. Is your mask the right way "
        "round?"
    )
    TRUNCATION_AS_TERMINATION = (
        "You treat truncation as termination. When only the clock ran out, the next state still has a value."
    )
    FLAGS_SWAPPED = (
        "You drop the next state's value where the episode was truncated, and keep it where it terminated. Which flag "
        "is which?"
    )
    TRUNCATION_OVERRIDES_TERMINATION = (
        "You add the next state's value to a step that both terminated and was truncated. `terminated` alone decides."
    )
    BOTH_FLAGS_REQUIRED = (
        "You drop the future only where both flags are set. A step that terminated has none, whatever the clock says."
    )
    BOTH_FLAGS_CANCEL = (
        "Your sum goes wrong at a step that has both flags. Such a step ends its episode like any other."
    )
    EPISODE_ENDS_IGNORED = (
        "Your values run on past the ends of episodes, into the next one. Where do the two flags come in?"
    )
    FLAGS_ONE_STEP_OFF = (
        "You cut off the future one step away from the end of the episode. The flags of step t say whether step t is "
        "its episode's last."
    )
    BITWISE_NOT_ON_INTEGERS = (
        "Your mask is not 1 and 0, but what `~` makes of an integer or of a Python bool, where it flips every bit. "
        "Negate a tensor while it is bool, and a single flag with `not`."
    )
    FLAGS_AS_INDICES = (
        "You drop the next state's value in rows 0 and 1, not in the rows that terminated. That is what indexing with "
        "integer flags does: a mask must stay bool."
    )
    ONE_FLAG_FOR_THE_BATCH = (
        "You keep or drop the next state's value for the whole batch at once. Each row has its own flag."
    )
    TERMINAL_STATE_ZEROED = (
        "Where the episode terminated, you add the network's value of a state of zeros, which is not 0. Mask the "
        "value, not the state."
    )
    TERMINAL_REWARD_DROPPED = (
        "The reward of a step that ends its episode counts for nothing. Such a step has no future, but it still pays."
    )
    MASK_COVERS_TOO_MUCH = (
        "Where the episode terminated you drop V(s) too. Only V(s') goes: the reward and V(s) still count there."
    )
    TERMINATED_STEPS_WRONG = (
        "Your updates go wrong at steps that terminate. Is such a step stored and learned from like any other, with "
        "its own reward as its whole target?"
    )
    TRUNCATED_STEPS_WRONG = (
        "Your updates go wrong only at steps that are truncated. Is such a step learned from like any other?"
    )
    LAST_STEPS_WRONG = (
        "Your updates go wrong only at the last step of an episode. Is that step stored, as it happened, before you "
        "start the next episode?"
    )
    FUTURE_OF_THE_NEXT_EPISODE = (
        "After a truncated step you add the value of the next episode's first state. Which observation did that step "
        "itself return?"
    )
    NEXT_VALUES_UNUSED = (
        "You take V(s') from the next row of `values`. Where an episode or the rollout ends, only `next_values` has it."
    )
    ROLLOUT_END_AS_TERMINATION = (
        "You treat the last step of a rollout as if it had no future. Its episode goes on: what is the next state "
        "worth?"
    )
    ROLLOUT_END_WRONG_STATE = (
        "At the last step of a rollout you add the value of that step's own state. Which state comes after it?"
    )
    ROLLOUT_END_IGNORES_FLAGS = (
        "At the last step of a rollout you add a next state's value even if that step terminated. Is it masked too?"
    )


class Future(Mistake):
    """The value of the next state."""

    FUTURE_OMITTED = "The next state's value is missing from your target, even where the episode goes on."
    FUTURE_SUBTRACTED = "You subtract the next state's value from the reward. It should be added."
    STATE_FOR_NEXT_STATE = (
        "You add the value of the state s that a step began in. It should be that of the next state s'."
    )
    STATE_FOR_NEXT_STATE_AND_TERMINAL_INVERTED = (
        "Two things: you bootstrap from s where s' belongs, and your terminal flag is inverted."
    )
    NEXT_STATE_ZERO_AS_TERMINAL = (
        "You drop the next state's value when that state is 0. In Python, `if next_state:` is false for 0."
    )
    ERROR_FOR_TARGET = "You subtract Q(s, a), which gives the TD error. This task asks for the target alone."
    INDEX_FOR_VALUE = (
        "You add the number of an action, where its value belongs. `argmax` gives the first, and `max` the second."
    )
    MEAN_FOR_MAX = (
        "You value a state by the average of its actions, as taking one at random would. The rule takes the best one."
    )
    SUM_FOR_MAX = "You add up the values of a state's actions. Only the best of them counts."
    MIN_FOR_MAX = "You value a state by its worst action. Which action does the rule ask for?"
    SOFT_MAXIMUM = "You take a soft maximum, in which every action counts a little. Here only the best one counts."
    MAX_CLAMPED = (
        "Your value of a state has a floor, such as 0. When every action is bad, even the best may be far below that."
    )
    TIES_ADDED_UP = "Where several actions are tied for best, you add up their values. Only one of them is taken."
    MAX_FOR_NEXT_ACTION = "You value the best next action, as Q-learning does. SARSA values the one really taken."
    ACTION_FOR_NEXT_ACTION = (
        "You value the next state by the action just taken, a. Which action does the rule ask for in s'?"
    )
    FRESH_NEXT_ACTION = (
        "Your answer changes from call to call. Are you drawing a new action? Use the next action that you are given."
    )
    EXPECTED_SARSA = "You average over the next actions, as Expected SARSA does. SARSA values the one really taken."
    NEXT_ACTION_ZERO_AS_TERMINAL = (
        "You drop the next state's value when the next action is 0. In Python, `if next_action:` is false for 0."
    )
    NEXT_ACTION_NOT_TAKEN = (
        "Your target values a next action that is neither the best one nor the one that you then take. Is the action "
        "that you chose for it carried to the next step?"
    )
    ACTIONS_NOT_WEIGHTED = (
        "You value the next state by all its actions alike. Each should count as much as the policy's probability of "
        "it."
    )


class TwoEstimates(Mistake):
    """Two networks or tables, of which one may pick the next action and the other value it."""

    ONLINE_NETWORK_BOOTSTRAPS = (
        "The next state's value in your target comes from an online network. Which network is there to hold the "
        "target still?"
    )
    DOUBLE_DQN = "Your numbers are those of Double DQN. Here one network both picks the action and values it."
    PLAIN_DQN = "Your numbers are those of plain DQN. Which network does your argmax read?"
    NETWORKS_SWAPPED = (
        "Your target network picks the next action, and your online network values it. The value should come from the "
        "target network."
    )
    NETWORKS_COMBINED = (
        "Your value of the next state is made from both networks' values. It should be one of the target network's."
    )
    OTHER_TABLES_MAXIMUM = "The other table both picks the action and values it. The learner should pick."
    PLAIN_Q_LEARNING = (
        "Your numbers are those of plain Q-learning: the learner values its own pick. Ask the other table."
    )
    TABLES_SWAPPED = "The tables have swapped roles: the other one picks the action and the learner values it."
    BOTH_SELECT = (
        "You pick the next action by the sum or mean of the two estimates. The one that is learning should pick alone."
    )
    SELECTED_IN_STATE = "You pick the best action in s, but it is to be taken in the next state s'."
    EVALUATED_IN_STATE = "You pick the action in the next state s', but look its value up in s."
    STRAY_MAX = "You take a maximum after the action has been picked, which mixes the rows. Each row needs one look-up."
    COIN_IGNORED = "The wrong table learns. It should be `first` if `update_first`, and otherwise `second`."
    SECOND_BRANCH_MIXED_UP = (
        "Your update of `first` is right, but when `second` learns, the two tables have not wholly swapped roles."
    )
    BOTH_TABLES_UPDATED = (
        "You update both tables, so they see the same luck and drift together. Only one learns from each step."
    )


class Credit(Mistake):
    """The trace: the sum over later steps that makes a return, or GAE's advantage."""

    LATER_REWARDS_IGNORED = (
        "A step gets no credit for a reward that comes a few steps later. Does each step take in the whole sum of the "
        "step after it?"
    )
    ONLY_THE_NEXT_STEP = "You add only the next step's own term. It should be the next step's whole sum."
    RUNS_PAST_TERMINATION = (
        "A step that terminated its episode is credited with the next episode's rewards. Where does your sum stop?"
    )
    RUNS_PAST_TRUNCATION = (
        "A step whose episode was truncated is credited with the next episode's rewards. Does your sum stop at both "
        "flags?"
    )
    RUNS_PAST_EPISODE_ENDS = (
        "An episode's last step is credited with the next episode's rewards. Where does your sum stop?"
    )
    LAM_IGNORED = (
        "The `lam` that you are given does not decide how much later steps weigh. Is it left out, or is a number of "
        "your own in its place?"
    )
    GAMMA_MISSING_FROM_THE_SUM = (
        "Later TD errors weigh too much in your advantages, though `lam` does count. Is each step weighted by gamma "
        "too?"
    )
    ORDER_REVERSED = "Your results are in reverse order. Did you collect them from the last step to the first?"
    SUMMED_FORWARDS = "You add up what comes before each step, not what comes after it. Which way does your loop run?"
    FIRST_STEP_SKIPPED = "Your result for the first step is always 0. Does your loop reach index 0?"
    LAST_STEP_SKIPPED = "The rollout's last step adds nothing to your sums. Where does your loop start?"
    WHOLE_EPISODE_RETURN = (
        "Every step of an episode gets the same return from you. A step earns only the rewards from itself onwards."
    )
    DISCOUNTED_FROM_THE_START = (
        "You discount each reward by its distance from the start. It should be its distance from step t."
    )
    RETURNS_ROUNDED = "Your returns are cut down to whole numbers. Are they kept in a tensor of integers?"
    RETURNS_NORMALISED = "You normalise the returns. That is for a training loop to decide: leave them as they are."
    SHORT_WINDOW_DISCOUNTED_IN_FULL = (
        "Where a truncation cuts your n steps short, you still discount the value by gamma to the power n. How many "
        "steps away is it there?"
    )
    WINDOW_VALUES_THE_FIRST_STEP = (
        "You add up n rewards, and then the value of the state after the first of them. It should be the state after "
        "the last."
    )
    WORLDS_MIXED = (
        "Your sum runs from one environment's step into another's. Does it go along the axis of time, for each "
        "environment apart?"
    )


class Advantage(Mistake):
    """How much better a step went than the critic expected."""

    NO_BASELINE = (
        "Your advantages hold how good a state is, which no action changes. Is V(s) subtracted, or are they returns?"
    )
    BASELINE_ADDED = "You add V(s) to the target. It should be subtracted."
    BASELINE_DISCOUNTED = (
        "Gamma multiplies the estimate for s too. It should discount only the next state's value: check your brackets."
    )
    VALUE_AS_ADVANTAGE = "You return V(s), which is what the critic expected, not how much better things went."
    VALUES_SWAPPED = "V(s) and V(s') have changed places in your TD errors."
    ERROR_REVERSED = (
        "Your TD error has the wrong sign. It is the target minus the estimate, so it is positive when a step went "
        "better than expected."
    )
    ADVANTAGE_SIGN_LOST = (
        "A step that went worse than expected does not count as negative, so a bad action would never be made less "
        "likely."
    )
    ADVANTAGES_NORMALISED = (
        "You centre or normalise the advantages. That is for the training loop to decide: leave them as they are."
    )
    ADVANTAGES_UNUSED = (
        "The advantages have no effect on your loss, so the actor would learn to repeat whatever it did."
    )
    ADVANTAGES_NOT_PAIRED = (
        "Your actor changes, but not towards the better actions. Does each stored action meet its own advantage, with "
        "both in the same order and of the same shape?"
    )
    CRITIC_LEARNS_ADVANTAGES = (
        "Your critic's target is the advantage alone. What must be added to an advantage to make it a return?"
    )
    CRITIC_TARGET_NORMALISED = (
        "Your critic learns which states are better than others, but not what they are worth. Is its target made from "
        "normalised numbers?"
    )
    VALUE_AS_WEIGHT = (
        "You weight each action by V(s), which no action changes. It should be by how much better than V(s) things "
        "went."
    )
