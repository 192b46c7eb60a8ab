"""Grading a whole class: from the download of a learning platform to its filled-in gradebook.

A graded folder holds `facts` and the `staff`'s files. `grading` turns those two into grades, and `views` shows them.
`folder.py` ties the four together for `commands` and for the pages of `marking`.
"""
