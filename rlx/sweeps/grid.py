"""A grid: one run for each combination of the swept values, and then the report."""

import itertools
from contextlib import closing
from pathlib import Path

from hydra.core.override_parser.types import Override
from hydra.plugins.launcher import Launcher

from rlx.config import RunConfig
from rlx.envs.make import check_env
from rlx.errors import RlxError
from rlx.run.folder import finished_result
from rlx.sweeps.composer import Composer
from rlx.sweeps.dispatch import run_jobs
from rlx.sweeps.jobs import Job
from rlx.sweeps.launchers import workers_of
from rlx.sweeps.naming import run_folders
from rlx.sweeps.progress import Progress
from rlx.sweeps.tuning import STUDY

REPORT = "report"


def run_grid(composer: Composer, launcher: Launcher, report: bool, baseline: str | None) -> None:
    sweep = composer.folder
    if (sweep / STUDY).exists():
        raise RlxError(f"{sweep} holds a tuning study. Use another hydra.sweep.dir.")
    jobs = plan(composer)
    missing = [job for job in jobs if not finished_result(job.config, job.folder)]
    for env in {job.config.env.model_dump_json(): job.config.env for job in missing}.values():
        check_env(env)
    done = len(jobs) - len(missing)
    print(f"Sweep folder: {sweep}\n{done} of {len(jobs)} runs had finished.", flush=True)
    unfinished = []
    if missing:
        workers = workers_of(launcher, [job.config for job in missing])
        with closing(Progress(len(jobs), done)) as progress:
            ended = run_jobs(missing, workers, sweep, progress)
        unfinished = [(folder, end) for folder, end in ended.items() if end.state != "finished"]
    if report and len(unfinished) < len(jobs):
        _report(sweep, baseline)
    if unfinished:
        folder, first = unfinished[0]
        raise RlxError(
            f"{len(unfinished)} of {len(jobs)} runs did not finish. The same command with "
            f"hydra.sweep.dir={sweep} tries them again.\n"
            f"{folder.name}: {first.error or 'It was interrupted.'}"
        )


def _report(sweep: Path, baseline: str | None) -> None:
    from rlx.analysis import analyze  # takes seconds to import

    print(analyze([sweep], sweep / REPORT, baseline))


def plan(composer: Composer) -> list[Job]:
    axes = {key: _options(override) for key, override in composer.overrides.items()}
    # Seeds vary slowest, so a sweep that is cut short has about as many of each setting.
    seeds = axes.pop("seed", [""])
    configs: list[RunConfig] = []
    lines = []
    for seed, *chosen in itertools.product(seeds, *axes.values()):
        values = {"seed": composer.value_of(seed.partition("=")[2])} if seed else {}
        try:
            configs.append(composer.config(chosen, values))
        except RlxError as error:
            swept = [line for line, axis in zip(chosen, axes.values(), strict=True) if axis[1:]]
            where = f"\nIn the job with {' '.join(swept).replace('++', '')}" if swept else ""
            raise RlxError(f"{error}{where}") from None
        lines.append((*chosen, seed) if seed else tuple(chosen))
    jobs: dict[Path, Job] = {}
    for job in map(Job, configs, run_folders(configs, composer.folder), lines, strict=True):
        twin = jobs.setdefault(job.folder, job)
        if twin.config != job.config:
            differing = " and ".join(sorted(set(twin.overrides) ^ set(job.overrides)))
            raise RlxError(
                f"{differing} give the same run, carried out in two ways. "
                "To compare them, give each its own hydra.sweep.dir."
            )
    return list(jobs.values())


def _options(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if not override.is_discrete_sweep():
        raise RlxError(f"{override.input_line}: a grid needs values. To search, add tuning=NAME.")
    options = [f"{override.get_key_element()}={text}" for text in override.sweep_string_iterator()]
    if not options:
        raise RlxError(f"{override.input_line} gives no values.")
    return options
