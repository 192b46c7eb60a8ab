"""Which Python and which torch each platform gets."""

import sys

from grader.errors import Refusal
from grader.formats.bundle import Bundle

NEWEST_PYTHON = "3.14"  # for Gradescope, GitHub and containers: the newest that the kit has been run on

_INTEL_MAC = "sys_platform == 'darwin' and platform_machine == 'x86_64'"
_NOT_INTEL_MAC = "(sys_platform != 'darwin' or platform_machine != 'x86_64')"


def as_numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdigit())


def running_python() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


def platform_python(bundle: Bundle) -> str:
    return max(NEWEST_PYTHON, bundle.python or NEWEST_PYTHON, key=as_numbers)


def require_python(bundle: Bundle) -> None:
    """Students were told which Python they may write, so an older one would fail right answers."""
    if as_numbers(running_python()) < as_numbers(bundle.python):
        raise Refusal(
            f"This is Python {running_python()}, and the students of {bundle.assignment} were promised "
            f"{bundle.python}. Install rlgrade under that Python, or grade with --container."
        )


def torch_requirements(own: str) -> list[str]:
    """Exactly one applies on any machine: the release nearest to the instructor's `own` that exists there.

    A range and not a pin, because no one release exists for every Python and processor.
    """
    release = ".".join(map(str, as_numbers(own.partition("+")[0])[:3]))

    def up_to_own(oldest: str) -> str:
        return f"torch>={oldest},<={max(release, oldest, key=as_numbers)}"

    return [
        f"torch==2.2.2; {_INTEL_MAC}",  # the last that was built for it
        f"{up_to_own('2.6.0')}; {_NOT_INTEL_MAC} and python_version < '3.14'",
        f"{up_to_own('2.9.0')}; {_NOT_INTEL_MAC} and python_version == '3.14'",
        f"torch>=2.9.0; {_NOT_INTEL_MAC} and python_version > '3.14'",
    ]
