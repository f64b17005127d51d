"""Which runs a grid's command line stands for, and where they go."""

import joblib
import pytest

from rlx import records
from rlx.errors import RlxError
from rlx.run.continuation import with_values
from rlx.sweeps.grid import plan
from rlx.sweeps.launchers import workers_of

EXPERIMENT = """# @package _global_
defaults:
  - override /recipe: plain
  - override /seeds: ten
steps: 500
hydra:
  sweeper:
    params:
      algorithm: ppo,poem
      algorithm.lr: 0.1,0.2
"""


@pytest.mark.parametrize(
    ("arguments", "seeds"),
    [
        ("seeds=three", [0, 1, 2]),
        ("seeds=ten", list(range(10))),
        ("seed=4,2,4", [4, 2]),
        ("seed=range(2)", [0, 1]),
        ("seed=7 seeds=ten", [7]),
    ],
)
def test_seeds(jobs_of, arguments, seeds):
    assert [job.config.seed for job in jobs_of(*arguments.split())] == seeds


@pytest.mark.slow
def test_the_command_line_wins_over_an_experiment(jobs_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text(EXPERIMENT)
    assert len(jobs_of("experiment=mine")) == 40
    jobs = jobs_of(
        "experiment=mine", "algorithm=cppo", "algorithm.lr=0.3", "seeds=three", "steps=9"
    )
    found = [(j.config.algorithm.name, j.config.algorithm.lr, j.config.steps) for j in jobs]
    assert found == [("cppo", 0.3, 9)] * 3


def test_a_key_that_only_the_swept_algorithms_have(jobs_of):
    jobs = jobs_of("algorithm=kl_ppo,cppo", "algorithm.kl_target=0.5")
    assert [job.config.algorithm.kl_target for job in jobs] == [0.5, 0.5]


def test_an_interpolation_sees_its_own_seed(jobs_of):
    jobs = jobs_of("seed=1,2", "algorithm.epochs=${seed}")
    assert [job.config.algorithm.epochs for job in jobs] == [1, 2]


def test_folders_follow_from_the_settings_and_not_from_the_command(jobs_of):
    (alone,) = jobs_of("algorithm=poem", "seed=1", "steps=100")
    among = jobs_of("seeds=three", "steps=200", "threads=2", "algorithm=ppo,poem")
    assert [
        (j.config.algorithm.name, j.config.seed) for j in among if j.folder == alone.folder
    ] == [("poem", 1)]
    assert jobs_of("algorithm=poem", "seed=1", "algorithm.lr=0.5")[0].folder != alone.folder


def test_any_name_gives_a_folder_of_its_own_inside_the_sweep(jobs_of, tmp_path):
    jobs = jobs_of(f"algorithm.name='../../x','..','a/b','a b','{'é' * 300}'")
    assert len({job.folder for job in jobs}) == 5
    for job in jobs:
        job.folder.mkdir(parents=True)
        assert job.folder.resolve().parent == tmp_path / "sweep"
        assert not job.folder.name.startswith(".")


def test_a_swept_budget_keeps_its_runs_apart_and_finds_earlier_ones(jobs_of):
    (first,) = jobs_of("steps=200")
    first.folder.mkdir(parents=True)
    records.write_config(first.folder, first.config.model_dump())
    short, same, long = (job.folder for job in jobs_of("steps=100,200,300"))
    assert same == first.folder
    assert len({short, same, long}) == 3
    long.mkdir()
    assert jobs_of("steps=300")[0].folder == long


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algorithm.gamma=0.9,2", "In the job with algorithm.gamma=2"),
        ("backend=eager,compiled", "give the same run"),
        ("algorithm.lr=interval(0,1)", "add tuning=NAME"),
        ("seed=range(0)", "gives no values"),
        ("seed=range(1000000000)", "at most 10,000 runs"),
        ("seed=range(200) algorithm.epochs=range(1,200)", "at most 10,000 runs"),
        ("suite=classic env=acrobot", "Give one of them"),
        ("tuning=ppo,poem", "one tuning"),
        ("algorithm=ppo,kl_ppo algorithm.delta=1", "not a setting of the chosen algorithm"),
        ("hydra.sweeper.margin=-1", "hydra.sweeper.margin"),
    ],
)
def test_bad_grids(jobs_of, arguments, message):
    with pytest.raises(RlxError, match=message):
        jobs_of(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("", 8),
        ("threads=3", 2),
        ("threads=16", 1),
        ("hydra.launcher.n_jobs=3", 3),
        ("env.workers=2", 4),
        ("env.workers=auto", 8),
    ],
)
def test_jobs_share_out_the_cores(composer_of, monkeypatch, arguments, count):
    monkeypatch.setattr(joblib._parallel_backends, "cpu_count", lambda: 8)
    composer = composer_of(*arguments.split())
    ((job,),) = plan(composer).values()
    assert workers_of(composer, [job.config]).count == count


