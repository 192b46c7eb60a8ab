"""`grade mark`: the pages on which staff mark written answers and settle what needs a person."""
