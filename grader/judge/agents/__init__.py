"""Agent tasks: the student's function trains on worlds that live in the judge, and is diagnosed by what it learns."""
