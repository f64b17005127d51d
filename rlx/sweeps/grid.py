"""A grid: each arm on each seed, and then the report."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rlx import records
from rlx.config import RunConfig
from rlx.envs.make import check_env
from rlx.errors import RlxError, suggestion
from rlx.identity import changed_files
from rlx.run.continuation import StoredRun, with_values
from rlx.run.folder import code_of, plan_run
from rlx.sweeps import planning
from rlx.sweeps.composer import Composer
from rlx.sweeps.dispatch import run_jobs
from rlx.sweeps.jobs import Job, Status
from rlx.sweeps.launchers import workers_of
from rlx.sweeps.naming import stem_of
from rlx.sweeps.planning import Arm
from rlx.sweeps.progress import Progress
from rlx.sweeps.tuning import STUDY

if TYPE_CHECKING:
    from rlx.analysis import Analysis

REPORT = "report"


def run_grid(composer: Composer) -> Analysis | None:
    refuse_a_study_folder(composer.folder)
    jobs = plan(composer)
    check_question(composer, [each[0].config for each in jobs.values()])
    print(f"Sweep folder: {composer.folder}", flush=True)
    return run_arms(composer, jobs)


def plan(composer: Composer) -> dict[Arm, list[Job]]:
    seeds = len(planning.seeds_of(composer)) or 1
    return planning.jobs_of(composer, planning.arms_of(composer, composer.overrides, seeds))


def run_arms(composer: Composer, jobs: Mapping[Arm, list[Job]]) -> Analysis | None:
    sweep, settings = composer.folder, composer.settings
    stale = _other_seeds_of_other_code(sweep, jobs)
    grid = _Grid(composer, [*stale, *_by_seed(jobs.values())])
    if not settings.dry_run:
        _record_recipes(sweep, jobs)
    if stale:
        grid.run(stale)
    if planning.has_auto_seeds(composer):
        _add_seeds_until_decided(grid, jobs)
    else:
        grid.run(_by_seed(jobs.values()))
    if settings.dry_run:
        return None
    unfinished = [(folder, end) for folder, end in grid.ended.items() if end.state != "finished"]
    analysis = None
    if settings.report and len(unfinished) < len(grid.wanted):
        from rlx.analysis import analyze  # takes seconds to import

        analysis = analyze(sweep, sweep / REPORT, normalize=settings.normalize, **settings.question)
        print(analysis)
    if unfinished:
        folder, first = unfinished[0]
        raise RlxError(
            f"{len(unfinished)} of {len(grid.wanted)} runs did not finish. The same command with "
            f"hydra.sweep.dir={sweep} tries them again.\n"
            f"{folder.name}: {first.error or 'It was interrupted.'}"
        )
    return analysis


def refuse_a_study_folder(sweep: Path) -> None:
    if (sweep / STUDY).exists():
        raise RlxError(
            f"{sweep} holds a tuning study. Use another hydra.sweep.dir. "
            f"To train with the study's winner: -cd {sweep} -cn best"
        )


def check_envs(configs: Iterable[RunConfig]) -> None:
    for env in {repr(config.env): config.env for config in configs}.values():
        check_env(env)


def check_question(composer: Composer, arms: Sequence[RunConfig]) -> None:
    """What the analysis would refuse only after all the training."""
    settings = composer.settings
    if (
        "steps" in (settings.primary_metric, *(settings.metric or ()))
        and settings.threshold is None
    ):
        raise RlxError("The metric 'steps' needs hydra.sweeper.threshold, the return to reach.")
    has_rivals = len(arms) > len({config.env.name for config in arms})
    stored = {stem_of(path) for path in composer.folder.glob("*_seed*")}
    names, baseline = {config.algorithm.name for config in arms}, settings.baseline or ""
    if baseline.isidentifier() and baseline not in names and not stored:
        raise RlxError(
            f"hydra.sweeper.baseline: there is no '{baseline}'.{suggestion(baseline, names)}"
        )
    if planning.has_auto_seeds(composer) and not (has_rivals or stored):
        raise RlxError(
            "seeds=auto stops at a verdict, so it needs two algorithms or settings to compare."
        )


def _record_recipes(sweep: Path, jobs: Mapping[Arm, list[Job]]) -> None:
    recipes = {
        job.folder.name: arm.lines["recipe"].removeprefix("recipe=")
        for arm, each in jobs.items()
        for job in each
        if "recipe" in arm.swept
    }
    if recipes:
        from rlx.analysis.design import record_recipes  # takes seconds to import

        record_recipes(sweep, recipes)


def _other_seeds_of_other_code(sweep: Path, jobs: Mapping[Arm, list[Job]]) -> list[Job]:
    """New seeds must not join an arm whose stored ones ran other code, even if those go unnamed."""
    named = {job.folder for job in _by_seed(jobs.values())}
    firsts = {stem_of(each[0].folder): each[0] for each in jobs.values()}
    stale = []
    for folder in sorted({path.parent for path in sweep.glob(f"*/{records.CONFIG}")} - named):
        if first := firsts.get(stem_of(folder)):
            with suppress(records.Damaged):
                run, config = StoredRun.read(folder), first.config
                if changed_files(run.identity.code, code_of(config)):
                    own_budget = config.with_given(config.given() - set(config.budget_keys))
                    config = with_values(run.continued(own_budget), {"seed": run.config["seed"]})
                    stale.append(Job(config, folder, first.overrides))
    return stale


class _Grid:
    def __init__(self, composer: Composer, jobs: list[Job]) -> None:
        """Raises what any of the jobs would be refused for, before the first starts."""
        self.composer = composer
        plans = {job.folder: plan_run(job.config, job.folder) for job in jobs}
        self.actions = {folder: each.action for folder, each in plans.items()}
        self.notices = {folder: each.notices for folder, each in plans.items()}
        check_envs(job.config for job in jobs if self.actions[job.folder] != "skip")
        self.wanted: set[Path] = set()
        self.ended: dict[Path, Status] = {}

    def run(self, jobs: Iterable[Job]) -> None:
        """A job is tried once in a command."""
        new = [job for job in jobs if job.folder not in self.wanted]
        self.wanted.update(job.folder for job in new)
        actions = Counter(self.actions[job.folder] for job in new)
        summary = ", ".join(f"{count} to {action}" for action, count in actions.items())
        if self.composer.settings.dry_run:
            for job in new:
                swept = [line.lstrip("+") for line in job.overrides]
                print(f"{self.actions[job.folder]:7}", job.folder.name, *swept)
            print(f"A dry run of {len(new)} runs: {summary}.")
            return
        missing = [job for job in new if self.actions[job.folder] != "skip"]
        done = len(new) - len(missing)
        notices = [notice for job in new for notice in self.notices[job.folder]]
        more = [f"Runs: {summary}."] * bool(notices)
        print(f"{done} of {len(new)} runs had finished.", *notices[:3], *more, sep="\n", flush=True)
        if missing:
            workers = workers_of(self.composer, [job.config for job in missing])
            with closing(Progress(len(new), done)) as progress:
                self.ended |= run_jobs(missing, workers, self.composer.folder, progress)


def _add_seeds_until_decided(grid: _Grid, jobs: Mapping[Arm, list[Job]]) -> None:
    from rlx.analysis import design, undecided

    sweep, settings = grid.composer.folder, grid.composer.settings
    looks = design.looks(len(planning.seeds_of(grid.composer)))

    def next_look(seeds: int) -> int:
        return next(look for look in looks if look > seeds)

    # A batch that was begun is completed first: a look between two planned ones is not allowed for.
    counts = {
        arm: next_look(max((i for i, job in enumerate(each) if job.folder.exists()), default=0))
        for arm, each in jobs.items()
    }
    if not settings.dry_run:
        design.record_looks(sweep, looks)
    while True:
        grid.run(_by_seed(jobs[arm][:count] for arm, count in counts.items()))
        if settings.dry_run:
            print(f"seeds=auto goes on where there is no verdict, up to {looks[-1]} seeds.")
            return
        if sum(end.state != "finished" for end in grid.ended.values()) == len(grid.wanted):
            return
        open_runs = undecided(sweep, **settings.question)
        open_arms = [
            arm
            for arm, count in counts.items()
            if count < looks[-1] and any(job.folder.resolve() in open_runs for job in jobs[arm])
        ]
        if not open_arms:
            return
        fewest = min(counts[arm] for arm in open_arms)
        behind = [arm for arm in open_arms if counts[arm] == fewest]
        counts |= dict.fromkeys(behind, next_look(fewest))
        print(f"No verdict yet for {len(behind)} of {len(jobs)} groups at {fewest} seeds.")


def _by_seed(arms: Iterable[list[Job]]) -> Iterable[Job]:
    """Seeds vary slowest, so a sweep that is cut short has about as many of each arm."""
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*arms)))
