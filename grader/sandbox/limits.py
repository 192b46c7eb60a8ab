"""What one worker may use. Honest work stays far below each. Time limits are in the bundle."""

MEMORY_BYTES = 512 * 2**20  # beyond what it held when it started
FILE_BYTES = 16 * 2**20
SCRATCH_BYTES = 64 * 2**20
SCRATCH_FILES = 1000
OPEN_FILES = 64
THREADS = 64
