"""What shows the grades: `grades.csv` and the pages. No grade is ever read back from one."""
