"""The mistakes in choosing an action: greedily, at random, or by planning."""

from grader.parts.mistakes.base import Mistake


class Greedy(Mistake):
    """The best action."""

    TAKES_WORST_ACTION = "Where you should be greedy, you take the action with the lowest value. Which one is the best?"
    BEST_STARTS_AT_ZERO = (
        "When every value is negative you miss the best action. Does your search for it start from a value of 0?"
    )
    VALUE_FOR_ACTION = "You return values where actions belong. An action is an index, which is an integer."
    ACTS_ON_OTHER_VALUES = (
        "When you do not explore, you do not take the action that your online network values most. Which network "
        "chooses, and from which state?"
    )


class Exploration(Mistake):
    """The random action, and the coin that decides on one."""

    EPSILON_INVERTED = "You are greedy with probability epsilon. That is the probability of exploring."
    NORMAL_COIN = "You explore half the time even when epsilon is 0. Is your coin drawn from a normal distribution?"
    ONE_COIN_FOR_THE_BATCH = "All your rows explore together or not at all. Each row needs its own coin."
    ONE_DRAW_FOR_THE_BATCH = "All your rows that explore take the same action. Each needs its own draw."
    ALWAYS_EXPLORES = "You explore every time, whatever epsilon is."
    STOPS_EXPLORING = (
        "Late in the run you never take a random action. Is one drawn with probability epsilon, and what stops epsilon "
        "from falling below `epsilon_end`?"
    )
    SOME_ACTIONS_NEVER_DRAWN = (
        "Your random choice leaves out an action. Can it give every number from 0 to A - 1, whatever A is?"
    )
    BEST_ACTION_NEVER_DRAWN = "Your random choice leaves out the best action. The docstring draws from all of them."
    ACTION_OUT_OF_RANGE = "You sometimes choose action A, which does not exist. Does your draw include its upper bound?"
    ROWS_FOR_ACTIONS = "You explore among as many actions as there are rows. `q_values` is [B, A]."
    EXPLORES_BY_VALUE = "When you explore you favour the actions with high values. This task draws uniformly."
    NO_NOISE = (
        "You act just as your actor says, so the critic never sees what another action would earn. Where is noise "
        "added?"
    )


class Schedule(Mistake):
    """How epsilon falls."""

    EPSILON_RISES = (
        "Your epsilon, or how often you explore, rises as the steps go by. Does it run from its start to its end, and "
        "is any comparison with it the right way round?"
    )
    EPSILON_STAYS_HIGH = (
        "You still act at random far more often than `epsilon_end` says. Does epsilon fall with the steps of the whole "
        "run, and is it compared with a uniform number?"
    )
    EPSILON_FALLS_TOO_SLOWLY = (
        "Your epsilon is still falling long after the `exploration` share of the run. Over how many steps does it fall?"
    )
    EPSILON_FALLS_TOO_FAST = (
        "Your epsilon is at its floor almost from the start. Does it take `exploration * steps` steps to get there?"
    )
    EPSILON_ENDS_TOO_LOW = "Your epsilon falls below the value at which it should end. What stops it there?"
    FLOOR_WITH_MIN = (
        "Your epsilon is never more than `end`, as when a floor is applied with `min`. It should never be less."
    )
    INTEGER_DIVISION = "Your epsilon stays put and then drops at once. Is the fraction rounded down to 0, as by `//`?"
    OFF_BY_ONE = "You are off by one step. Step 0 gives `start`, and step `duration` is the first to give `end`."
    EXPONENTIAL_FOR_LINEAR = "Your epsilon falls along a curve. This task asks for a straight line."
    STARTS_AGAIN = "Your epsilon goes back to `start` after `duration` steps. It should stay at `end`."
    WHOLE_STEP_SUBTRACTED = "You subtract the whole step count, not a fraction of it. Check your brackets."
    SLOPE_ROUNDED = "Your change for each step is rounded, so over a long schedule epsilon never falls."
    START_FIXED_AT_ONE = "Your schedule starts from 1, not from `start`."
    WRONG_SLOPE = "Your epsilon falls at the wrong rate. It should lose `start - end` over `duration` steps."


class Expectation(Mistake):
    """An action's worth in a known model: the sum over its outcomes."""

    PROBABILITY_OMITTED = "You add up an action's outcomes without weighting each by its probability."
    REWARD_NOT_WEIGHTED = (
        "You weight the next state's value by its probability, but not the reward. The probability covers both."
    )
    FIRST_OUTCOME_ONLY = "You look only at an action's first outcome. Its worth is a sum over all of them."
    LAST_OUTCOME_ONLY = "Only an action's last outcome counts. Is there an `=` where the terms should be added up?"
    OUTCOMES_EQUALLY_LIKELY = (
        "You average an action's outcomes as if they were equally likely. Each has its own probability."
    )
    REPEATED_OUTCOME_OVERWRITTEN = (
        "Where a next state is listed twice, your later entry replaces the earlier one. Both count."
    )
    POLICY_IGNORED = "You value each state by its best action. Evaluate the action that the policy takes, good or bad."
    ACTIONS_AVERAGED = "You average over all the actions. The policy takes just one in each state, `policy[s]`."
    POLICY_IGNORES_TERMINATION = (
        "Your values are right, but in choosing actions you add the next state's value to terminated outcomes too."
    )
    POLICY_NOT_DISCOUNTED = "Your values are right, but in choosing actions you leave out gamma."


class Stopping(Mistake):
    """When a planner's sweeps and rounds end."""

    ONE_SWEEP = "You stop after a single sweep. Go on until a whole sweep moves no value by `tolerance`."
    FALLING_VALUES_IGNORED = (
        "You stop while values are still falling. Measure each move by its size, whatever its sign."
    )
    LAST_STATE_DECIDES = (
        "You stop when the last state's value has settled. It is the largest move of the whole sweep that counts."
    )
    ONE_STATE_DECIDES = "You stop as soon as some state's value has settled. All of them must have."
    ONE_ROUND = "You evaluate and improve only once. Go on until the policy no longer changes."
    ONE_ACTION_DECIDES = "You stop as soon as some state keeps its action. Every state must keep its own."
    LAST_ACTION_DECIDES = "You stop when the last state keeps its action. Every state must keep its own."
    NEVER_IMPROVED = "You return the policy that you started from, without improving it."
