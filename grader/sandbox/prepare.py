"""Builds the chroot while an image is being built, so that a run on a kernel without Landlock finds it ready."""

import contextlib
import os

from grader.errors import Refusal
from grader.sandbox import libraries
from grader.sandbox.jail import Jail

if __name__ == "__main__" and os.geteuid() == 0:
    with contextlib.suppress(Refusal):  # a run that needs it tries again, and says why it cannot
        Jail(libraries.readable([]))
