"""Rule tasks: a function or class is probed on cases, and compared with the records."""
