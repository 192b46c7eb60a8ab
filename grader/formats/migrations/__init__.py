"""How what an earlier rlgrade stored becomes what this one reads.

A graded folder is rewritten once, by `classroom/upgrading.py`, which needs parts of the kit that no handout carries.
"""
