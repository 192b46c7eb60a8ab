"""Reads a training program's update rule off its tape, and names its faults. It needs NumPy, and never torch.

| Step | Modules |
| --- | --- |
| lay the tape out | `steps`, `graph`, `states`, `calls` and `source`, which a `Program` holds |
| get each row's target or advantage from the gradients | `critics`, `log_probs` |
| fit the right forms and their rivals to those | `fitting`, `futures`, `windows`, `traces`, `ends` |
| judge each aspect | `values`, `policy_gradient`, `ratio`, `bonus`, `actors`, `squashing`, and the other `check`s |

`reading.read` runs them in order. A fault is named only where a wrong form fits exactly, or the tape shows the deed
itself. What no form fits is unread.
"""
