"""Whole commands, trained in this process: reuse, dry runs, `seeds=auto` and fair tuning."""

from collections import Counter

import pytest
import yaml

from rlx.analysis.design import read_design
from rlx.errors import RlxError
from rlx.seeding import FIRST_TUNING_SEED
from tests.support import read_rows
from tests.sweeps.sweep_support import NO_REPORT, STILL, configs, dials, finished_files, results

pytestmark = pytest.mark.slow

MINE = """
from rlx.policy_gradient.ppo import PPO

class Mine(PPO):
    def policy_loss(self, policy, batch):
        return 1 * super().policy_loss(policy, batch)
"""
EDITED = MINE.replace("1 *", "2 *")
SEARCH = ["tuning=paper", "tuning.around=null", "algorithm.action_init=[-0.5],[0.0],[0.5]"]
SEARCH += ["tuning.trials=3"]


@pytest.fixture
def sweep(tmp_path):
    return tmp_path / "sweep"


@pytest.fixture
def run(run_here):
    return lambda *lines: run_here(*STILL, dials("Dial"), *lines)


def codes(folder):
    return [result["code"]["mine.py"] for result in results(folder).values()]


def test_runs_of_changed_code_are_not_reused_unawares(run, write_module, sweep):
    command = ["algorithm=mine.Mine", NO_REPORT]
    write_module("mine", MINE)
    run(*command, "seed=0")
    (old,) = codes(sweep)

    write_module("mine", MINE + "# a comment\n")
    run(*command, "seed=0")
    write_module("mine", EDITED)
    for seeds in ("seed=0,1", "seed=1"):
        with pytest.raises(RlxError, match=r"(?s)mine\.py changed.*changed_code=redo"):
            run(*command, seeds)
    assert codes(sweep) == [old]

    run(*command, "seed=1", "changed_code=redo")
    first, second = codes(sweep)
    assert first == second != old


@pytest.mark.parametrize("choice", ["redo", "accept"])
def test_nor_is_a_study_of_changed_code(run, write_module, sweep, choice):
    command = ["algorithm=mine.Mine", *SEARCH]
    write_module("mine", MINE)
    run(*command, "tuning.trials=1")
    (old,) = codes(sweep / "trials")
    write_module("mine", EDITED)
    with pytest.raises(RlxError, match=r"mine\.py changed"):
        run(*command, "tuning.trials=2")
    run(*command, "tuning.trials=2", f"changed_code={choice}")
    assert [code == old for code in codes(sweep / "trials")] == [choice == "accept", False]
    run(*command, "tuning.trials=2")


def test_the_default_budget_extends_nothing(run_here, sweep):
    run_here(*STILL, dials("Dial"), NO_REPORT)
    before = finished_files(sweep)
    run_here(*(line for line in STILL if line != "steps=8"), dials("Dial"), NO_REPORT, "seed=0,1")
    assert before.items() <= finished_files(sweep).items()
    assert [result["env_steps"] for result in results(sweep).values()] == [8, 8]


def test_a_dry_run_lists_what_would_happen_and_writes_nothing(run, sweep, capsys):
    dry = "hydra.sweeper.dry_run=true"
    run("algorithm=ppo,poem", "seeds=auto", dry)
    run("algorithm=ppo,poem", "seeds=three", *SEARCH, dry)
    assert "at most 3 of its 3 runs\nThen the winners, in at most 6 runs" in capsys.readouterr().out
    assert not sweep.exists()

    run("seed=0,1", NO_REPORT)
    second = sorted(results(sweep))[1] / "result.json"
    second.write_text(second.read_text().replace('"finished"', '"interrupted"'))
    before = {path: path.stat().st_mtime_ns for path in sweep.rglob("*")}
    capsys.readouterr()
    run("seeds=three", dry)
    listed = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:4]]
    assert [(action, name[-5:]) for action, name in listed] == [
        ("skip", "seed0"),
        ("resume", "seed1"),
        ("start", "seed2"),
    ]
    assert {path: path.stat().st_mtime_ns for path in sweep.rglob("*")} == before


def seeds_by_arm(sweep):
    return Counter(config["algorithm"]["action_init"][0] for config in configs(sweep))


