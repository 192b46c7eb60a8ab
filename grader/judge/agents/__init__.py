"""Agent tasks: the student's function trains on worlds that live in the judge, and is checked by what it learns."""
