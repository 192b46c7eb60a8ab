"""Views of a result: the terminal, pages and plots."""
