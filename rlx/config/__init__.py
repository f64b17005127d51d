"""Typed, checked settings and their defaults. Nothing here imports torch or Hydra."""

from rlx.config.base import AlgorithmConfig
from rlx.config.env import EnvConfig
from rlx.config.evolution import GAConfig
from rlx.config.policy_gradient import CPPOConfig, KLPPOConfig, POEMConfig, PPOConfig
from rlx.config.run import CheckpointConfig, EvalConfig, RunConfig

__all__ = [
    "AlgorithmConfig",
    "CPPOConfig",
    "CheckpointConfig",
    "EnvConfig",
    "EvalConfig",
    "GAConfig",
    "KLPPOConfig",
    "POEMConfig",
    "PPOConfig",
    "RunConfig",
]
