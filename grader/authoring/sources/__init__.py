"""Reads a course: its folders, its modules and the solutions that are marked in them."""
