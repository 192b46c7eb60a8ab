"""The runtime: what a hand-in may write, import and use. It comes from the bundle, and every worker applies it."""

import sys
from typing import Literal

from msgspec import Struct

MEMORY_MB = 512

# Each way in which the runtime can stop a program. `judge/limits.py` has the words for them.
LimitId = Literal[
    "time", "total_time", "memory", "threads", "disk", "files", "network", "programs", "gpu", "package", "python",
    "top_level", "one_env",
]  # fmt: skip

# Libraries that only show or record what a program does. A stand-in for one changes nothing that is graded.
PLOTTERS = {"matplotlib", "mpl_toolkits", "seaborn", "plotly", "bokeh", "livelossplot", "pygame", "turtle", "tkinter"}
ONLOOKERS = PLOTTERS | {
    "tqdm", "alive_progress", "fastprogress", "progressbar", "IPython", "ipywidgets", "imageio", "moviepy", "winsound",
    "tensorboard", "tensorboardX", "wandb", "mlflow", "comet_ml", "neptune", "loguru", "psutil", "torchinfo",
    "torchsummary", "colorama", "termcolor", "tabulate",
}  # fmt: skip
# A call of one of these does nothing to its arguments, so an answer can miss only the value that it returns.
CHANGE_NOTHING = ONLOOKERS | {
    "pandas", "polars", "scipy", "sklearn", "einops", "yaml", "omegaconf", "tyro", "joblib", "filelock", "icecream",
    "beartype", "typeguard", "jaxtyping", "google",
}  # fmt: skip

_INSTALLED_WITH_THE_KIT = {"grader", "PIL", "rich", "typing_extensions"}
_ADDED_TO_PYTHON = {"tomllib": 11, "annotationlib": 14, "compression": 14}
_REMOVED_FROM_PYTHON = {
    "aifc", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk", "crypt", "distutils", "imghdr", "imp",
    "lib2to3", "mailcap", "msilib", "nis", "nntplib", "ossaudiodev", "pipes", "smtpd", "sndhdr", "spwd", "sunau",
    "telnetlib", "uu", "xdrlib",
}  # fmt: skip


class Runtime(Struct):
    packages: list[str] = []  # by their import names
    python: str = ""  # the newest version whose syntax and modules may be used
    memory_mb: int = MEMORY_MB  # that one worker may really use, beyond what it held when it started

    @property
    def python_minor(self) -> int:
        return int(self.python.partition(".")[2] or sys.version_info.minor)

    def provides(self, package: str) -> bool:
        """Whether a hand-in that imports it gets the real thing, whatever else this machine has installed."""
        if package in self.packages or package in _INSTALLED_WITH_THE_KIT or package == "__main__":
            return True
        if package in ONLOOKERS or package in _REMOVED_FROM_PYTHON:
            return False
        return package in sys.stdlib_module_names and _ADDED_TO_PYTHON.get(package, 0) <= self.python_minor

    def lacks(self, package: str) -> bool:
        """Whether an answer may fail for want of it."""
        return not self.provides(package) and package not in ONLOOKERS