def test_auto_seeds_go_only_where_there_is_no_verdict(run, sweep):
    command = ["+env.kwargs.noise=0.01", "seeds=auto", "hydra.sweeper.most_seeds=7", NO_REPORT]
    run(*command, "algorithm.action_init=[0.0],[0.9]")
    assert seeds_by_arm(sweep) == {0.0: 5, 0.9: 5}
    run(*command, "algorithm.action_init=[0.0],[0.9],[1e-6]")
    assert seeds_by_arm(sweep) == {0.0: 7, 0.9: 5, 1e-6: 7}
    assert read_design(sweep).looks == [5, 7]


def test_auto_seeds_stop_at_equivalence(run, sweep):
    analysis = run(
        *("+env.kwargs.noise=0.01", "algorithm.action_init=[0.0],[1e-6]"),
        *("seeds=auto", "hydra.sweeper.margin=0.5"),
    )
    assert seeds_by_arm(sweep) == {0.0: 5, 1e-6: 5}
    assert "equivalent" in analysis.verdicts[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seeds=auto", "needs two algorithms"),
        ("hydra.sweeper.baseline=pppo", "Did you mean 'ppo'"),
        ("hydra.job.chdir=true", r"hydra\.job\.chdir=true is not supported"),
        ("hydra.sweep.subdir=x", r"hydra\.sweep\.subdir is not supported"),
        ("hydra.sweeper.metric=steps", "needs hydra.sweeper.threshold"),
        ("algorithm=ppo,poem tuning=poem", "nothing to search for ppo"),
        ("tuning=ppo seed=0,4294967296", "kept for tuning"),
    ],
)
def test_what_is_refused_before_any_run(run, sweep, line, message):
    with pytest.raises(RlxError, match=message):
        run(*line.split())
    assert not sweep.exists()


def winners(sweep):
    return {
        (config["algorithm"]["name"], config["env"]["name"], *config["algorithm"]["action_init"])
        for config in configs(sweep)
    }


def test_each_algorithm_is_tuned_alike_and_judged_on_unseen_seeds(run, sweep):
    command = [dials("Dial", "LowDial"), *SEARCH, "seed=0,1"]
    analysis = run(*command, "algorithm=ppo,kl_ppo")
    best = {"Dial-v0": 0.5, "LowDial-v0": -0.5}
    assert winners(sweep) == {(name, *pair) for name in ("ppo", "kl_ppo") for pair in best.items()}
    assert [len(read_rows(table)) for table in sweep.glob("tuning/*/trials.csv")] == [3] * 4
    assert min(run["seed"] for run in results(sweep / "tuning").values()) >= FIRST_TUNING_SEED
    groups = Counter((group.label, len(group.runs)) for group in analysis.groups)
    assert groups == {("ppo (tuned)", 2): 2, ("kl_ppo (tuned)", 2): 2}

    before = finished_files(sweep)
    run(*command, "algorithm=ppo,kl_ppo", NO_REPORT)
    assert finished_files(sweep) == before
    with pytest.raises(RlxError, match=r"tuning\.trials: 3 there, 2 here"):
        run(*command, "algorithm=poem", "tuning.trials=2")


def test_one_loud_env_does_not_decide_a_suites_winner(run, sweep):
    envs = dials("LoudDial", "LowDial", "LowerDial")
    retest = ["tuning.retest=2", "tuning.retest_seeds=1", "tuning.prune_at=[0.5]"]
    run(envs, *SEARCH, *retest, "tuning.scope=suite", "seed=range(1)", NO_REPORT)
    assert [action for *_, action in winners(sweep)] == [-0.5] * 3
    (best,) = sweep.glob("tuning/*/best.yaml")
    assert "env" not in yaml.safe_load(best.read_text())
    assert "score_LowDial-v0" in read_rows(best.with_name("trials.csv"))[0]


def test_a_redone_study_leaves_one_winner_in_the_report(run_here, write_module, sweep):
    env = (
        "import gymnasium\nfrom tests.sweeps.scripted_env import Dial\n"
        "gymnasium.register('Own-v0', Dial, kwargs={{'target': {}}})"
    )
    command = [*STILL, "env=own:Own-v0", *SEARCH, "seed=range(1)", NO_REPORT]
    write_module("own", env.format(1))
    run_here(*command)
    write_module("own", env.format(-1))
    with pytest.warns(UserWarning, match="Overriding"):
        run_here(*command, "changed_code=redo")
    assert winners(sweep) == {("ppo", "Own-v0", -0.5)}
    assert len(results(sweep / ".superseded")) == 1
