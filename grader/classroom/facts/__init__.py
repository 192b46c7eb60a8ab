"""What has happened to a class: hand-ins, results, what the platform said, and choices. It is only ever added to."""
