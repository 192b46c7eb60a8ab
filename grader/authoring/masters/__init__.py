"""Makes an assignment of a master: the instructor's own notebook or package, with its solutions and tests in it.

`reading` turns its files into a `Master`, by way of `otter` and `nbgrader`. `bundling` makes the bundle of that, and
`recording` runs the reference to fill it in. `handout` and `verifying` are `grade generate` and `grade verify`.
"""
