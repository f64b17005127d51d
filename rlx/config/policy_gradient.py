"""The settings of PPO and its variants. The defaults are the textbook's (`recipe=plain`)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rlx.config.base import AlgorithmConfig, Count, Fraction, Name, NonNegative, Positive

Schedule = Literal["constant", "linear"]
Kernel = Literal["gaussian", "laplace", "polynomial"]


class PPOConfig(AlgorithmConfig):
    name: Name = "ppo"
    learner: str = "rlx.policy_gradient.ppo.PPO"

    rollout_steps: Count = 2048  # per env
    batch_size: Count = 64
    epochs: Count = 10
    lr: Positive = 3e-4
    lr_schedule: Schedule = "constant"
    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    clip: Positive = 0.2
    value_clip: Positive | None = None
    stop_kl: Positive | None = None
    value_coef: NonNegative = 0.5
    entropy_coef: NonNegative = 0.0
    max_grad_norm: Positive = 0.5
    optimizer: Name = "adam"  # or `module.Class`
    normalize_advantages: bool = True
    normalize_observations: bool = False
    normalize_rewards: bool = False
    hidden: list[Count] = [64, 64]
    activation: Literal["tanh", "relu"] = "tanh"
    encoder: Name = "nature"  # or `small`, or `module.Class`
    memory: Literal["gru", "lstm"] | None = None
    memory_size: Count = 64
    sequence_length: Annotated[int, Field(ge=1, le=256)] = 16
    model: Name | None = None  # `module.Class`, in place of the encoder, memory and heads
    distribution: Name = "gaussian"  # or `beta`, or `module.Class`
    log_std_init: Annotated[float, Field(ge=-20, le=5)] = 0.0
    log_std_final: Annotated[float, Field(ge=-20, le=5)] | None = None  # learned if None
    action_init: list[float] = []  # the mean action at first, in the env's units
    action_powers: list[Positive] = []  # above 1, a dimension has finer control near zero
    noise_correlation: Annotated[float, Field(ge=0, lt=1)] = 0.0


class POEMConfig(PPOConfig):
    name: Name = "poem"
    learner: str = "rlx.policy_gradient.poem.POEM"

    delta: NonNegative = 2e-4
    sigma_min: NonNegative = 0.001
    sigma_max: NonNegative = 0.01
    ema_decay: Fraction = 0.99
    diversity_coef: NonNegative = 0.1
    # Without a limit, a continuous policy can earn the bonus by running away from its own average.
    diversity_limit: Positive | None = 0.02
    candidates: Annotated[int, Field(ge=0)] = 1
    kl_estimate: Literal["exact", "sampled"] = "exact"
    score: Literal["total", "policy"] = "total"

    @model_validator(mode="after")
    def _sigmas_in_order(self) -> Self:
        if self.sigma_min > self.sigma_max:
            raise ValueError(f"sigma_min={self.sigma_min} is above sigma_max={self.sigma_max}")
        return self


class KLPPOConfig(PPOConfig):
    name: Name = "kl_ppo"
    learner: str = "rlx.policy_gradient.kl_ppo.KLPPO"

    kl_target: Positive = 0.01
    beta_init: Positive = 1.0
    beta_min: Annotated[float, Field(ge=1e-30)] = 1e-3
    beta_max: Annotated[float, Field(gt=0, le=1e30)] = 1e3

    @model_validator(mode="after")
    def _betas_in_order(self) -> Self:
        if not self.beta_min <= self.beta_init <= self.beta_max:
            raise ValueError(f"beta_init={self.beta_init} is outside beta_min to beta_max")
        return self


class CPPOConfig(KLPPOConfig):
    name: Name = "cppo"
    learner: str = "rlx.policy_gradient.cppo.CPPO"

    fragment_episodes: Annotated[int, Field(ge=2, le=10_000)] = 10
    kernel: Kernel = "gaussian"
    grid_points: Annotated[int, Field(ge=8, le=4096)] = 256
    divergence_threshold: NonNegative = 0.5
    entropy_threshold: NonNegative = 0.3
    direction: Literal["equation", "prose"] = "equation"
