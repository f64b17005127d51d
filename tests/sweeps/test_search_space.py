"""What a study searches, and what it suggests. Nothing here trains."""

from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from rlx.errors import RlxError
from rlx.sweeps.tuning.command import run_tuning
from rlx.sweeps.tuning.dimensions import dimension_of
from rlx.sweeps.tuning.reading import unread_settings
from rlx.sweeps.tuning.scores import combined
from rlx.sweeps.tuning.space import spaces_of
from rlx.sweeps.tuning.storage import StoredStudy
from rlx.sweeps.tuning.suggestions import add_trial, check_sampler

pytestmark = pytest.mark.slow  # each composes several configs


@pytest.fixture
def space_of(composer_of):
    return lambda line: spaces_of(composer_of(*line.split()))[0]


def open_study(folder, space, batch):
    return StoredStudy(folder, space).open(batch)


def suggest(space, study):
    return add_trial(study, space, space.composer.master.hydra.sweeper.sampler)


@pytest.mark.parametrize("name", ["ppo", "poem", "cppo", "ga"])
def test_built_in_spaces_fit_their_algorithms(space_of, name):
    space, study = space_of(f"algorithm={name} tuning={name}"), optuna.create_study()
    assert suggest(space, study)
    params = study.trials[0].params
    settings = space.config(params).algorithm.model_dump()
    assert len(params) >= 4
    assert params == {key: settings[key.removeprefix("algorithm.")] for key in params}


def test_the_papers_protocol(space_of):
    space = space_of("algorithm=poem recipe=plain tuning=paper algorithm.clip=0.3")
    ranges = {
        key.removeprefix("algorithm."): (d.low, d.high) for key, d in space.dimensions.items()
    }
    assert ranges["lr"] == pytest.approx((2.7e-4, 3.3e-4))
    assert ranges["gamma"] == pytest.approx((0.891, 1.0))
    assert "delta" in ranges
    assert not {"entropy_coef", "batch_size", "epochs", "clip"} & set(ranges)
    assert (space.base.eval.episodes, space.tuning.seeds) == (4, 1)
    assert (space.tuning.prune_at, space.tuning.retest) == ([], 0)
    assert space_of("tuning=paper eval.episodes=9").base.eval.episodes == 9


def test_negative_values_and_open_ends(space_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\nalgorithm: {log_std_init: -1.0, noise_correlation: 0.95}\n"
    )
    dimensions = space_of("experiment=mine tuning=paper").dimensions
    assert dimensions["algorithm.log_std_init"] == FloatDistribution(-1.1, -0.9)
    assert 0.999 < dimensions["algorithm.noise_correlation"].high < 1


def test_dimensions_are_added_replaced_and_dropped(space_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndefaults: [{override /tuning: ppo}, {override /seeds: ten}]\n"
        "tuning:\n  space:\n    algorithm.clip: null\n"
        "    algorithm.hidden: choice([8], [8, 8])\n    algorithm.lr: interval(1, 2)\n"
    )
    space = space_of("experiment=mine algorithm.lr=interval(3,4) algorithm.epochs=1,2")
    assert "algorithm.clip" not in space.dimensions
    assert space.dimensions["algorithm.lr"] == FloatDistribution(3, 4)
    assert space.dimensions["algorithm.epochs"] == CategoricalDistribution([1, 2])
    deeper = space.dimensions["algorithm.hidden"].choices[1]
    assert space.config({"algorithm.hidden": deeper}).algorithm.hidden == [8, 8]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tuning=poem", "search space for ppo: Unknown key"),
        ("tuning=ppo algorithm.activation=tanh,rleu", "algorithm.activation=rleu"),
        ("tuning=ppo algorithm.gamma=interval(2,3)", "outside the valid 0 to 1"),
        ("tuning=ppo algorithm.epochs=interval(1,9)", "valid integer"),
        ("tuning=ppo threads=1,2", "cannot be searched"),
        ("tuning=ppo tuning.trials=0", "tuning.trials=0"),
    ],
)
def test_bad_spaces(space_of, line, message):
    with pytest.raises(RlxError, match=message):
        space_of(line)


def test_invalid_combinations_cost_no_trial(space_of):
    space = space_of("algorithm=poem tuning=poem algorithm.sigma_min=interval(0.05,0.5)")
    study = optuna.create_study(direction="maximize")
    for number in range(14):
        assert suggest(space, study)
        study.tell(number, study.trials[number].params["algorithm.sigma_min"])
    drawn = [
        (t.params["algorithm.sigma_min"], t.params["algorithm.sigma_max"]) for t in study.trials
    ]
    assert len(set(drawn)) == 14
    assert all(low <= high for low, high in drawn)


def test_a_space_with_nothing_valid_says_why(space_of):
    space = space_of("algorithm=poem tuning=poem algorithm.sigma_min=interval(5,6)")
    with pytest.raises(RlxError, match="is above sigma_max"):
        suggest(space, optuna.create_study())


def test_a_small_space_runs_out_rather_than_repeat(space_of):
    space = space_of("tuning=paper tuning.around=null algorithm.epochs=1,2")
    study = optuna.create_study()
    assert [suggest(space, study) for _ in range(3)] == [True, True, False]


def test_a_folder_keeps_to_one_study(space_of, tmp_path):
    open_study(tmp_path, space_of("tuning=ppo"), batch=4)
    longer = open_study(tmp_path, space_of("tuning=ppo tuning.trials=99 threads=2"), batch=16)
    assert longer.user_attrs["batch"] == 4
    with pytest.raises(RlxError, match="steps: 100000 there, 5 here"):
        open_study(tmp_path, space_of("tuning=ppo steps=5"), batch=4)
    (tmp_path / "study.db").write_text("torn")
    with pytest.raises(RlxError, match="damaged"):
        open_study(tmp_path, space_of("tuning=ppo"), batch=4)


