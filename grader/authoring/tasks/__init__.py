"""What an author writes in a `task.py`: a rule or an agent task, its cases and its ranges."""