def test_slurm_jobs_resume_when_their_time_runs_out(composer_of):
    launcher = composer_of("hydra/launcher=submitit_slurm").master.hydra.launcher
    assert launcher.timeout_min > 60
    assert launcher.max_num_timeout > 0


@pytest.mark.parametrize("env", ["mountain_car", "lunar_lander", "frozen_lake"])
def test_poems_bonus_is_bounded_unless_the_papers_loss_is_asked_for(jobs_of, env):
    jobs = jobs_of("algorithm=poem,poem_unbounded", f"env={env}", "recipe=best,plain")
    assert [job.config.algorithm.diversity_limit for job in jobs] == [0.02, 0.02, None, None]


@pytest.mark.parametrize("env", ["mountain_car", "lunar_lander"])
def test_a_released_poem_run_of_the_plain_recipe_stays_unbounded(jobs_of, env):
    command = ("algorithm=poem", f"env={env}", "recipe=plain")
    (job,) = jobs_of(*command)
    store(job, job.folder, {"algorithm.diversity_limit": None})
    records.write_result(job.folder, {"status": "running"})  # the release noted no given keys
    (again,) = jobs_of(*command)
    assert (again.folder, again.config.algorithm.diversity_limit) == (job.folder, None)


def envs_of(jobs):
    return [(job.config.env.name, job.config.env.id) for job in jobs]


@pytest.mark.slow
def test_a_label_never_names_an_env_that_was_not_run(jobs_of):
    assert envs_of(jobs_of("env=cartpole,acrobot,gym", "env.id=MountainCar-v0")) == [
        ("cartpole", "CartPole-v1"),
        ("acrobot", "Acrobot-v1"),
        ("MountainCar-v0", "MountainCar-v0"),
    ]
    assert envs_of(jobs_of("env.id=CartPole-v1,MountainCar-v0")) == [
        ("cartpole", "CartPole-v1"),
        ("MountainCar-v0", "MountainCar-v0"),
    ]


@pytest.mark.slow
def test_a_gymnasium_id_stands_wherever_a_name_does(jobs_of, tmp_path):
    (tmp_path / "conf/suite/mine.yaml").write_text("envs: [CartPole-v1, ns/A-v0, 'my.mod:B-v0']")
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndefaults: [{override /env: Taxi-v4}]"
    )
    typed = jobs_of("env=cartpole,ns/A-v0,my.mod:B-v0", "recipe=plain")
    assert envs_of(typed)[1:] == [("ns/A-v0", "ns/A-v0"), ("B-v0", "my.mod:B-v0")]
    assert [job.config for job in jobs_of("suite=mine", "recipe=plain")] == [
        job.config for job in typed
    ]
    assert envs_of(jobs_of("experiment=mine")) == [("Taxi-v4", "Taxi-v4")]


