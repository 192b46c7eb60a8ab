"""From the facts and the staff's files to each grade and its steps. Nothing here reads or writes a file."""
