"""Envs written in PyTorch, which are compiled together with the policy or run on its device."""

from rlx.tensor_envs.base import TensorEnv
from rlx.tensor_envs.vector import TensorVectorEnv

__all__ = ["TensorEnv", "TensorVectorEnv"]
