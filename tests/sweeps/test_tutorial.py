"""The commands of docs/tutorial.md, at a tiny scale."""

import re
import shlex
import shutil

import pytest

from tests.support import ROOT, read_rows, warm

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
EXAMPLES = ROOT / "examples/variants"
# Two updates, which reach past the Zoo's first evaluation, so that the curves overlap.
TINY = "steps=10240 env.num_envs=128 algorithm.rollout_steps=40 algorithm.batch_size=5120"
TINY += " algorithm.epochs=1 backend=eager eval.episodes=1 seed=0,1 hydra/launcher=basic"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_shows_the_variant_as_it_is():
    assert blocks("python")[0] in (EXAMPLES / "spo.py").read_text("utf-8")


@pytest.mark.slow
def test_three_commands_make_the_study(tmp_path):
    shutil.copy(EXAMPLES / "spo.py", tmp_path)
    shutil.copytree(EXAMPLES / "zoo_logs", tmp_path / "zoo_logs")
    commands = [shlex.split(block.replace("\\\n", "")) for block in blocks("sh")]
    assert len(commands) == 3
    for program, *arguments in commands:
        if trains := program == "rlx-train":
            arguments += [*TINY.split(), *["tuning.trials=1"] * ("tuning=ppo" in arguments)]
        done = warm(program.removeprefix("rlx-"), *arguments, cwd=tmp_path, draws=not trains)
        assert done.returncode == 0, done.stderr

    outputs = tmp_path / "outputs"
    assert len(list(outputs.glob("study/tuning/*/best.yaml"))) == 6
    assert list(outputs.glob("ablation/report/figures/ablation*epsilon.pdf"))
    comparisons = read_rows(outputs / "paper/comparisons.csv")
    assert len(comparisons) == 6
    assert {(row["baseline"], row["measure"]) for row in comparisons} == {
        ("ppo (tuned)", "area under the evaluation curve")
    }
    assert sorted(row["n"] for row in comparisons) == ["2"] * 3 + ["5"] * 3
    assert len(read_rows(outputs / "paper/aggregate.csv")) == 3
    promised = re.findall(r"`([\w/]+\.(?:tex|pdf|html))`", PAGE)
    assert len(promised) == 7
    assert [name for name in promised if not (outputs / "paper" / name).exists()] == []
