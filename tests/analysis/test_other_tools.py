"""Log folders, as the tools' own writers leave them."""

import collections
import json

import numpy as np
import pytest
import yaml
from matplotlib.text import Text
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from rlx.analysis.groups import group_runs
from rlx.analysis.loading import load
from rlx.errors import RlxError


def write_evaluations(folder, last):
    folder.mkdir(parents=True, exist_ok=True)
    results = [[0, 2], [last - 1, last + 1]]
    np.savez(folder / "evaluations.npz", timesteps=[1000, 3000], results=results)


def write_monitor(path, returns, env_id=None, start=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{value},100,{time}\r\n" for time, value in enumerate(returns))
    path.write_text(f"#{json.dumps({'t_start': start, 'env_id': str(env_id)})}\nr,l,t\r\n{rows}")


def write_events(folder, scalars, text=None):
    writer = EventFileWriter(str(folder))
    for tag, points in scalars.items():
        for step, value in points.items():
            writer.add_event(
                Event(step=step, summary={"value": [{"tag": tag, "simple_value": value}]})
            )
    if text:
        value = {"tag": "hyperparameters/text_summary", "tensor": {"string_val": [text.encode()]}}
        writer.add_event(Event(summary={"value": [value]}))
    writer.close()


def names(*paths, **options):
    return [(run.algorithm, run.env, run.seed) for run in load(paths, **options).runs]


@pytest.mark.parametrize(
    ("root", "folder", "expected"),
    [
        ("logs", "ppo/CartPole-v1_2", ("ppo", "CartPole-v1", "2")),
        ("logs/ppo", "CartPole-v1_2", ("ppo", "CartPole-v1", "2")),
        ("sb3", "Acrobot-v1/seed_3/eval", ("sb3", "Acrobot-v1", "3")),
        ("runs", "sb3_a2c_cartpole_seed4", ("sb3_a2c", "cartpole", "4")),
        ("td3", "5", ("td3", "unnamed", "5")),
        ("td3/seed6", "", ("td3", "unnamed", "6")),
        ("all", "small/ppo/7", ("small/ppo", "unnamed", "7")),
    ],
)
def test_a_run_is_named_by_its_path(tmp_path, root, folder, expected):
    write_evaluations(tmp_path / "x" / root / folder, 5)
    assert names(tmp_path / "x" / root) == [expected]


def test_an_rl_zoo_arm_joins_the_runs_on_its_env(tmp_path, sweep, write_runs, report, drawn):
    write_runs("ppo", [1, 2, 3], settings={"env.id": "CartPole-v1"})
    for place, seed in enumerate((40, 41, 42), 1):
        folder = tmp_path / "logs" / "ppo" / f"CartPole-v1_{place}"
        write_evaluations(folder, 10 + place)
        (folder / "CartPole-v1").mkdir()
        arguments = collections.OrderedDict(algo="ppo", env="CartPole-v1", seed=seed)
        (folder / "CartPole-v1" / "args.yml").write_text(yaml.dump(arguments))
    analysis = report(sweep, tmp_path / "logs")
    (comparison,) = analysis.comparisons
    assert (comparison.group.env, comparison.group.label) == ("cartpole", "ppo (source=sb3)")
    assert [(run.seed, run.score) for run in comparison.group.runs][-1] == ("42", 13)
    assert comparison.outcome == "better"
    assert analysis.secondary[0].outcome == "undefined"  # one curve is training, one evaluation
    legend = {text.get_text() for text in drawn[0].findobj(Text)}
    assert {"Evaluation return", "ppo, training return", "ppo (source=sb3)"} <= legend


def test_a_vector_envs_monitors_make_one_curve(tmp_path):
    write_monitor(tmp_path / "a2c" / "seed0" / "0.monitor.csv", [10, 30], "Acrobot-v1")
    write_monitor(tmp_path / "a2c" / "seed0" / "1.monitor.csv", [20], "Acrobot-v1", start=0.5)
    write_monitor(tmp_path / "a2c" / "seed0" / "eval" / "monitor.csv", [999])
    (run,) = load([tmp_path / "a2c"]).runs
    assert (run.env, list(run.curve.x), list(run.curve.y)) == (
        "Acrobot-v1",
        [100, 200, 300],
        [10, 15, 20],
    )


def test_training_returns_face_only_training_returns(tmp_path, sweep, write_runs, report):
    for folder in write_runs("ppo", [500, 501]):
        (folder / "progress.csv").write_text("env_steps,return_mean\n0,7\n3000,7\n")
    for seed in (1, 2):
        folder = tmp_path / "runs" / f"CartPole-v1__cleanrl__{seed}__1700000000"
        write_events(folder, {"charts/episodic_return": {10: 7 + seed, 3000: 7 + seed}})
    (comparison,) = report(sweep, tmp_path / "runs").comparisons
    assert (comparison.mean_baseline, comparison.mean) == pytest.approx((7, 8.5))
    assert "These are training returns: there is no evaluation of cleanrl." in comparison.cautions


def test_results_with_no_kind_of_return_in_common_are_not_compared(write_csv, report):
    evaluated = write_csv("algorithm,seed,return\nppo,0,1\nppo,1,2\n", "a.csv")
    trained = write_csv("algorithm,seed,rollout/ep_rew_mean\nsac,0,11\nsac,1,12\n", "b.csv")
    (comparison,) = report(evaluated, trained).comparisons
    assert comparison.verdict == ("undefined", "sac has no final evaluation return")


def test_cleanrl_runs_with_other_settings_stay_apart(tmp_path):
    for seed, lr in enumerate((0.1, 0.1, 0.2)):
        scalars = {"eval/episodic_return": {0: 10, 1: 20}, "charts/episodic_return": {50: 1}}
        text = f"|param|value|\n|-|-|\n|seed|{seed}|\n|learning_rate|{lr}|"
        write_events(tmp_path / f"Hopper-v5__ppo__{seed}__17", scalars, text)
    groups, _ = group_runs(load([tmp_path]).runs)
    assert [(g.label, list(g.scores)) for g in groups] == [
        ("ppo (learning_rate=0.1)", [15, 15]),
        ("ppo (learning_rate=0.2)", [15]),
    ]


def test_a_runs_own_tensorboard_folder_is_no_second_run(sweep, write_runs):
    (folder,) = write_runs("ppo", [1])
    write_events(folder / "tensorboard", {"charts/episodic_return": {1: 1}})
    assert len(names(sweep)) == 1


def test_a_torn_or_empty_log_is_a_missing_seed(tmp_path):
    root = tmp_path / "sac"
    for seed in (0, 1):
        write_evaluations(root / f"seed{seed}", 5)
    (root / "seed1" / "evaluations.npz").write_bytes(b"PK\x03\x04")
    write_monitor(root / "seed2" / "monitor.csv", [])
    (group,), _ = group_runs(load([root]).runs)
    assert (len(group.runs), len(group.failed)) == (1, 2)


def test_results_without_an_env_take_the_only_one_or_ask(sweep, write_runs, write_csv):
    table = write_csv("seed,sac\n0,1\n")
    write_runs("ppo", [1])
    assert names(sweep, table)[1] == ("sac", "cartpole", "0")
    write_runs("ppo", [1], env="acrobot")
    with pytest.raises(RlxError, match="Name it with --env"):
        names(sweep, table)
    assert names(sweep, table, env="Acrobot-v1")[2] == ("sac", "acrobot", "0")


def test_an_id_is_a_built_in_name_only_for_the_same_env(sweep, write_runs):
    write_runs("ppo", [1], "cartpole", {"env.id": "CartPole-v1"})
    write_runs("poem", [1], "CartPole-v1", {"env.id": "CartPole-v1"})
    write_runs("ppo", [1], "mountain_car", {"env.id": "MountainCarContinuous-v0"})
    write_runs("ppo", [1], "acrobot", {"env.id": "MountainCar-v0"})
    envs = [env for _, env, _ in names(sweep)]
    assert envs == ["cartpole", "cartpole", "mountain_car", "MountainCar-v0"]
