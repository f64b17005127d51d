"""The one on-policy loop: collect a rollout, make targets, take minibatch steps."""

import math
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, override

import torch
from torch import Tensor, nn

from rlx import seeding
from rlx.agent import Agent
from rlx.compilation.compiler import Compiler
from rlx.config import PPOConfig, RunConfig
from rlx.errors import RlxError, TrainingError
from rlx.learner import Episodes, Learner
from rlx.networks.distributions import Distribution
from rlx.networks.network import Network
from rlx.policy_gradient import consistency
from rlx.policy_gradient.advantages import generalized_advantages
from rlx.policy_gradient.collector import Collector, training_envs
from rlx.policy_gradient.construction import choose_device, make_network
from rlx.policy_gradient.minibatches import Batch, Minibatches, in_passes
from rlx.policy_gradient.normalization import Normalization
from rlx.policy_gradient.optimizers import make_optimizer
from rlx.policy_gradient.parts import Parts, parameters_of, to_device
from rlx.policy_gradient.rollout import Rollout
from rlx.policy_gradient.schedules import LinearDecay
from rlx.policy_gradient.steps import Loss, Step, Terms
from rlx.policy_gradient.tensors import Coefficients, State


class PolicyGradient(Learner):
    """A variant overrides the methods of the first section, and calls those of the second."""

    Config = PPOConfig
    info_keys: ClassVar[tuple[str, ...]] = ()  # of each step's `info`, to be kept in `batch.info`

    def __init__(self, run: RunConfig) -> None:
        super().__init__(run)
        assert isinstance(run.algorithm, PPOConfig)
        self.config = config = run.algorithm
        self.device = choose_device(run)
        self.updates = self.episodes_restarted = 0
        floats = {name: value for name, value in config if isinstance(value, float)}
        self.coef, self.state = Coefficients(self.device, floats), State(self.device)
        self._lr_decay = LinearDecay(self.coef.lr, config.lr)
        self._compiler = Compiler(run.backend, self.device)
        self._own = [*vars(self), "_own", "_envs", "network", "collector", "_parts"]
        self._build(masks=True)
        self.backend = self._compiler.backend

    def _build(self, masks: bool) -> None:
        run, config = self.run, self.config
        self._steps: list[Step] = []
        with ExitStack() as unless_built:
            self._envs = training_envs(
                run, config.rollout_steps, self.device, self.info_keys, masks
            )
            unless_built.callback(self.close)
            self.network = make_network(run, self._envs, self.device)
            self._normalization = Normalization(config, self.network, run.env.num_envs)
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(*seeding.training_seeds(run.seed, "setup", 1))
                self.setup()
            self._parts = Parts(self, self._own, self.device)
            self.main_step = self._make_main_step()
            normalizer = self._normalization.normalizer
            self.collector = Collector(run, self._envs, self.network, normalizer, self._compiler)
            unless_built.pop_all()

    # What a variant supplies.

    def setup(self) -> None:
        """Make modules and steps, and put what changes during training into `self.state`."""

    def update(self, rollout: Rollout) -> None:
        self.main_step.run(self.targets(rollout), self.config.epochs)

    def targets(self, rollout: Rollout) -> Batch:
        """The rollout with `advantages` and `returns`."""
        values, gamma, gae_lambda = rollout.values, self.coef.gamma, self.coef.gae_lambda
        advantages = generalized_advantages(
            rollout.rewards, values, rollout.next_values, rollout.ended, gamma, gae_lambda
        ).masked_fill_(rollout.idle, 0)
        return rollout.replace(advantages=advantages, returns=values + advantages)

    def loss_terms(self, weights: Tensor, batch: Batch) -> dict[str, Tensor]:
        """`loss` is lowered, and all terms are logged. It is compiled, with all that it calls."""
        policy, values = self.network.policy_and_value(weights, batch.inputs)
        policy_loss, value_loss = self.policy_loss(policy, batch), self.value_loss(values, batch)
        entropy = policy.entropy().mean()
        loss = policy_loss + self.coef.value_coef * value_loss - self.coef.entropy_coef * entropy
        log_ratio = (policy.log_prob(batch.actions) - batch.old_log_probs).detach()
        change = log_ratio.exp() - 1
        return {
            "loss": loss,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": change - log_ratio,
            # Not as an attribute: tuning searches each setting that a learner's code names so.
            "clip_fraction": change.abs() > vars(self.coef)["clip"],
        }

    @abstractmethod
    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor: ...

    def value_loss(self, values: Tensor, batch: Batch) -> Tensor:
        errors = (values - batch.returns).square()
        if self.config.value_clip:
            limit = self.coef.value_clip
            clipped = values.clamp(batch.old_values - limit, batch.old_values + limit)
            errors = errors.maximum((clipped - batch.returns).square())
        return errors.mean()

    def gradient_step(self) -> None:
        """The main step on the loaded minibatch. It is compiled."""
        self.main_step.descend(self.minibatch())

    def after_step(self) -> None:
        """Plain Python after each main step, with the minibatch still loaded."""

    def after_update(self, episodes: Episodes) -> dict[str, float]:
        """Plain Python after `update`. Returns more columns for progress.csv."""
        return {}

    # What a variant may call.

    @property
    def weights(self) -> Tensor:
        return self.network.weights

    @weights.setter
    def weights(self, values: Tensor) -> None:
        self.network.weights.copy_(values.detach())

    def minibatch(self) -> Batch:
        batch = self.main_step.minibatches.current()
        if not self.config.normalize_advantages or len(batch.advantages) == 1:
            return batch
        advantages = batch.advantages - batch.advantages.mean()
        std = (advantages.square().sum() / (len(advantages) - 1)).sqrt()
        return batch.replace(advantages=advantages / (std + 1e-8))

    def over_rows(self, batch: Batch, function: Callable[[Batch], Any]) -> Any:
        """A function of a minibatch on a whole rollout, with results (steps, envs, ...)."""
        return in_passes(batch, function, self._sequence_length)

    def revalued(self, rollout: Rollout) -> Rollout:
        """With today's `values` and `next_values`, and its `outputs`, `log_std` and `log_probs`."""
        return rollout.revalued(self.network, self._sequence_length)

    def compile(self, function: Callable[[], None]) -> Callable[[], None]:
        """The fast form of a function that takes nothing and changes tensors in place."""
        return self._compiler.bind(function, f"`{function.__name__}`")

    def make_step(
        self,
        loss: Loss,
        *modules: nn.Module | Network | Tensor,
        optimizer: str | Callable[..., Any] = "adam",
        lr: Tensor | float | None = None,
        batch_size: int | None = None,
    ) -> Step:
        """A further compiled step, which alone trains `modules`, unless one is the network."""
        if hasattr(self, "main_step"):
            raise RlxError(
                "`make_step` belongs in `setup`, so that a resumed run has the step too."
            )
        to_device(modules, self.device)
        trained = [self.weights] * any(x is self.network for x in modules) + parameters_of(modules)
        if not trained:
            raise RlxError("`make_step` needs modules to train: `self.network`, or your own.")
        step = Step(
            name=getattr(loss, "__name__", "step"),
            loss=loss,
            weights=self.weights,
            trained=trained,
            known=self._trained_parameters,
            optimizer=make_optimizer(optimizer, trained, self.network),
            lr=self.coef.lr if lr is None else torch.as_tensor(lr, device=self.device),
            max_grad_norm=self.coef.max_grad_norm,
            minibatches=Minibatches(batch_size or self.config.batch_size, self._sequence_length),
            terms=Terms(self.device),
        )
        step.compiled = self._compiler.bind(
            lambda: step.descend(step.minibatches.current()), f"`{step.name}`"
        )
        self._steps.append(step)
        return step

    # The loop.

    @override
    def iterate(self) -> tuple[dict[str, float], Episodes]:
        progress, built = self.progress(), self._compiler.seconds
        self._follow_lr_schedule()
        self._follow_std_schedule(progress)
        lr = float(self.coef.lr)
        rollout, episodes = self.collect()
        # Often enough to stop a mistake early, and once more before the run can finish.
        is_checked = self.updates in (0, 7, 63, 511) or self.progress() >= 1
        if is_checked:
            consistency.check_rollout(self, rollout)
            self.main_step.before_first = partial(consistency.check_training, self)
        for index, step in enumerate(reversed(self._steps)):
            name = f"minibatches {index}" if index else "minibatches"
            step.generator = seeding.stream(self.run.seed, name, self.updates)
        self.update(rollout)
        self._follow_std_schedule(progress)  # again, as a mutation or weight decay may move it
        metrics = self._metrics() | {"lr": lr}
        self._follow_lr_schedule()  # first, so that a rate from `after_update` stands
        metrics |= self.after_update(episodes)
        self._follow_lr_schedule()
        self.updates += 1
        if is_checked:
            self._parts.refuse_latecomers()
        if self.updates in (16, 512):  # seldom, as a trace takes as long as a few small updates
            self._compiler.verify(everything=False)
        self.backend = self._compiler.backend
        self.build_seconds += self._compiler.seconds - built
        return metrics, episodes

    def collect(self) -> tuple[Rollout, Episodes]:
        self._normalization.freeze()
        rollout, episodes, env_steps = self.collector.collect(self.updates, self.env_steps)
        self.env_steps += env_steps
        self.episodes += len(episodes.returns)
        return self._normalization.absorb(rollout, self.collector.raw_vectors()[:-1]), episodes

    def _follow_lr_schedule(self) -> None:
        if self.config.lr_schedule == "linear":
            self._lr_decay.follow(self.progress())

    def _follow_std_schedule(self, progress: float) -> None:
        config, network = self.config, self.network
        if config.log_std_final is not None and network.scheduled_log_std is not None:
            change = (config.log_std_final - config.log_std_init) * progress
            network.scheduled_log_std.fill_(config.log_std_init + change)
            network.log_std(self.weights).copy_(network.scheduled_log_std)

    def _metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for step in reversed(self._steps):
            terms = step.terms.means()
            step.terms.clear()
            if not math.isfinite(terms.get("loss", 0)) or not math.isfinite(self.weights.sum()):
                listed = ", ".join(f"{name} {value:.3g}" for name, value in terms.items())
                raise TrainingError(
                    f"The loss diverged in the update at step {self.env_steps:,} ({listed}). Try a "
                    "lower algorithm.lr, or algorithm.normalize_rewards=true."
                )
            if step is not self.main_step:
                names = {name: f"{step.name}_{name}" for name in terms} | {"loss": step.name}
                terms = {names[name]: value for name, value in terms.items()}
            metrics |= terms
        if batch := self.main_step.minibatches.stored:
            returns, values = (x.numpy(force=True) for x in (batch.returns, batch.old_values))
            unexplained = float((returns - values).var()) / (float(returns.var()) or math.nan)
            metrics["explained_variance"] = 1 - unexplained
        if len(log_std := self.network.log_std(self.weights)):
            metrics["action_std"] = float(log_std.exp().mean())
        return metrics

    @property
    def _sequence_length(self) -> int:
        return self.config.sequence_length if self.network.state_size else 1

    def _trained_parameters(self) -> list[Tensor]:
        return [x for step in self._steps for x in step.trained] + self._parts.with_own_optimizer()

    def _make_main_step(self) -> Step:
        """It trains the network, and each of the variant's modules that nothing else does."""
        taken = {*map(id, self._trained_parameters()), *map(id, self.network.model.parameters())}
        kept = {*map(id, self._parts.parameters()), id(self.weights)}
        if not all(id(x) in kept for x in self._trained_parameters()):
            raise RlxError("A module that a step trains must be an attribute, so that it is saved.")
        rest = [x for x in self._parts.parameters() if id(x) not in taken]
        step = self.make_step(self.loss_terms, self.network, *rest, optimizer=self.config.optimizer)
        step.compiled = self._compiler.bind(self.gradient_step, "the update")
        if type(self).after_step is not PolicyGradient.after_step:
            step.after_each = self.after_step
        if self.config.stop_kl:
            step.should_stop = lambda terms: terms["approx_kl"] > self.coef.stop_kl
        return step

    # What a run needs.

    @override
    def agent(self) -> Agent:
        return Agent(self.network, self.weights, self._normalization.normalizer)

    @override
    def finish(self, folder: Path) -> None:
        self._compiler.verify(everything=not type(self).__module__.startswith("rlx."))

    @override
    def summary(self) -> dict[str, Any]:
        return {"device": self.device.type, "episodes_restarted": self.episodes_restarted}

    @override
    def state_dict(self) -> dict[str, Any]:
        return {
            "tensors": self._tensors(),
            "parts": self._parts.state_dict(),
            "optimizers": [step.optimizer.state_dict() for step in self._steps],
            "peak_lr": self._lr_decay.peak,
            "has_masks": self._envs.masks is not None,
            "collector": self.collector.state_dict(),
            "updates": self.updates,
            "episodes_restarted": self.episodes_restarted,
        }

    @override
    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self._envs.masks is not None and not state.get("has_masks"):
            self.close()  # a run from before rlx read masks goes on as it began
            del self.main_step
            self._build(masks=False)
        tensors, live = dict(state["tensors"]), self._tensors()
        if "optimizer" in tensors:  # as the first release stored it, with one step and no parts
            older = {"optimizers": [tensors.pop("optimizer")], "peak_lr": self.config.lr}
            state = {"parts": self._parts.state_dict(), **older, **state}
        for name, saved in tensors.items():
            if name in live:
                for tensor, value in zip(live[name], saved, strict=True):
                    tensor.copy_(value)
            else:  # state that a variant first set after `setup`
                owner, _, key = name.partition(".")
                setattr(getattr(self, owner), key, *saved)
        self._parts.load_state_dict(state["parts"])
        for step, saved in zip(self._steps, state["optimizers"], strict=True):
            step.optimizer.load_state_dict(saved)
        if self.config.lr_schedule == "linear" and state["updates"]:
            self._lr_decay.peak = state["peak_lr"]
            self._lr_decay.write(self.progress())
        self.updates = state["updates"]
        restarted = self.collector.load_state_dict(state["collector"], self.updates)
        self._normalization.restart(restarted)
        self.episodes_restarted = state["episodes_restarted"] + int(restarted.sum())

    def _tensors(self) -> dict[str, list[Tensor]]:
        """The learner's live memory, under the names that a checkpoint gives it."""
        return {
            "weights": [self.weights],
            "untrained": [*self.network.untrained().values()],
            **self._normalization.tensors(),
            **{f"state.{name}": [tensor] for name, tensor in vars(self.state).items()},
            **{f"coef.{name}": [tensor] for name, tensor in vars(self.coef).items()},
        }

    @override
    def close(self) -> None:
        self._envs.close()
