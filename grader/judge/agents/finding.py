"""How a check says that an agent has failed, and the mistakes that any agent task can name."""

from grader.formats.protocol import Raised

GENERAL_MISTAKES = {
    "step_before_reset": "You call `env.step` before the first `env.reset`. Where would the episode start?",
    "no_reset_after_termination": "You keep stepping after an episode has terminated. What starts the next one?",
    "no_reset_after_truncation": (
        "You keep stepping after an episode was truncated. Which of the two flags end an episode?"
    ),
    "invalid_action": "You take an action that this world does not have. Does it come from `env.action_space`?",
    "past_the_budget": (
        "You take more steps than `settings.steps` allows. Does your loop count every call of `env.step`?"
    ),
    "stops_early": ("Your training ends long before its steps are used. What ends your outermost loop?"),
    "resets_mid_episode": ("You reset the environment while its episode is still going. When should a new one start?"),
    "same_seed_every_episode": (
        "You give every reset the same seed, so every episode starts alike. Which reset needs the seed?"
    ),
    "never_updates": (
        "Your network is never updated. Is `optimiser.step()` called, and can the condition around it come true?"
    ),
    "step_without_gradient": (
        "Your optimiser steps with no gradient. Does it hold the network that the loss comes from, and does "
        "`backward` come between `zero_grad` and `step`?"
    ),
    "gradients_not_cleared": (
        "Each update also uses the gradients of all the batches before it. Where are they cleared?"
    ),
    "optimiser_rebuilt": (
        "You build a new optimiser again and again, and each forgets the running averages of the last. Can you build "
        "it once, before the loop?"
    ),
    "nothing_learned": "What you return does not depend on what happens in `env`. Where does it learn from its steps?",
    "wrong_shape": "What you return gives an array of the wrong shape. Does it keep one row for each observation?",
    "wrong_type": "What you return does not turn observations into numbers. What does the docstring ask for?",
    "returns_none": "Your function gives None. Is a `return` missing?",
}


class Finding(Exception):
    """What a check raises when the agent fails it.

    `evidence` is for the student. `mistake` is the id of a known mistake, if the evidence shows one. A
    `final` finding is one that neither chance nor a longer training could change, so it gets no retry.
    """

    def __init__(
        self, evidence: str, mistake: str | None = None, final: bool = False, raised: Raised | None = None
    ) -> None:
        super().__init__(evidence)
        self.raised = raised  # where in the student's code, if the environment refused a call
        self.evidence, self.mistake, self.final = evidence, mistake, final