@pytest.mark.slow
def test_suites(jobs_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text("# @package _global_\nsuite: mujoco")
    names = [name for name, _ in envs_of(jobs_of("suite=classic,box2d"))]
    assert (len(names), names[0], names[-1]) == (7, "cartpole", "car_racing")
    assert len(jobs_of("experiment=mine")) == 5
    assert len(jobs_of("suite=box2d", "seeds=three")) == 9
    assert envs_of(jobs_of("experiment=mine", "env=acrobot")) == [("acrobot", "Acrobot-v1")]


@pytest.mark.parametrize("content", ["envs: []", "envs: cartpole", "env: [cartpole]"])
def test_a_malformed_suite(jobs_of, tmp_path, content):
    (tmp_path / "conf/suite/mine.yaml").write_text(content)
    with pytest.raises(RlxError, match="holds one list"):
        jobs_of("suite=mine")


def test_a_baseline_stands_beside_a_setting_that_it_lacks(jobs_of):
    jobs = jobs_of("algorithm=ppo,poem", "algorithm.delta=0.1,0.2")
    assert [getattr(job.config.algorithm, "delta", None) for job in jobs] == [None, 0.1, 0.2]


def test_an_experiment_written_like_a_command(jobs_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "---\n# @package _global_\nenv: acrobot\nalgorithm: poem\nalgorithm.lr: 0.01\nseeds: three"
    )
    found = {
        (j.config.env.name, j.config.algorithm.name, j.config.algorithm.lr, j.config.seed)
        for j in jobs_of("experiment=mine")
    }
    assert found == {("acrobot", "poem", 0.01, seed) for seed in range(3)}


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("learning_rate: 1", "algorithm.lr"),
        ("algorithm: {learning_rate: 1}", "algorithm.lr"),
        ("gamma: 1", "algorithm.gamma"),
        ("algorithm: {num_envs: 1}", "env.num_envs"),
    ],
)
def test_a_misspelt_key_gets_the_right_spelling(jobs_of, tmp_path, line, meant):
    (tmp_path / "conf/experiment/mine.yaml").write_text(f"# @package _global_\n{line}")
    with pytest.raises(RlxError, match=f"Did you mean '{meant}'"):
        jobs_of("experiment=mine")


@pytest.mark.slow
def test_runs_keep_the_folders_that_the_first_release_gave_them(jobs_of):
    jobs = jobs_of("algorithm=ppo,poem,ga", "env=frozen_lake", "recipe=plain")
    assert [job.folder.name for job in jobs] == [
        "ppo_frozen_lake_8c749d46_seed0",
        "poem_frozen_lake_95a317c4_seed0",
        "ga_frozen_lake_552f4a2a_seed0",
    ]


def store(job, folder, changes):
    config = with_values(job.config, changes)
    folder.mkdir(parents=True)
    records.write_config(folder, config.model_dump())
    records.write_result(folder, {"status": "running", "given": sorted(config.given())})


@pytest.mark.slow
def test_new_seeds_join_an_arm_whose_recipe_has_changed_since(jobs_of, tmp_path):
    earlier = tmp_path / "sweep/ppo_cartpole_0123abcd_seed0"
    store(*jobs_of("steps=50"), earlier, {"algorithm.gamma": 0.5})
    first, second = jobs_of("seed=0,1")
    assert (first.folder, second.folder.name) == (earlier, "ppo_cartpole_0123abcd_seed1")
    assert (second.config.algorithm.gamma, second.config.steps) == (0.5, 50)
    for another_arm in ("recipe=plain", "algorithm.gamma=0.6"):
        assert jobs_of(another_arm)[0].folder != earlier


def test_a_value_that_the_user_gave_is_not_inherited(jobs_of, tmp_path):
    (tmp_path / "conf/experiment/mine.yaml").write_text("# @package _global_\nalgorithm.lr: 0.5")
    (job,) = jobs_of("experiment=mine")
    store(job, job.folder, {})
    assert jobs_of()[0].config.algorithm.lr != 0.5
