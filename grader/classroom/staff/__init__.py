"""The files that staff keep in a graded folder. They are read as typed, and changed only one row at a time."""
