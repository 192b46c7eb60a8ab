"""Reads a training program's update rule off its tape, and names its faults. It needs NumPy, and never torch.

| Step | Modules |
| --- | --- |
| lay the tape out | `steps`, `graph`, `states` and `calls`, which a `program` holds |
| get each row's target or weight from the gradients | `critics`, `log_probs`, `ratio` |
| fit the right forms and their rivals to those | `fitting`, `futures`, `windows`, `traces`, `own_rewards` |
| judge the targets | `values`, `window_faults`, `trace_faults`, `ends`, `discounts` |
| judge a policy gradient | `policy_gradient`, `advantages`, `ratio`, `clipping`, `bonus` |
| judge an actor that climbs a critic | `actors`, `next_actions`, `squashing`, `temperature`, `soft_values` |
| judge the rest | `stepping`, `storage`, `target_networks`, `blends`, `optimisers` |

`reading.read` runs them in order. A fault is named only where a wrong form fits exactly, or the tape shows the deed
itself. What no form fits is unread.
"""