VARIANT = """
from typing import Annotated
from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.policy_gradient.ppo import PPO

class MineConfig(PPOConfig):
    epsilon: Annotated[float, Search("interval(0.05, 0.5)")] = 0.2
    lr: Annotated[float, Search("interval(0.01, 0.02)")] = 0.01
    gamma: Annotated[float, Search(None)] = 0.9
    power: int = 2

class Replaces(PPO):
    Config = MineConfig

    def policy_loss(self, policy, batch):
        return (self.coef.epsilon * batch.advantages.clip(-1, 1)).mean()

class Extends(Replaces):
    def policy_loss(self, policy, batch):
        return 2 * super().policy_loss(policy, batch)

class Keeps(PPO):
    def policy_loss(self, policy, batch):
        return 2 * super().policy_loss(policy, batch)

def width(learner):
    return learner.coef.clip

class Delegates(Replaces):
    def policy_loss(self, policy, batch):
        return width(self) * batch.advantages.mean()
"""


@pytest.mark.parametrize(
    ("algorithm", "unread"),
    [
        *((name, set()) for name in ("ppo", "poem", "ga", "mine.Keeps", "mine.Delegates")),
        *((name, {"clip"}) for name in ("kl_ppo", "cppo", "mine.Replaces", "mine.Extends")),
    ],
)
def test_which_settings_a_learner_never_reads(jobs_of, write_module, algorithm, unread):
    write_module("mine", VARIANT)
    (job,) = jobs_of(f"algorithm={algorithm}")
    assert unread_settings(job.config.algorithm) == unread


def test_a_variant_declares_its_ranges_and_hears_what_is_left_out(space_of, write_module):
    write_module("mine", VARIANT)
    space = space_of("algorithm=mine.Replaces tuning=ppo")
    assert space.dimensions["algorithm.epsilon"] == FloatDistribution(0.05, 0.5)
    assert space.dimensions["algorithm.lr"] == FloatDistribution(0.01, 0.02)
    assert not {"algorithm.clip", "algorithm.gamma"} & set(space.dimensions)
    assert "does not read them: clip." in space.describe()
    assert "own settings that are not searched: power." in space.describe()


@pytest.mark.parametrize(
    ("text", "dimension"),
    [
        ("interval(0,1)", FloatDistribution(0, 1)),
        ("tag(log,interval(0.1,1))", FloatDistribution(0.1, 1, log=True)),
        ("int(interval(2,12))", IntDistribution(2, 12)),
        ("range(10,1,-3)", IntDistribution(4, 10, step=3)),
        ("range(0.1,0.5,0.1)", FloatDistribution(0.1, 0.4, step=0.1)),
        ("choice(a,1,true,[8,8])", CategoricalDistribution(["a", 1, True, "[8,8]"])),
    ],
)
def test_the_syntax_of_a_dimension(text, dimension):
    (item,) = OverridesParser.create().parse_overrides([f"key={text}"])
    assert dimension_of(item) == dimension


def searched(sampler, score, trials, seed=0):
    """The trials' x after a search of the unit interval. A score of None is a failure."""
    space = SimpleNamespace(
        dimensions={"x": FloatDistribution(0, 1)}, base=SimpleNamespace(seed=seed), arms=[]
    )
    study = optuna.create_study(direction="maximize")
    for number in range(trials):
        add_trial(study, space, sampler)
        value = score(study.trials[number].params["x"])
        study.tell(number, value, TrialState.FAIL if value is None else TrialState.COMPLETE)
    return np.array([trial.params["x"] for trial in study.trials])


def test_failed_trials_count_as_bad(composer_of):
    sampler = composer_of().master.hydra.sweeper.sampler
    guided = [
        searched(sampler, lambda x: None if x > 0.75 else -abs(x - 0.4), 38, seed)[10:]
        for seed in range(3)
    ]
    assert np.mean(np.concatenate(guided) > 0.75) < 0.15  # chance alone sends a quarter there


@pytest.mark.parametrize("name", ["batched_tpe", "tpe", "gp"])
def test_a_guided_sampler_closes_in(composer_of, name):
    sampler = composer_of(f"hydra/sweeper/sampler={name}").master.hydra.sweeper.sampler
    check_sampler(sampler)
    drawn = searched(sampler, lambda x: -((x - 0.3) ** 2), 18)
    assert np.median(abs(drawn[10:] - 0.3)) < 0.1  # at random, it is 0.25


def test_the_random_sampler_covers_the_space(composer_of):
    sampler = composer_of("hydra/sweeper/sampler=random").master.hydra.sweeper.sampler
    check_sampler(sampler)
    assert np.histogram(searched(sampler, float, 30), 3, (0, 1))[0].min() >= 5


@pytest.mark.parametrize("name", ["nsgaii", "nsgaiii", "qmc", "cmaes", "grid", "motpe"])
def test_other_samplers_are_refused(composer_of, name):
    with pytest.raises(RlxError, match="Choose batched_tpe"):
        run_tuning(composer_of("tuning=ppo", f"hydra/sweeper/sampler={name}"))


def test_ranks_ignore_each_envs_scale():
    table = np.random.default_rng(0).normal(size=(9, 3))
    assert combined(table * [1, 1e6, 1e-3] + [0, 5, -7]) == combined(table)
    assert combined([[1, 30], [2, 10], [3, 20]]) == pytest.approx([1 / 2, 1 / 3, 2 / 3])
