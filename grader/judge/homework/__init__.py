"""Grades the tasks of a master: the instructor's own tests, and the holes that examples decide."""
