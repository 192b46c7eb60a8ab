"""Draws a written answer as JupyterLab does. The marking page and a student's preview share all of it."""
