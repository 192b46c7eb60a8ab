"""Planning with a known model: policy evaluation, policy improvement, policy iteration and value iteration.

The model is a table `P`, laid out as in Gymnasium's FrozenLake. States are numbered from 0 to len(P) - 1, and every
state has the same actions, numbered from 0. `P[s][a]` lists what can follow action a in state s:

    [(probability, next_state, reward, terminated), ...]

A next state may be listed more than once. An outcome that is terminated pays its reward, and nothing follows it,
whatever its next state is. So, given a value V(s) for each state, an action is worth

    Q(s, a) = the sum, over P[s][a], of probability * (reward + gamma * V(next_state))

with V(next_state) taken as 0 where the outcome is terminated.
Values and policies are NumPy arrays with one entry for each state; you may return lists instead.
"""

import numpy as np
from numpy.typing import NDArray

Outcome = tuple[float, int, float, bool]
Model = dict[int, dict[int, list[Outcome]]]
Values = NDArray[np.float64]
Policy = NDArray[np.int64]


def policy_evaluation(P: Model, policy: Policy, gamma: float, tolerance: float) -> Values:
    """Return the value of each state when the action `policy[s]` is always taken in state s.

    Sweep over the states, setting V(s) to Q(s, policy[s]), in place or not, at least until a sweep moves no value
    by `tolerance`. No argument is changed.

    Input ranges:
        0 <= policy < len(P[0])
        0 <= gamma < 1
        tolerance > 0
    """
    # BEGIN SOLUTION
    values = [0.0] * len(P)
    while True:
        largest_move = 0.0
        for state in P:
            value = 0.0
            for probability, next_state, reward, terminated in P[state][policy[state]]:
                value += probability * (reward if terminated else reward + gamma * values[next_state])
            largest_move = max(largest_move, abs(value - values[state]))
            values[state] = value
        if largest_move < tolerance:
            return np.array(values)
    # END SOLUTION


def policy_improvement(P: Model, values: Values, gamma: float) -> Policy:
    """Return a greedy policy: in each state, an action with the highest Q(s, a) under these values.

    Where several actions are best, any of them is right. No argument is changed.

    Input ranges:
        0 <= gamma < 1
    """
    # BEGIN SOLUTION
    q = np.zeros((len(P), len(P[0])))
    for state, actions in P.items():
        for action, outcomes in actions.items():
            for probability, next_state, reward, terminated in outcomes:
                q[state, action] += probability * (reward if terminated else reward + gamma * values[next_state])
    policy: Policy = q.argmax(axis=1)
    return policy
    # END SOLUTION


def policy_iteration(P: Model, gamma: float, tolerance: float) -> tuple[Values, Policy]:
    """Return `(values, policy)`: the optimal values, and an optimal policy.

    Start from any policy. Evaluate it to `tolerance` and improve it, in turn, until it no longer changes.
    You may call your `policy_evaluation` and `policy_improvement`. No argument is changed.

    Input ranges:
        0 <= gamma < 1
        tolerance > 0
    """
    # BEGIN SOLUTION
    policy = np.zeros(len(P), dtype=np.int64)
    while True:
        values = policy_evaluation(P, policy, gamma, tolerance)
        improved = policy_improvement(P, values, gamma)
        if (improved == policy).all():
            return values, policy
        policy = improved
    # END SOLUTION


def value_iteration(P: Model, gamma: float, tolerance: float) -> tuple[Values, Policy]:
    """Return `(values, policy)`: the optimal values, and a policy that is greedy under them.

    Sweep over the states, setting V(s) to the highest Q(s, a), in place or not, at least until a sweep moves no
    value by `tolerance`. Any greedy policy is right. You may call your `policy_improvement`. No argument is changed.

    Input ranges:
        0 <= gamma < 1
        tolerance > 0
    """
    # BEGIN SOLUTION
    values = [0.0] * len(P)
    while True:
        largest_move = 0.0
        for state, actions in P.items():
            best = -np.inf
            for outcomes in actions.values():
                worth = 0.0
                for probability, next_state, reward, terminated in outcomes:
                    worth += probability * (reward if terminated else reward + gamma * values[next_state])
                best = max(best, worth)
            largest_move = max(largest_move, abs(best - values[state]))
            values[state] = best
        if largest_move < tolerance:
            return np.array(values), policy_improvement(P, np.array(values), gamma)
    # END SOLUTION


if __name__ == "__main__":
    import gymnasium

    lake: Model = gymnasium.make("FrozenLake-v1").unwrapped.P  # type: ignore[attr-defined]
    lake_values, lake_policy = value_iteration(lake, gamma=0.99, tolerance=1e-8)
    print(np.reshape(lake_values, (4, 4)).round(2))
    print(np.array(list("<v>^"))[np.array(lake_policy, dtype=int)].reshape(4, 4))
