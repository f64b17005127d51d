"""Each variant in `examples/variants` does what its paper says, learns, compiles and resumes."""

import importlib

import pytest
import torch
import yaml

from rlx.config import RunConfig
from rlx.networks.distributions import Categorical, Gaussian
from rlx.policy_gradient.ppo import PPO
from tests.probes import advanced, learner_for, probe, resumed_after, small_run
from tests.support import ROOT

SHELF = ROOT / "examples/variants"
NAMES = ["spo", "dual_clip", "rpo", "vtrace", "recompute", "muon", "rnd", "ppg"]
CUE = probe("Cue", action="far_from_zero")


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(SHELF)


def shelf_run(name, env=CUE, **settings):
    algorithm = yaml.safe_load((SHELF / f"conf/algorithm/{name}.yaml").read_text())
    del algorithm["defaults"]
    own = {key: settings.pop(key) for key in list(settings) if key in RunConfig.model_fields}
    plain = small_run(env, **own).model_dump()
    return RunConfig.parse(plain | {"algorithm": plain["algorithm"] | algorithm | settings})


@pytest.mark.parametrize("name", NAMES)
def test_it_is_short(name):
    lines = (SHELF / f"{name}.py").read_text().splitlines()
    assert len(lines) <= (100 if name in ("rnd", "ppg") else 60)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_learns_compiled_and_resumes_bit_for_bit(name):
    more = {"phase_updates": 3} if name == "ppg" else {}
    run = shelf_run(
        name,
        backend="compiled",
        hidden=[16] * (1 + (name == "muon")),
        lr=3e-3,
        epochs=4,
        steps=9999,
        **more,
    )
    learner = learner_for(run, 20)
    assert torch.equal(resumed_after(run, 4, 16).weights, learner.weights)
    assert learner.iterate()[1].returns.mean() > 0.85  # a blind policy gets 0.5
    assert learner.backend == "compiled"


def slopes(name, ratios, advantage, **settings):
    """How the variant's loss changes with the ratio of one action."""
    learner = learner_for(shelf_run(name, "CartPole-v1", **settings), 1)
    found = []
    for ratio in ratios:
        old = torch.tensor([ratio], requires_grad=True)
        batch = learner.minibatch().replace(
            actions=torch.zeros(1, 1),
            old_log_probs=-old.log(),
            advantages=torch.tensor([advantage]),
        )
        loss = learner.policy_loss(Categorical(torch.zeros(1, 1, 1)), batch)
        found.append(torch.autograd.grad(loss, old)[0].item())
    return found


def test_spo_pulls_the_ratio_to_the_edge_of_its_region_from_both_sides():
    assert slopes("spo", [1.0, 1.25, 1.5], 2.0, epsilon=0.25) == pytest.approx([-2, 0, 2], abs=1e-5)
    assert slopes("spo", [0.75], -2.0, epsilon=0.25) == pytest.approx([0], abs=1e-5)


def test_dual_clip_stops_pushing_a_bad_action_past_its_bound():
    assert slopes("dual_clip", [0.5, 2.9, 3.1], -1.0) == pytest.approx([0, 1, 0])


def test_rpo_keeps_a_wider_policy_than_ppo_settles_on():
    def std_gradient(alpha):
        learner = learner_for(shelf_run("rpo", alpha=alpha), 1)
        log_std, zeros = torch.tensor([-2.0], requires_grad=True), torch.zeros(4096)
        batch = learner.minibatch().replace(
            actions=zeros[:, None], old_log_probs=zeros + 9, advantages=zeros + 1
        )
        loss = learner.policy_loss(Gaussian(zeros[:, None], log_std), batch)
        return torch.autograd.grad(loss, log_std)[0].item()

    # A good action right at the mean narrows the policy. With the mean jittered, hardly at all.
    assert std_gradient(0.0) > 10 * abs(std_gradient(0.5)) > 0


def test_vtrace_is_gae_on_policy_and_cuts_the_trace_of_an_abandoned_action():
    learner = learner_for(shelf_run("vtrace", probe("Counting", length=9), rollout_steps=6))
    rollout, _ = learner.collect()
    on_policy, gae = learner.targets(rollout), PPO.targets(learner, rollout)
    torch.testing.assert_close(on_policy.returns, gae.returns)
    torch.testing.assert_close(on_policy.advantages, gae.advantages)

    rollout.old_log_probs[2] += 50  # so today's policy would all but never take it
    rollout.rewards[2:] += 100
    returns = learner.targets(rollout).returns.ravel()
    assert returns[2] == pytest.approx(rollout.values[2].item(), abs=1e-5)
    assert returns[:3].max() < 10 < returns[3:].min()


def test_recomputed_returns_follow_the_critic_between_epochs(monkeypatch):
    learner = learner_for(shelf_run("recompute", "CartPole-v1", epochs=3, gae_lambda=0, lr=0.01))
    run, gaps = learner.main_step.run, []

    def spy(batch):
        now = learner.revalued(batch).next_values
        gaps.append(float((batch.returns - 1 - 0.99 * now).abs().max()))
        return run(batch)

    monkeypatch.setattr(learner.main_step, "run", spy)
    learner.iterate()
    assert gaps == pytest.approx([0] * 3, abs=1e-5)


def test_muon_steps_equally_far_in_every_direction_of_a_hidden_matrix():
    weight, bias = torch.zeros(32, 32), torch.zeros(32)
    weight.grad, bias.grad = torch.diag(torch.logspace(-1.5, 0, 32)), torch.ones(32)
    importlib.import_module("muon").Muon([weight, bias], lr=0.1).step()
    sizes = torch.linalg.svdvals(weight)
    assert sizes.max() / sizes.min() < 2  # the gradient's is 32
    assert bias.tolist() == pytest.approx([-0.1] * 32, rel=1e-3)


def test_rnd_finds_visited_states_less_novel_than_others():
    learner = learner_for(shelf_run("rnd", probe("Counting", length=3), predictor_lr=0.01))
    target = [x.clone() for x in learner.target.parameters()]
    first = learner.iterate()[0]
    last = advanced(learner, 40).iterate()[0]
    assert last["novelty"] < first["novelty"] / 10
    assert last["predictor_loss"] < first["predictor_loss"] / 10
    batch = learner.minibatch()
    far = batch.replace(inputs=batch.inputs._replace(vectors=batch.inputs.vectors - 5))
    assert learner.novelty(far).min() > 10 * learner.novelty(batch).max()
    assert all(map(torch.equal, target, learner.target.parameters(), strict=True))


def test_ppgs_second_phase_comes_periodically_and_its_kl_term_holds_the_policy():
    def phases(clone_coef):
        settings = {"phase_updates": 2, "auxiliary_epochs": 10, "clone_coef": clone_coef}
        learner = learner_for(shelf_run("ppg", "CartPole-v1", lr=3e-3, **settings))
        head = learner.value_head.weight.clone()
        rows = [learner.iterate()[0] for _ in range(4)]
        assert not torch.equal(learner.value_head.weight, head)
        return [row.get("auxiliary_kl") for row in rows]

    free, held = phases(0.0), phases(1000.0)
    assert [kl is None for kl in held] == [True, False, True, False]
    assert held[3] < free[3] / 3
