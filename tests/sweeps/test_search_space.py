"""What a study searches, and what it suggests. Nothing here trains."""

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution

from rlx.errors import RlxError
from rlx.sweeps.tuning.space import Space
from rlx.sweeps.tuning.storage import open_study
from rlx.sweeps.tuning.suggestions import add_trial


@pytest.fixture
def space_of(composer_of):
    return lambda line: Space(composer_of(*line.split()))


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
        ("tuning=ppo seed=range(3)", "tuning.seeds=N"),
        ("tuning=ppo seeds=ten", "tuning.seeds=N"),
        ("tuning=ppo algorithm=ppo,poem", "one algorithm"),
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
