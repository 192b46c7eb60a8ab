"""Runs a student's file or notebook as Python would, less the statements that raise or take too long.

parsing -> statements -> program, which runs each under the meter. `imports` and `magics` serve the
running program, and `report` tells the judge what it left under each task's name.
"""
