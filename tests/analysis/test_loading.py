import pytest

from rlx import records
from rlx.analysis.groups import group_runs
from rlx.analysis.loading import load
from rlx.analysis.verdicts import group_notes
from rlx.errors import RlxError


def labels(sweep):
    return [(g.env, g.label, len(g.runs)) for g in group_runs(load([sweep]).runs)[0]]


def test_a_run_is_read_at_any_depth(sweep, write_runs):
    write_runs("ppo", [7.5], under="a/b")
    (run,) = load([sweep]).runs
    assert (run.algorithm, run.env, run.seed, run.score) == ("ppo", "cartpole", "0", 7.5)
    assert list(run.episode_returns) == [6.5, 7.5, 8.5]
    assert (list(run.curve.x), list(run.curve.y)) == ([2000, 3000], [1, 7.5])


@pytest.mark.parametrize(
    ("status", "reason"),
    [("failed", "failed: NaN loss"), ("interrupted", "interrupted"), ("running", "still running")],
)
def test_unfinished_runs_are_left_out_with_the_reason(sweep, write_runs, status, reason):
    (folder,) = write_runs("ppo", [1], status=status, error="NaN loss", eval_return_mean=None)
    loaded = load([sweep])
    assert reason in loaded.runs[0].problem
    assert loaded.left_out[0].source == folder
    assert reason in loaded.left_out[0].reason


@pytest.mark.parametrize("content", [None, b"", b"\xff\x00{", b'{"format_version": 1}: ['])
@pytest.mark.parametrize(
    "name", [records.RESULT, records.CONFIG, records.PROGRESS, records.EVALUATION]
)
def test_a_damaged_run_does_not_stop_the_others(sweep, write_runs, name, content):
    damaged, whole = write_runs("ppo", [1, 2])
    (damaged / name).unlink()
    if content is not None:
        (damaged / name).write_bytes(content)
    loaded = load([sweep])
    assert [run.source for run in loaded.runs if not run.problem] == [whole]
    assert name in loaded.left_out[0].reason


def test_a_job_that_died_before_its_first_record_is_listed(sweep):
    (sweep / "0" / ".hydra").mkdir(parents=True)
    assert [each.source for each in load([sweep]).left_out] == [sweep / "0"]


def test_tuning_trials_are_read_only_when_asked_for(sweep, write_runs):
    write_runs("ppo", [1])
    write_runs("ppo", [8, 9], under="study/trials")
    (sweep / "study" / "study.db").touch()
    parent, study = load([sweep]), load([sweep / "study"])
    assert [run.score for run in parent.runs] == [1]
    assert "not compared" in parent.notes[0]
    assert [run.score for run in study.runs] == [8, 9]
    assert "fresh seeds" in study.runs[0].cautions[0]


def test_a_folder_reached_twice_counts_once(sweep, write_runs):
    first, _ = write_runs("ppo", [1, 2])
    (sweep / "loop").symlink_to(sweep)
    loaded = load([first, sweep, sweep])
    assert len(loaded.runs) == 2
    assert all("counts once" in note for note in loaded.notes)
    assert len(loaded.notes) == 3


def test_a_repeated_seed_counts_once_and_is_listed(sweep, write_runs):
    write_runs("ppo", [1, 2])
    (again,) = write_runs("ppo", [9])
    (group,), (repeat,) = group_runs(load([sweep]).runs)
    assert list(group.scores) == [1, 2]
    assert repeat.source == again
    assert "repeats seed 0" in repeat.reason


def test_paths_without_runs_are_refused(tmp_path):
    with pytest.raises(RlxError, match="holds no run folders"):
        load([tmp_path])
    with pytest.raises(RlxError, match="does not exist"):
        load([tmp_path / "typo"])


def test_values_tuned_for_each_algorithm_and_env_stay_out_of_labels(sweep, write_runs):
    write_runs("ppo", [1, 2], settings={"algorithm.lr": 0.1})
    write_runs("poem", [1, 2], settings={"algorithm.lr": 0.2})
    write_runs("ppo", [1, 2], env="acrobot", settings={"algorithm.lr": 0.3})
    assert labels(sweep) == [("cartpole", "ppo", 2), ("cartpole", "poem", 2), ("acrobot", "ppo", 2)]


def test_a_changed_task_labels_the_env_and_other_settings_the_algorithm(sweep, write_runs):
    write_runs("ppo", [1, 2], settings={"env.kwargs.size": 8})
    write_runs("ppo", [1, 2], settings={"env.kwargs.size": 8.0, "steps": 500})
    write_runs("ppo", [1, 2])
    assert labels(sweep) == [
        ("cartpole (env.kwargs.size=8)", "ppo (steps=500)", 2),
        ("cartpole (env.kwargs.size=8)", "ppo (steps=3000)", 2),
        ("cartpole (env.kwargs.size=null)", "ppo", 2),
    ]


def test_mixed_commits_are_noted(sweep, write_runs):
    folder, _ = write_runs("ppo", [1, 2], git_commit="abc")
    records.write_result(folder, records.read_result(folder) | {"git_commit": "def"})
    (commits,) = group_notes(group_runs(load([sweep]).runs)[0])
    assert "2 different git commits" in commits


def test_names_that_look_alike_are_kept_apart_and_noted(sweep, write_runs):
    for name in ("ppo", "PPO", "kl_ppo"):
        write_runs(name, [1])
    groups, _ = group_runs(load([sweep]).runs)
    (note,) = group_notes(groups)
    assert len(groups) == 3
    assert "'PPO' and 'ppo' are kept apart" in note


def test_labels_stay_short_and_the_settings_table_has_the_rest(sweep, write_runs, report, out):
    for value in (0.1, 0.2):
        write_runs("ppo", [1], settings={f"algorithm.{key}": value for key in "abc"})
        write_runs("ga", [1], settings={f"algorithm.setting_{key}": value for key in "abc"})
    ppo, _, ga, other = (label for _, label, _ in labels(sweep))
    assert ppo == "ppo (a=0.1, b=0.1, c=0.1)"
    assert len(ga) == 12
    assert ga != other
    report(baseline="ppo (algorithm.a=0.1, algorithm.b=0.1, algorithm.c=0.1)")
    assert f"cartpole,{ga},algorithm.setting_c,0.1" in (out / "settings.csv").read_text()


def test_groups_are_filtered_and_renamed(write_runs, report):
    for env in ("cartpole", "acrobot"):
        write_runs("ppo", [1, 2], env)
        for lr in (1, 2, 3):
            write_runs("spo", [1, 2], env, {"algorithm.lr": lr})
    names = {"ppo": "PPO", "spo": "Ours", "spo (lr=1)": "Slow", "acrobot": "Acrobot"}
    analysis = report(only=["acro*", "?po"], drop="*lr=3*", rename=names)
    assert [(c.group.env, c.baseline.label, c.group.label) for c in analysis.comparisons] == [
        ("Acrobot", "PPO", "Slow"),
        ("Acrobot", "PPO", "Ours (algorithm.lr=2)"),
    ]
