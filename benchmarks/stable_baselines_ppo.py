"""stable-baselines3's PPO as an answer to `train_ppo`: outside evidence that its checks are fair."""

from typing import Any

from stable_baselines3 import PPO


def train_ppo(env: Any, settings: Any) -> Any:
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.lam,
        clip_range=settings.clip,
        ent_coef=settings.entropy_weight,
        policy_kwargs={"net_arch": [settings.hidden, settings.hidden]},
        seed=settings.seed,
        device="cpu",
    )
    model.learn(settings.steps)

    def actor(observations: Any) -> Any:
        gaussian: Any = model.policy.get_distribution(observations).distribution
        return gaussian.mean, gaussian.stddev

    return actor, model.policy.predict_values
