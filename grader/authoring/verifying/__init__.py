"""`grade verify`: tries each task with right answers and wrong ones."""
