def scaled(x: int) -> int:
    """Return 7 times x."""
    # BEGIN SOLUTION
    return 7 * x
    # END SOLUTION
