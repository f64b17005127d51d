"""The one on-policy loop: collect, estimate advantages, take minibatch steps."""

import math
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlx import seeding
from rlx.agent import Agent, Normalizer
from rlx.compilation.compiler import Compiler
from rlx.config import PPOConfig, RunConfig
from rlx.envs.actions import Actions, Continuous
from rlx.envs.observations import Inputs
from rlx.errors import RlxError, TrainingError
from rlx.learner import Episodes, Learner
from rlx.memory import require_memory
from rlx.networks.distributions import Distribution
from rlx.networks.network import Architecture, Network
from rlx.policy_gradient.adam import Adam
from rlx.policy_gradient.advantages import generalized_advantages
from rlx.policy_gradient.collector import Collector, Rollout
from rlx.policy_gradient.minibatches import Batch, Minibatches, in_passes
from rlx.policy_gradient.normalization import Moments, RewardScaler
from rlx.policy_gradient.tensors import Coefficients, State

LOSS_TERMS = ("loss", "policy_loss", "value_loss", "entropy", "approx_kl")


class PolicyGradient(Learner):
    """A variant overrides `policy_loss`, `setup`, `gradient_step`, `after_step`, `after_update`."""

    Config = PPOConfig

    def __init__(self, run: RunConfig) -> None:
        super().__init__(run)
        assert isinstance(run.algorithm, PPOConfig)
        self.config = config = run.algorithm
        self.collector = Collector(run, config)
        observations, actions = self.collector.observations, self.collector.actions
        has_images = bool(observations.images)
        # A small network runs faster on a CPU than the trips to a GPU take.
        gpu_pays = run.device == "auto" and has_images and torch.cuda.is_available()
        self.device = torch.device("cuda" if run.device == "cuda" or gpu_pays else "cpu")

        architecture = Architecture(tuple(config.hidden), config.activation)
        self.network = Network(observations, actions, architecture)
        what = f"A network of {self.network.size:,} weights"
        require_memory(40 * self.network.size, what, "Narrow algorithm.hidden.")
        (seed,) = seeding.training_seeds(run.seed, "weights", 1)
        self.weights = self.network.initial_weights(seed, config.log_std_init).to(self.device)
        if config.action_init:
            _, bias = self.network.unpack(self.weights).actor[-1]
            bias.copy_(torch.from_numpy(_outputs_for(config.action_init, actions)))
        self.optimizer = Adam(self.weights)
        self.minibatches = Minibatches(
            self.network, self.collector.size, config.batch_size, self.device
        )
        self.updates = 0
        self.episodes_restarted = 0
        self._moments = Moments(observations.vector_size)
        self._normalizer = self._moments.normalizer()
        self._scale_rewards = RewardScaler(run.env.num_envs, config.gamma)
        self._loss_sums = torch.zeros(len(LOSS_TERMS), device=self.device)

        floats = {name: value for name, value in config if isinstance(value, float)}
        self.coef = Coefficients(self.device, floats)
        self.state = State(self.device)
        self.setup()
        self._compiler = Compiler(run.backend, self.device)
        self._gradient_step = self._compiler.bind(self.gradient_step)
        self.backend = self._compiler.backend

    # What a variant supplies.

    def setup(self) -> None:
        """Put what changes during training into `self.state`, which is checkpointed."""

    @abstractmethod
    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor:
        """The policy's term of the loss. It is compiled: read settings from `self.coef`."""

    def gradient_step(self) -> None:
        """One step on the loaded minibatch. It is compiled."""
        weights = self.weights.detach().requires_grad_()
        terms = self.loss_terms(weights, self.minibatch())
        (gradient,) = torch.autograd.grad(terms["loss"], weights)
        self.optimizer.step(gradient, self.coef.lr, self.coef.max_grad_norm)
        self._loss_sums += torch.stack([terms[name].detach() for name in LOSS_TERMS])

    def after_step(self) -> None:
        """Plain Python after each gradient step, with the minibatch still loaded."""

    def after_update(self, episodes: Episodes) -> dict[str, float]:
        """Plain Python after a rollout's last epoch. Returns more columns for progress.csv."""
        return {}

    # What a variant may call.

    def minibatch(self) -> Batch:
        batch = self.minibatches.current()
        if not self.config.normalize_advantages or len(batch.advantages) == 1:
            return batch
        advantages = batch.advantages - batch.advantages.mean()
        spread = (advantages.square().sum() / (len(advantages) - 1)).sqrt()
        return batch._replace(advantages=advantages / (spread + 1e-8))

    def loss_terms(self, weights: Tensor, batch: Batch) -> dict[str, Tensor]:
        policy, values = self.network.policy_and_value(weights, batch.inputs)
        policy_loss = self.policy_loss(policy, batch)
        value_loss = (values - batch.returns).square().mean()
        entropy = policy.entropy().mean()
        loss = policy_loss + self.coef.value_coef * value_loss - self.coef.entropy_coef * entropy
        log_ratio = (policy.log_prob(batch.actions) - batch.old_log_probs).detach()
        approx_kl = (log_ratio.exp() - 1 - log_ratio).mean()
        terms = (loss, policy_loss, value_loss, entropy, approx_kl)
        return dict(zip(LOSS_TERMS, terms, strict=True))

    # The loop.

    def iterate(self) -> tuple[dict[str, float], Episodes]:
        config = self.config
        if config.lr_schedule == "linear":
            self.coef.lr = config.lr * (1 - self.progress())
        if config.log_std_final is not None:
            change = (config.log_std_final - config.log_std_init) * self.progress()
            self.network.unpack(self.weights).log_std.fill_(config.log_std_init + change)
        rollout = self.collect()
        batch = self.targets(rollout)
        self.minibatches.store(batch)
        metrics = self.learn() | {
            "explained_variance": float(
                1 - batch.advantages.var(correction=0) / batch.returns.var(correction=0)
            ),
            "lr": float(self.coef.lr),
        }
        if len(log_std := self.network.unpack(self.weights).log_std):
            metrics["action_std"] = float(log_std.exp().mean())
        metrics |= self.after_update(rollout.episodes)
        self.updates += 1
        if self.updates in (1, 4, 32, 256, 2048):  # often enough to stop a mistake early
            self._compiler.verify()
        return metrics, rollout.episodes

    def collect(self) -> Rollout:
        # Frozen from here to the next rollout, so the update sees what the policy acted on.
        self._normalizer = self._moments.normalizer()
        std = self.network.unpack(self.weights).log_std.exp().cpu().numpy()
        rollout = self.collector.collect(self.agent(), std, self.updates, self.env_steps)
        self.env_steps += rollout.env_steps
        self.episodes += len(rollout.episodes.returns)
        return rollout

    def targets(self, rollout: Rollout) -> Batch:
        """Values and log-probabilities in one batched pass, and the advantages from them."""
        config, size, shape = self.config, self.collector.size, rollout.rewards.shape
        inputs = self._as_tensors(rollout.inputs)
        outputs, values = self._outputs_and_values(inputs)
        next_values = np.where(rollout.ended.ravel(), 0, values[shape[1] :])
        if rollout.cut_rows:
            _, next_values[rollout.cut_rows] = self._outputs_and_values(
                self._as_tensors(rollout.cut_inputs)
            )
        rewards = rollout.rewards
        if config.normalize_rewards:
            rewards = self._scale_rewards(rewards, rollout.ended)
        if config.normalize_observations:
            self._moments.add(rollout.inputs[0][:size])
        advantages = generalized_advantages(
            rewards,
            values[:size].reshape(shape),
            next_values.reshape(shape),
            rollout.ended,
            config.gamma,
            config.gae_lambda,
        ).ravel()
        policy = self.network.distribution(
            outputs[:size], self.network.unpack(self.weights).log_std
        )
        actions, *estimates = (
            torch.tensor(x, dtype=torch.float32, device=self.device)
            for x in (rollout.actions, advantages.copy(), advantages + values[:size])
        )
        inputs = [x[:size] for x in inputs]
        return Batch(inputs, actions, policy, policy.log_prob(actions), *estimates)

    def learn(self) -> dict[str, float]:
        """The epochs over the stored rollout. Returns the mean of each term of the loss."""
        generator = seeding.stream(self.run.seed, "minibatches", self.updates)
        self._loss_sums.zero_()
        steps = 0
        for _ in self.minibatches.epochs(self.config.epochs, generator):
            self._gradient_step()
            self.after_step()
            steps += 1
        means = dict(zip(LOSS_TERMS, (self._loss_sums / steps).tolist(), strict=True))
        if not (math.isfinite(means["loss"]) and self.weights.isfinite().all()):
            terms = ", ".join(f"{name} {means[name]:.3g}" for name in LOSS_TERMS[1:4])
            raise TrainingError(
                f"The loss diverged in the update at step {self.env_steps:,} ({terms}). Try a "
                "lower algorithm.lr, or algorithm.normalize_rewards=true."
            )
        return means

    def _as_tensors(self, inputs: Inputs) -> list[Tensor]:
        vectors = self._normalizer(inputs[0]) if self.config.normalize_observations else inputs[0]
        return [torch.from_numpy(x).to(self.device) for x in (vectors, *inputs[1:])]

    def _outputs_and_values(self, inputs: list[Tensor]) -> tuple[Tensor, np.ndarray]:
        passes = [self.network.policy_and_value(self.weights, x) for x in in_passes(inputs)]
        values = torch.cat([values for _, values in passes]).cpu().numpy()
        return torch.cat([policy.outputs for policy, _ in passes]), values

    # What a run needs.

    def agent(self) -> Agent:
        normalizer: Normalizer | None = (
            self._normalizer if self.config.normalize_observations else None
        )
        return Agent(self.network, self.weights, normalizer)

    def finish(self, folder: Path) -> None:
        self._compiler.verify()

    def summary(self) -> dict[str, Any]:
        return {"device": self.device.type, "episodes_restarted": self.episodes_restarted}

    def _tensors(self) -> dict[str, list[Tensor]]:
        """The learner's live memory, under the names that a checkpoint gives it."""
        return {
            "weights": [self.weights],
            "optimizer": self.optimizer.tensors(),
            "observation_moments": [*map(torch.from_numpy, self._moments.arrays())],
            "normalizer": [*map(torch.from_numpy, self._normalizer)],
            "reward_scale": [*map(torch.from_numpy, self._scale_rewards.arrays())],
            **{f"state.{name}": [tensor] for name, tensor in vars(self.state).items()},
            **{f"coef.{name}": [tensor] for name, tensor in vars(self.coef).items()},
        }

    def state_dict(self) -> dict[str, Any]:
        return {
            "tensors": self._tensors(),
            "collector": self.collector.state_dict(),
            "updates": self.updates,
            "episodes_restarted": self.episodes_restarted,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        live = self._tensors()
        for name, saved in state["tensors"].items():
            if name not in live:  # state that a variant first set after `setup`
                setattr(self.state, name.removeprefix("state."), *saved)
                continue
            for tensor, value in zip(live[name], saved, strict=True):
                tensor.copy_(value)
        self.updates = state["updates"]
        restarted = self.collector.load_state_dict(state["collector"], self.updates)
        self._scale_rewards.restart(restarted)
        self.episodes_restarted = state["episodes_restarted"] + int(restarted.sum())

    def close(self) -> None:
        self.collector.close()


def _outputs_for(action: list[float], actions: Actions) -> np.ndarray:
    if not isinstance(actions, Continuous) or len(action) != actions.outputs:
        raise RlxError(
            f"algorithm.action_init={action} needs an env with {len(action)} continuous actions. "
            "Use algorithm.action_init=[] for none."
        )
    return ((action - actions.centre) / np.where(actions.scale, actions.scale, 1)).ravel()
