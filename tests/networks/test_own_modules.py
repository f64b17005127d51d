"""A user's encoder, model, distribution and optimiser."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map

import rlx
from rlx.envs.observations import Observations
from rlx.errors import RlxError, TrainingError
from rlx.networks.distributions import Gaussian
from rlx.networks.inputs import Inputs, as_observations, describe_space, described_space
from rlx.networks.memory import GRU
from tests.probes import Cue, learner_for, probe, resumed_after, small_run

SPACES = {name: space for name, (space, _) in Cue.OBSERVATIONS.items() if name != "text"}


class Projection(nn.Module):
    """With a random buffer and a frozen layer, which must be stored too."""

    def __init__(self, space):
        super().__init__()
        self.frozen = nn.Embedding(space["pair"][1].n, 8).requires_grad_(False)
        self.register_buffer("mix", torch.randn(8, 8))
        self.norm = nn.LayerNorm(8)

    def forward(self, observations):
        return self.norm(self.frozen(observations["pair"][1]) @ self.mix)


class Shared(nn.Module):
    def __init__(self, space, outputs):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(space.shape[0], 16), nn.SiLU())
        self.actor, self.critic = nn.Linear(16, outputs), nn.Linear(16, 1)

    def forward(self, observations):
        features = self.body(observations)
        return self.actor(features), self.critic(features)


class Remembers(Shared):
    state_size = 16

    def __init__(self, space, outputs):
        super().__init__(space, outputs)
        self.memory = GRU(16, 16)

    def forward(self, observations, state, starts):
        features, state = self.memory(self.body(observations), state, starts)
        return self.actor(features), self.critic(features), state


class StateDependent(Gaussian):
    outputs_each, has_log_std = 2, False

    def __init__(self, outputs, log_std):
        super().__init__(*outputs.chunk(2, -1))


class Drops(nn.Sequential):
    def __init__(self, space):
        super().__init__(nn.Linear(4, 4), nn.Dropout())


class LooksAcrossRows(nn.Identity):
    def forward(self, observations):
        return observations - observations.mean(0)


class GivesOneRow(nn.Identity):
    def forward(self, observations):
        return observations[0]


def own(kind):
    return f"{__name__}.{kind.__name__}"


@pytest.mark.parametrize("name", SPACES)
def test_a_module_gets_the_space_and_the_observations_as_the_env_has_them(name):
    space = SPACES[name]
    assert described_space(describe_space(space)) == space
    space.seed(0)
    observations, samples = Observations.of(space), [space.sample() for _ in range(3)]
    vectors, *images = map(torch.from_numpy, observations.encode(samples))
    given = as_observations(Inputs(vectors, images), observations)
    expected = tree_map(lambda *rows: np.stack(rows), *samples)
    for ours, theirs in zip(tree_leaves(given), tree_leaves(expected), strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (probe("Cue", observation="nested"), {"encoder": own(Projection)}),
        (probe("Cue", action="dict"), {"model": own(Shared), "distribution": "beta"}),
        (probe("Recall", length=2), {"model": own(Remembers), "sequence_length": 2}),
        (
            probe("Cue", action="far_from_zero"),
            {"distribution": own(StateDependent), "optimizer": "torch.optim.AdamW"},
        ),
        (probe("Cue", observation="channels_last"), {"encoder": "small", "lr": 1e-3}),
    ],
    ids=["encoder", "model-beta", "model-with-state", "distribution-optimiser", "small-cnn"],
)
def test_it_learns_compiled_resumes_and_exports(env, settings, tmp_path):
    shared = {"lr": 0.01, "lr_schedule": "linear", "epochs": 4, "normalize_observations": True}
    shared |= {} if "model" in settings else {"hidden": [16]}
    run = small_run(env, backend="compiled", steps=1536, **shared | settings)
    assert rlx.train(run, tmp_path, quiet=True)["eval_return_mean"] == 1
    assert rlx.evaluate(tmp_path, episodes=20).mean == 1
    assert torch.equal(resumed_after(run, 1, 1).weights, learner_for(run, 2).weights)

    agent = rlx.load(tmp_path)
    agent.export(tmp_path / "policy.pt2")
    observation, _ = rlx.envs.make.make_env(env).reset(seed=0)
    state = [torch.zeros(16)] * bool(agent.network.state_size)
    exported = torch.export.load(tmp_path / "policy.pt2").module()
    actions = tree_leaves(exported(tree_map(torch.as_tensor, observation), *state))
    for theirs, ours in zip(tree_leaves(agent.act(observation)), actions, strict=False):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_torchs_adam_takes_the_built_in_ones_steps():
    class Adam(torch.optim.Adam):
        def __init__(self, parameters, lr):
            super().__init__(parameters, lr, eps=1e-5)

    globals()["Adam"] = Adam
    ours, theirs = (
        learner_for(small_run("Pendulum-v1", optimizer=name, lr_schedule="linear"), 3).weights
        for name in ("adam", own(Adam))
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "smal"}, "small"),
        ({"encoder": "pathlib.Path"}, "not a subclass of torch.nn.Module"),
        ({"encoder": own(Drops)}, "Dropout"),
        ({"encoder": own(GivesOneRow)}, r"shape \(rows, features\)"),
        ({"model": own(GivesOneRow)}, r"must give \(outputs, values\)"),
        ({"distribution": "beta"}, "continuous actions"),
        ({"model": own(Shared), "memory": "gru"}, "memory=gru has no effect"),
        ({"optimizer": "muon"}, "torch.optim"),
    ],
)
def test_what_cannot_work_is_named_before_training(settings, message):
    with pytest.raises(RlxError, match=message):
        learner_for(small_run("CartPole-v1", **settings))


def test_a_model_that_acts_otherwise_on_a_minibatch_stops_the_run():
    with pytest.raises(TrainingError, match="look across rows"):
        learner_for(small_run("CartPole-v1", encoder=own(LooksAcrossRows)), 1)
