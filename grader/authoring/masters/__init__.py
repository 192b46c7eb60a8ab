"""Makes an assignment of a master: the instructor's own notebook or package, with its solutions and tests in it.

`reading` turns its files into a `Master`: a notebook by way of `otter`, `nbgrader` or `cells`, and a folder by way of
`packages`, `scripts` and `suites`. `bundling` makes the bundle of that, and `tests` and `recording` run the reference
to fill it in. `handout` and `verifying` are `grade generate` and `grade verify`.
"""
