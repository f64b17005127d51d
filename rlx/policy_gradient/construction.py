"""Chooses a run's device, and builds its network from the settings."""

import numpy as np
import torch

from rlx import seeding
from rlx.config import PPOConfig, RunConfig
from rlx.envs.actions import Actions, Continuous
from rlx.envs.make import check_env
from rlx.envs.vector import VectorEnv
from rlx.errors import RlxError
from rlx.memory import require_memory
from rlx.networks.distributions import Gaussian
from rlx.networks.network import Architecture, Network

# From this many envs up, a tensor env has enough work in each step for a GPU.
GPU_TENSOR_ENVS = 1024


def choose_device(run: RunConfig) -> torch.device:
    """A small network runs faster on a CPU than the trips to a GPU take."""
    if run.device != "auto" or not torch.cuda.is_available():
        return torch.device("cuda" if run.device == "cuda" else "cpu")
    if run.env.simulator == "tensor":
        pays = run.env.num_envs >= GPU_TENSOR_ENVS
    else:
        pays = bool(check_env(run.env)[0].images)
    return torch.device("cuda" if pays and _gpu_has_kernels() else "cpu")


def _gpu_has_kernels() -> bool:
    try:
        return bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError:
        return False


def make_network(run: RunConfig, envs: VectorEnv, device: torch.device) -> Network:
    config = run.algorithm
    assert isinstance(config, PPOConfig)
    _refuse_unread(run, config)
    design = Architecture(
        tuple(config.hidden),
        config.activation,
        encoder=config.encoder,
        memory=config.memory,
        memory_size=config.memory_size,
        model=config.model,
        distribution=config.distribution,
    )
    widths = np.array([envs.observations.vector_size, *design.hidden, envs.actions.outputs], float)
    size = int(2 * widths[1:] @ widths[:-1]) + 4 * design.memory_size**2 * bool(design.memory)
    require_memory(40 * size, f"A network of {size:,} weights", "Narrow algorithm.hidden.")
    (seed,) = seeding.training_seeds(run.seed, "weights", 1)
    actions = _with_powers(envs.actions, config.action_powers)
    network = Network(envs.observations, actions, design, seed, device)
    network.initialize(seed, config.log_std_init)
    if config.log_std_final is not None:
        network.scheduled_log_std = network.log_std(network.weights).clone()
    if config.action_init and "action_init" not in _unread(config):
        _start_at(config.action_init, network)
    return network


def _unread(config: PPOConfig) -> dict[str, str]:
    """The settings that have no meaning, each with the one that makes it so."""
    gaussian = ("noise_correlation", "action_init", "log_std_init", "log_std_final")
    built_in = ("hidden", "activation", "encoder", "memory", "memory_size", "action_init")
    return {
        **dict.fromkeys(gaussian if config.distribution == "beta" else (), "distribution=beta"),
        **dict.fromkeys(built_in if config.model else (), f"model={config.model}"),
    }


def _refuse_unread(run: RunConfig, config: PPOConfig) -> None:
    """A recipe may hold them, but a user who gives one expects it to act."""
    for name, cause in _unread(config).items():
        value, default = getattr(config, name), PPOConfig.model_fields[name].default
        if f"algorithm.{name}" in run.given() and value != default:
            raise RlxError(f"algorithm.{name}={value} has no effect with algorithm.{cause}.")


def _with_powers(actions: Actions, powers: list[float]) -> Actions:
    if not powers:
        return actions
    is_bounded = isinstance(actions, Continuous) and actions.is_bounded
    if not is_bounded or len(powers) != actions.outputs:
        raise RlxError(
            f"algorithm.action_powers={powers} needs an env with {len(powers)} continuous actions "
            "that have bounds. Use algorithm.action_powers=[] for none."
        )
    return Continuous(**actions.describe(), powers=powers)


def _start_at(action: list[float], network: Network) -> None:
    actions = network.actions
    is_gaussian = isinstance(actions, Continuous) and issubclass(network.head.kind, Gaussian)
    if not is_gaussian or len(action) != actions.outputs:
        raise RlxError(
            f"algorithm.action_init={action} needs an env with {len(action)} continuous actions, "
            "and a Gaussian policy. Use algorithm.action_init=[] for none."
        )
    assert isinstance(actions, Continuous)
    outputs = actions.to_samples(np.array([action]))
    last_bias = network.split(network.weights)[f"actor.{2 * len(network.architecture.hidden)}.bias"]
    last_bias.copy_(torch.from_numpy(outputs.ravel()))
