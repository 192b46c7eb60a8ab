"""The tables that platforms export: a Canvas gradebook, and a Moodle grading worksheet."""
