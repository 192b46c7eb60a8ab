"""`grade batch`, `regrade`, `export`, `feedback` and `term`."""
