"""The catalogue of mistakes. Each has one id and one sentence, and is a member of the class for the part that is wrong.

    >>> EpisodeEnd.TERMINATION_IGNORED.id
    'termination_ignored'

A sentence must be true of every program with the same numbers, so it states what the numbers show, and only asks about
the code behind them. Stored bundles import these names, so none is ever removed or given another meaning.
"""

from grader.parts.mistakes.base import Mistake
from grader.parts.mistakes.choices import Expectation, Exploration, Greedy, Schedule, Stopping
from grader.parts.mistakes.continuous import Climbing, NextAction, Smoothing, Squashing, Temperature, TwoCritics
from grader.parts.mistakes.experience import Importance, Priority, Replay, Stepping, Storage
from grader.parts.mistakes.general import Axes, Form
from grader.parts.mistakes.learning import Gradient, Loss, Optimiser, TableUpdate, TargetNetwork
from grader.parts.mistakes.networks import DuelingHead, Initialisation, LastLayer
from grader.parts.mistakes.policies import Actor, Entropy, Gaussian, Ratio, Softmax
from grader.parts.mistakes.targets import Advantage, Credit, Discount, EpisodeEnd, Future, Rewards, TwoEstimates

__all__ = [
    "CATALOGUE",
    "Actor",
    "Advantage",
    "Axes",
    "Credit",
    "Discount",
    "DuelingHead",
    "Entropy",
    "EpisodeEnd",
    "Expectation",
    "Exploration",
    "Form",
    "Future",
    "Gaussian",
    "Gradient",
    "Greedy",
    "Importance",
    "Initialisation",
    "LastLayer",
    "Loss",
    "Mistake",
    "Optimiser",
    "Priority",
    "Ratio",
    "Replay",
    "Rewards",
    "Schedule",
    "Softmax",
    "Stepping",
    "Stopping",
    "Storage",
    "TableUpdate",
    "TargetNetwork",
    "TwoEstimates",
    "Climbing",
    "NextAction",
    "Smoothing",
    "Squashing",
    "Temperature",
    "TwoCritics",
]

# Every mistake of the classes above, by its id.
CATALOGUE: dict[str, Mistake] = {mistake.id: mistake for part in Mistake.__subclasses__() for mistake in part}
