"""Plays the policy in the training envs and returns what happened."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from rlx import seeding
from rlx.agent import Normalizer
from rlx.compilation.compiler import Compiler
from rlx.config import PPOConfig, RunConfig
from rlx.envs.make import check_env
from rlx.envs.observations import Observations
from rlx.envs.vector import Taken, VectorEnv, make_vector_env
from rlx.errors import TrainingError
from rlx.learner import Episodes
from rlx.memory import require_memory
from rlx.networks.inputs import Inputs
from rlx.networks.network import Network
from rlx.policy_gradient.exploration import Exploration
from rlx.policy_gradient.rollout import Rollout
from rlx.tensor_envs import TensorVectorEnv


def training_envs(
    run: RunConfig, steps: int, device: torch.device, info_keys: Sequence[str], masks: bool
) -> VectorEnv:
    _require_room(steps, run.env.num_envs, 0)
    if run.env.simulator == "tensor":
        return TensorVectorEnv(run.env, steps, device, info_keys)
    unmasked = None if masks else Observations.of(check_env(run.env)[0].space)
    return make_vector_env(run.env, info_keys, unmasked)


def _require_room(steps: int, envs: int, bytes_each: int) -> None:
    require_memory(
        steps * envs * (bytes_each + 200),
        f"A rollout of {steps:,} steps × {envs:,} envs",
        "Lower algorithm.rollout_steps or env.num_envs.",
    )


class Collector:
    """One compiled function acts and records. With a tensor env, it also steps the env."""

    def __init__(
        self,
        run: RunConfig,
        envs: VectorEnv,
        network: Network,
        normalizer: Normalizer | None,
        compiler: Compiler,
    ) -> None:
        assert isinstance(run.algorithm, PPOConfig)
        self._seed, self._envs, self._network = run.seed, envs, network
        self._normalizer, self._steps = normalizer, run.algorithm.rollout_steps
        self._device, width = network.weights.device, envs.num_envs
        # Vectors are also held normalised, and packed beside their targets.
        floats = 3 * envs.observations.vector_size + 12 * network.head.outputs + network.state_size
        _require_room(self._steps, width, envs.observations.bytes_each + 4 * floats)
        envs.start(seeding.training_seeds(run.seed, "envs", width))
        vectors, *images = envs.inputs
        self._state = self._zeros(width, network.state_size)
        memory = (self._state, envs.starts) if network.state_size else ()
        self._shown = Inputs(vectors, images, envs.masks, *memory).map(torch.as_tensor)
        self._live = self._shown.map(lambda x: x.to(self._device))  # on a CPU, the same memory
        self._inputs = self._live.map(lambda x: x.new_zeros(self._steps + 1, *x.shape))
        self._outputs = self._zeros(self._steps, width, network.head.outputs)
        self._samples = self._zeros(self._steps, width, envs.actions.components)
        self._values = self._zeros(self._steps, width)
        self._noise = self._zeros(self._steps, width, envs.actions.outputs)
        self._actions = tree_map(torch.clone, network.actions.from_samples(self._samples[0], torch))
        self._step = self._zeros(1).long()
        first = seeding.stream(run.seed, "first noise").standard_normal(self._noise.shape[1:])
        self._exploration = Exploration(run.algorithm.noise_correlation, first)
        self._compiled = compiler.bind(self._act, "the policy")

    @torch.no_grad()
    def _act(self) -> None:
        live, step, network = self._live, self._step, self._network
        (outputs, values, state), log_std = network.forward(network.weights, self._normalized(live))
        samples = network.head(outputs, log_std, live.masks).sample(self._noise[step][0])
        records = (self._inputs._replace(images=()), self._outputs, self._samples, self._values)
        news = (live._replace(images=()), outputs, samples.float(), values)
        for record, new in zip(tree_leaves(records), tree_leaves(news), strict=True):
            if new is not None and new.numel():
                record[step] = new.unsqueeze(0)
        if state is not None:
            self._state.copy_(state)
        step += 1
        actions = network.actions.from_samples(samples, torch)
        if isinstance(self._envs, TensorVectorEnv):
            self._envs.step(actions)
        else:
            tree_map(Tensor.copy_, self._actions, actions)

    def collect(self, update: int, env_steps: int) -> tuple[Rollout, Episodes, int]:
        """One rollout, its finished episodes, and the simulators' steps that it took."""
        generator = seeding.stream(self._seed, "noise", update)
        self._noise.copy_(
            self._exploration.draw(generator, self._steps, self._network.head.is_choice)
        )
        self._envs.env_steps = env_steps
        self._play()
        self._step.zero_()
        self._upload()
        self._inputs.map(lambda record, new: record[-1].copy_(new), self._live)
        vectors = self.raw_vectors()
        if not np.isfinite(vectors.sum(dtype=np.float64)):
            step, env = np.argwhere(~np.isfinite(vectors).all(2))[0]
            at = env_steps + step * self._envs.num_envs
            raise TrainingError(
                f"The env gave a NaN or infinite observation at step {at:,} (env {env})."
            )
        taken = self._envs.take()
        returns, lengths, rows = taken.episodes
        ends = env_steps + (rows // self._envs.num_envs + 1) * taken.env_steps // self._steps
        return self._rollout(taken), Episodes(returns, lengths, ends), taken.env_steps

    def raw_vectors(self) -> np.ndarray:
        """The last rollout's, as the envs gave them, and one step more."""
        return self._inputs.vectors.numpy(force=True)

    def _play(self) -> None:
        self._upload()
        act, step, actions = self._compiled.program(), self._envs.step, self._action_reader()
        if isinstance(self._envs, TensorVectorEnv):
            act(self._steps)
        elif self._live.vectors.is_cpu and not self._live.images:
            for _ in range(self._steps):
                act(1)
                step(actions())
        else:
            for index in range(self._steps):
                self._upload()
                for record, image in zip(self._inputs.images, self._live.images, strict=True):
                    record[index] = image
                act(1)
                step(actions())

    def _action_reader(self) -> Callable[[], Any]:
        """Gives the envs actions of their own, which they may keep or change."""
        tensors, one_by_one = self._actions, self._envs.actions.one_by_one
        if not (isinstance(tensors, Tensor) and tensors.is_cpu):
            return lambda: one_by_one(tree_map(lambda x: x.numpy(force=True).copy(), tensors))
        array = tensors.numpy()
        if len(array) == 1 and array.ndim > 1:
            copy = array[0].copy  # one new array a step, and not a view of it besides
            return lambda: [copy()]
        return array.tolist if isinstance(one_by_one(array), list) else array.copy

    def _upload(self) -> None:
        if not self._live.vectors.is_cpu:
            self._live.map(Tensor.copy_, self._shown)

    def _rollout(self, taken: Taken) -> Rollout:
        network, (steps, width) = self._network, taken.rewards.shape
        inputs = self._normalized(self._inputs)
        current = inputs.map(lambda x: x[:-1])
        truncated = np.flatnonzero(taken.truncated)
        last = (steps - 1) * width + np.flatnonzero(~taken.truncated[-1])
        rows = self._tensor(np.concatenate([truncated, last]))
        tail = inputs.map(lambda x: x.flatten(0, 1)[rows + width])
        if count := len(truncated):
            vectors, *images = map(self._tensor, taken.final_inputs)
            finals = self._normalized(Inputs(vectors, images))
            for x, final in zip(
                [tail.vectors, *tail.images], [finals.vectors, *images], strict=True
            ):
                x[:count] = final
            if tail.starts is not None:
                tail.starts[:count] = 0
        log_std = network.log_std(network.weights).clone()
        masks = None if current.masks is None else current.masks.flatten(0, 1)
        policy = network.head(self._outputs.flatten(0, 1), log_std, masks)
        rollout = Rollout(
            network.head,
            inputs=current,
            actions=self._samples,
            old_outputs=self._outputs,
            old_log_std=log_std.expand(steps, width, -1),
            old_log_probs=policy.log_prob(self._samples.flatten(0, 1)).view(steps, width),
            old_values=self._values,
            info={key: self._tensor(values) for key, values in taken.infos.items()},
            **{
                name: self._tensor(getattr(taken, name))
                for name in ("rewards", "ended", "truncated", "idle")
            },
            _tail=tail,
            _tail_rows=rows,
        )
        return rollout.with_values(self._values, network)

    def _normalized(self, inputs: Inputs) -> Inputs:
        if self._normalizer is None:
            return inputs
        return inputs._replace(vectors=self._normalizer(inputs.vectors))

    def _zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, device=self._device)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def state_dict(self) -> dict[str, Any]:
        return {
            "envs": self._envs.snapshot(),
            "observations": [torch.as_tensor(x).cpu().clone() for x in self._envs.inputs],
            "noise": torch.tensor(self._exploration.last),
            "memory": self._state,
        }

    def load_state_dict(self, state: dict[str, Any], update: int) -> np.ndarray:
        """Returns which envs could not be restored, and so start a new episode."""
        envs = self._envs
        self._exploration.last[:] = state["noise"].numpy()
        if not update:  # the envs stand at their start, as they did then
            return np.zeros(envs.num_envs, bool)
        seeds = seeding.training_seeds(self._seed, "resumed envs", envs.num_envs, update)
        restarted = envs.restore(state["envs"], seeds, [x.numpy() for x in state["observations"]])
        if self._network.state_size:
            self._state.copy_(state["memory"])
        return restarted
