"""What one worker may use. Honest work stays far below each. The limits on time and memory are in the bundle."""

FILE_BYTES = 64 * 2**20
SCRATCH_BYTES = 256 * 2**20
SCRATCH_FILES = 10_000
OPEN_FILES = 64
THREADS = 64


def reservable_bytes(memory_mb: int) -> int:
    """The addresses that it may reserve. A large buffer that is mostly untouched takes many, and hardly any memory."""
    return 16 * memory_mb * 2**20
