"""Runs a hand-in of a master's homework: the student's program, with the instructor's tests and examples in it.

`serving` takes the requests. `placing` and `slicing` decide what runs and in which order, and `walk` runs it.
`testing` runs a test, and `suite` has pytest run one.
`recording` runs an example, and `holes` puts it between the example and the student's code.
"""
