"""Makes the records of a rule, by running its probe on the reference and on each known mistake."""
