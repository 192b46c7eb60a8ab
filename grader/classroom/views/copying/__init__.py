"""Flags work that may be copied, for the staff page. A flag never changes a score, and no student sees one."""
