"""Right rules, part by part, and the spellings that replace those parts.

These are solutions. A handout does not have this package, and no worker may read it.
"""
