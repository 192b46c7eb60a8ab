"""What cases are made of, and ready-made strata for the inputs that many rules share."""
