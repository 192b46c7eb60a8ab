"""Grades what a notebook's kernel holds, and compares that with the saved files, which are what is handed in."""
