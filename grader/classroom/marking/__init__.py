"""Marks for written answers: the files that hold them, what they add up to, and the page on which they are given."""
