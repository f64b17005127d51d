"""What `rlx-train` says to a mistake, and what it leaves behind."""

import os
import re
import subprocess

import pytest
import yaml

from rlx.sweeps.options import GROUPS
from tests.support import TRAIN, rlx_train

pytestmark = pytest.mark.slow

TINY = ["backend=eager", "algorithm.rollout_steps=8", "algorithm.epochs=1", "eval.episodes=1"]
LISTING_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(done):
    return set(re.findall(r"^import time:.*\| +(\w+)$", done.stderr, re.MULTILINE))


def refusal(folder, *arguments, needs_torch=False, **variables):
    """The message of a command that must fail cleanly."""
    done = rlx_train(*arguments, cwd=folder, env=os.environ | LISTING_IMPORTS | variables)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("import time:")]
    assert done.returncode == 1
    assert lines[0].startswith("error: ")
    assert len(lines) <= 4, lines
    assert ("torch" in imported(done)) == needs_torch
    assert not list(folder.glob("outputs/*"))
    return "\n".join(lines)


def user_file(folder, name, content):
    path = folder / "mine" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("algorithm.gama=1", "Did you mean 'algorithm.gamma'?"),
        ("+stpes=1", "Did you mean 'steps'?"),
        ("algoritm=poem", "Did you mean 'algorithm'?"),
        ("algorithm=pome", "Did you mean 'poem'?"),
        ("env=gym env.id=CartPol-v1", "Did you mean 'CartPole-v1'?"),
        ("algorithm.lr=nan", "algorithm.lr=nan: Input should be a finite number"),
        ("algorithm.gamma=1.5", "less than or equal to 1"),
        ("seeds=ten", "Add -m"),
        ("tuning=ppo", "Add -m"),
        ("hydra.sweep.dir=x", "Add -m"),
        ("hydra.sweeper.dry_run=true", "Add -m"),
        ("hydra.job.chdir=true", "hydra.job.chdir=true is not supported"),
        ("-m hydra.run.dir=x", "set by hydra.sweep.dir"),
        ("-m hydra.launcher.n_jobs=x", "could not be converted to Integer"),
        ("steps", "Write key=value"),
        ("-m --cfg job", "Only one of"),
    ],
)
def test_a_mistake_on_the_command_line(tmp_path, arguments, message):
    assert message in refusal(tmp_path, *arguments.split())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("experiment/x.yaml", b"a: [1,\n b: }", "x.yaml, line 2: this is not valid YAML"),
        ("experiment/x.yaml", b"5", "x.yaml must hold `key: value` lines"),
        ("experiment/x.yaml", "steps: 5".encode("utf-16"), "x.yaml is not UTF-8"),
        ("experiment/x.yaml", b"steps: 5", "must start with `# @package _global_`"),
        ("env/cartpole.yaml", b"id: Acrobot-v1", "cartpole.yaml has the name of a built-in"),
    ],
)
def test_a_mistake_in_a_users_file(tmp_path, name, content, message):
    user_file(tmp_path, name, content)
    assert message in refusal(tmp_path, "-cd", "mine", "experiment=x")


def test_a_missing_extra_comes_with_its_install_command(tmp_path):
    (tmp_path / "ale_py.py").write_text("raise ModuleNotFoundError('ale_py')")
    assert "pip install" in refusal(tmp_path, "env=alien_ram", PYTHONPATH=str(tmp_path))


def test_cuda_without_a_gpu(tmp_path):
    assert "no GPU" in refusal(tmp_path, "device=cuda", needs_torch=True, CUDA_VISIBLE_DEVICES="")


def test_a_rollout_too_large_for_memory(tmp_path):
    assert "GiB" in refusal(tmp_path, "algorithm.rollout_steps=1e12", needs_torch=True)


def test_a_folder_that_the_user_made_is_kept(tmp_path):
    (tmp_path / "kept").mkdir()
    refusal(tmp_path, "steps=0", "hydra.run.dir=kept")
    assert (tmp_path / "kept").is_dir()


def test_a_package_line_after_a_byte_order_mark_and_a_comment(tmp_path):
    user_file(
        tmp_path, "experiment/x.yaml", b"\xef\xbb\xbf# Mine\r\n# @package _global_\r\nsteps: 5"
    )
    done = rlx_train("-cd", "mine", "experiment=x", "--cfg", "job", cwd=tmp_path)
    assert yaml.safe_load(done.stdout)["steps"] == 5


def test_help_is_light_and_lists_only_groups_to_choose_from(tmp_path):
    user_file(tmp_path, "experiment/my_own.yaml", b"")
    done = rlx_train("-cd", "mine", "--help", cwd=tmp_path, env=os.environ | LISTING_IMPORTS)
    listing = done.stdout.partition("== Groups ==")[2].partition("== Keys ==")[0]
    groups = yaml.safe_load(listing)
    assert set(groups) == set(GROUPS)
    assert "my_own" in groups["experiment"]
    assert groups["recipe"].startswith("best")
    assert "hydra" in imported(done)
    assert not {"torch", "optuna", "pandas", "scipy"} & imported(done)


def test_a_single_run_reads_numbers_and_names_and_imports_little(tmp_path):
    arguments = [*TINY, "steps=1e6", "episodes=1", "algorithm.name=1e3", "hydra.run.dir=007"]
    done = rlx_train(*arguments, cwd=tmp_path, env=os.environ | LISTING_IMPORTS)
    config = yaml.safe_load((tmp_path / "007" / "config.yaml").read_bytes())
    assert done.returncode == 0
    assert (config["steps"], config["algorithm"]["name"]) == (1_000_000, "1e3")
    assert "torch" in imported(done)
    assert not {"optuna", "pandas", "scipy"} & imported(done)


def test_two_launches_in_the_same_second_get_two_folders():
    command = [*TRAIN, "--cfg", "hydra", "--resolve", "--package", "hydra.run"]
    launches = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    folders = [yaml.safe_load(launch.communicate()[0])["dir"] for launch in launches]
    assert len({re.sub(r"\d{8}_\d{6}", "", folder) for folder in folders}) == 2
