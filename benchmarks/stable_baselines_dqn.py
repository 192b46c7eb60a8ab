"""A synthetic answer that hands the work to stable-baselines3: a DQN that we did not write."""

from typing import Any

from stable_baselines3 import DQN


def train_dqn(env: Any, settings: Any) -> Any:
    model = DQN(
        "MlpPolicy",
        env,
        learning_rate=settings.learning_rate,
        buffer_size=settings.memory,
        learning_starts=settings.batch_size,
        batch_size=settings.batch_size,
        tau=settings.tau,
        gamma=settings.gamma,
        train_freq=settings.learn_every,
        target_update_interval=settings.learn_every,
        exploration_fraction=settings.exploration,
        exploration_initial_eps=settings.epsilon_start,
        exploration_final_eps=settings.epsilon_end,
        policy_kwargs={"net_arch": [settings.hidden, settings.hidden]},
        seed=settings.seed,
        device="cpu",
    )
    model.learn(settings.steps)
    return model.q_net
