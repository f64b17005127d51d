"""`rlx.compare`: the command `rlx-train -m`, from Python."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton

from rlx.cli import composition
from rlx.cli.hydra_errors import plain_hydra_errors
from rlx.config.base import locate
from rlx.config.run import BUILT_IN_ALGORITHMS
from rlx.errors import RlxError
from rlx.sweeps import worker
from rlx.sweeps.launchers import end_idle_workers

if TYPE_CHECKING:
    from rlx.analysis import Analysis


def compare(
    algorithms: Iterable[str | type] | str | type,
    envs: Iterable[str] | str,
    seeds: Iterable[int] | int | str,
    out: str | Path,
    *overrides: str,
    jobs: int = -1,
    config_dir: str | Path | None = None,
    **keys: Any,
) -> Analysis | None:
    """Train each algorithm on each env in the folder `out`, and return the analysis.

    `seeds` is a number of seeds, the seeds themselves, or "auto". `overrides` are as on the command
    line, such as "algorithm.lr=1e-3", and `steps=1e5` is short for "steps=1e5". `jobs` run at a
    time, by default as many as there are cores. `config_dir` is the command's `-cd`.
    """
    lines = [
        f"algorithm={_choices(map(_option, _several(algorithms)), 'algorithms')}",
        f"env={_choices(_several(envs), 'envs')}",
        _seeds(seeds),
        f"hydra.sweep.dir={_quoted(out)}",
        *[f"hydra.launcher.n_jobs={jobs}"] * (jobs != -1),
        *(f"{key}={'null' if value is None else value}" for key, value in keys.items()),
        *overrides,
    ]
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise RlxError(f"config_dir: {config_dir} is not a folder.")
        lines.append(f"hydra.searchpath=[{_quoted(Path(config_dir).resolve())}]")
    return multirun(lines)


def multirun(overrides: Iterable[str]) -> Analysis | None:
    with ExitStack() as stack, plain_hydra_errors():
        # The caller may be a Hydra app itself. Plugins add their configs only when first imported.
        Plugins.instance()
        stack.callback(Singleton.set_state, Singleton.get_state())
        composition.register()
        GlobalHydra.instance().clear()
        stack.enter_context(hydra.initialize_config_module("rlx.conf", "rlx-train"))
        stack.callback(end_idle_workers)
        root: Any = GlobalHydra.instance().hydra
        lines = composition.for_hydra(overrides, is_sweep=True)
        return root.multirun("config", worker.work, lines, with_log_configuration=False)


def _several(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | type) else list(items)


def _choices(options: Iterable[str], what: str) -> str:
    if not (joined := ",".join(options)):
        raise RlxError(f"There are no {what} to compare.")
    return joined


def _option(algorithm: str | type) -> str:
    if isinstance(algorithm, str):
        return algorithm
    if not isinstance(algorithm, type):
        raise RlxError(f"{algorithm!r} is neither an algorithm's name nor a learner class.")
    path = f"{algorithm.__module__}.{algorithm.__qualname__}"
    if "<locals>" in path or locate(path, "algorithms") is not algorithm:
        raise RlxError(
            f"{path} does not name this class. Define it at the top level, under a name of its own."
        )
    defaults = [settings.model_fields for settings in BUILT_IN_ALGORITHMS]
    return next(
        (each["name"].default for each in defaults if each["learner"].default == path), path
    )


def _seeds(seeds: Iterable[int] | int | str) -> str:
    match seeds:
        case str():
            return f"seeds={seeds}"
        case int():
            return f"seed=range({seeds})"
        case range():
            return f"seed=range({seeds.start},{seeds.stop},{seeds.step})"
    return f"seed=choice({_choices(map(str, seeds), 'seeds')})"


def _quoted(path: str | Path) -> str:
    return QuotedString(str(path).replace("${", r"\${"), Quote.single).with_quotes()
