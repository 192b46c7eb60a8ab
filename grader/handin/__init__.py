"""From an upload to documents: archives, notebooks and files. Nothing here parses or runs a student's Python."""
