"""A command with `tuning`: its studies, and then their winners on the ordinary seeds."""

import copy
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlx import records
from rlx.errors import RlxError
from rlx.run.continuation import describe
from rlx.run.folder import locked
from rlx.seeding import FIRST_TUNING_SEED
from rlx.sweeps import grid, planning
from rlx.sweeps.composer import Composer
from rlx.sweeps.dispatch import run_jobs
from rlx.sweeps.jobs import Job, Status, write_json
from rlx.sweeps.launchers import workers_of
from rlx.sweeps.naming import stem_of
from rlx.sweeps.planning import Arm
from rlx.sweeps.progress import Progress
from rlx.sweeps.tuning import STUDY, findings
from rlx.sweeps.tuning.search import Search, Steps
from rlx.sweeps.tuning.space import Params, Space, spaces_of
from rlx.sweeps.tuning.storage import StoredStudy, set_aside
from rlx.sweeps.tuning.suggestions import check_sampler

if TYPE_CHECKING:
    from rlx.analysis import Analysis

SMALLEST_BATCH = 4
STUDIES = "tuning"
BUDGET = "budget.json"
WINNERS = "winners.json"


def run_tuning(composer: Composer) -> Analysis | None:
    check_sampler(composer.master.hydra.sweeper.sampler)
    spaces, sweep, is_dry = spaces_of(composer), composer.folder, composer.settings.dry_run
    bases = [space.config({}, arm) for space in spaces for arm in space.arms]
    is_alone = len(spaces) == 1 and not (_typed_seeds(composer) or (sweep / STUDIES).is_dir())
    has_finals = not is_alone and "seed" in composer.overrides
    if has_finals:
        _check_finals(composer, spaces)
        grid.check_question(composer, bases)
    grid.check_envs(bases)
    if not is_alone:
        grid.refuse_a_study_folder(sweep)

    with nullcontext() if is_dry else locked(sweep):
        budget = _budget(spaces[0])
        if not is_alone:
            _refuse_another_budget(sweep / STUDIES, budget)
        studies = [StoredStudy(sweep if is_alone else _folder_of(each), each) for each in spaces]
        print(f"{'Study' if is_alone else 'Sweep'} folder: {sweep}")
        for study in studies:
            done = sum(trial.state.is_finished() for trial in study.trials)
            print(study.space.describe())
            print(f"  {done} of {study.space.tuning.trials} trials had finished.", flush=True)
        if is_dry:
            _say_what_would_run(composer, studies, has_finals)
            return None
        if not is_alone:
            (sweep / STUDIES).mkdir(exist_ok=True)
            write_json(sweep / STUDIES / BUDGET, budget)
        winners = _tune(composer, studies, is_alone)
        if has_finals:
            return _compare(composer, dict(zip(studies, winners, strict=True)))
    if not is_alone:
        print(f"To compare the winners, add seeds=ten hydra.sweep.dir={sweep}")
    return None


def _typed_seeds(composer: Composer) -> bool:
    """An experiment file's seeds alone do not turn a single study into a comparison."""
    seed = composer.typed.get("seed")
    return "seeds" in composer.typed or bool(seed and seed.is_sweep_override())


def _folder_of(space: Space) -> Path:
    return space.composer.folder / STUDIES / space.name


def _check_finals(composer: Composer, spaces: Sequence[Space]) -> None:
    seeds = planning.seeds_of(composer)
    arms = [arm for space in spaces for arm in space.arms]
    planning.require_few_enough(len(arms) * len(seeds))
    for config in composer.configs(arms[0].overrides, {}, seeds):
        if config.seed >= FIRST_TUNING_SEED:
            raise RlxError(f"seed={config.seed}: seeds from 2³² up are kept for tuning.")


def _budget(space: Space) -> dict[str, Any]:
    shared = space.tuning.model_dump(exclude={"space", "batch"})
    return records.flatten(shared, "tuning.") | {"hydra.sweeper.metric": space.metric}


def _refuse_another_budget(studies: Path, budget: Mapping[str, Any]) -> None:
    """An algorithm that a later command adds must get no more tuning than the others, nor less."""
    if not any(studies.glob(f"*/{STUDY}")):
        return
    stored = _read(studies / BUDGET)
    pairs = {key: (old, budget.get(key)) for key, old in stored.items()}
    if changes := {key: (old, new) for key, (old, new) in pairs.items() if old != new}:
        raise RlxError(
            "\n".join([f"{studies} holds studies with another budget:", *describe(changes)])
            + "\nThe winners would not have had the same tuning. Use another hydra.sweep.dir."
        )


def _runs(study: StoredStudy) -> tuple[int, int]:
    """How many have ended, and how many there will be."""
    tuning, envs = study.space.tuning, len(study.space.arms)
    trials = max(tuning.trials, len(study.trials))
    done = sum(trial.state.is_finished() for trial in study.trials) * tuning.seeds
    total = trials * tuning.seeds + min(tuning.retest, trials) * tuning.retest_seeds
    return envs * done, envs * total


def _say_what_would_run(composer: Composer, studies: list[StoredStudy], has_finals: bool) -> None:
    for study in studies:
        done, total = _runs(study)
        print(f"{study.action:7} {study.folder}: at most {total - done} of its {total} runs")
    if has_finals:
        arms, seeds = sum(len(study.space.arms) for study in studies), planning.seeds_of(composer)
        print(f"Then the winners, in at most {arms * len(seeds)} runs.")


def _tune(composer: Composer, studies: list[StoredStudy], is_alone: bool) -> list[Params]:
    configs = [study.space.config({}, arm) for study in studies for arm in study.space.arms]
    workers, tuning = workers_of(composer, configs), studies[0].space.tuning
    batch = max(SMALLEST_BATCH, math.ceil(workers.count / (tuning.seeds * len(configs))))
    done, total = map(sum, zip(*map(_runs, studies), strict=True))
    with closing(Progress(total, done)) as progress:
        searches = [
            Search(study, batch, progress, "" if is_alone else f"{study.space.title}: ")
            for study in studies
        ]
        under_way = [search.steps() for search in searches]
        ended: Any = None
        while wanted := _advance(under_way, ended):
            under_way = list(wanted)
            jobs = [job for each in wanted.values() for job in each]
            ended = run_jobs(jobs, workers, composer.folder, progress)
    winners = []
    for search in searches:
        params, summary = findings.write(search)
        winners.append(params)
        print(summary)
    return winners


def _advance(studies: list[Steps[None]], ended: dict[Path, Status]) -> dict[Steps[None], list[Job]]:
    wanted = {}
    for steps in studies:
        with suppress(StopIteration):
            wanted[steps] = steps.send(ended)
    return wanted


def _compare(composer: Composer, winners: Mapping[StoredStudy, Params]) -> Analysis | None:
    from rlx.analysis.design import record_tuned

    sweep = composer.folder
    arms: dict[StoredStudy, list[Arm]] = {
        study: [copy.replace(arm, tuned=study.space.values(params)) for arm in study.space.arms]
        for study, params in winners.items()
    }
    jobs = planning.jobs_of(composer, [arm for each in arms.values() for arm in each])
    chosen = _read(sweep / STUDIES / WINNERS)
    for study, own in arms.items():
        folders = [job.folder for arm in own for job in jobs.get(arm, ())]
        stems = sorted({str(stem_of(folder)) for folder in folders})
        # A study that was redone may have another winner, and only one may stand in the report.
        former = set(chosen.get(study.folder.name, ())) - set(stems)
        set_aside(sweep, [path.name for path in sweep.iterdir() if stem_of(path) in former])
        chosen[study.folder.name] = stems
        record_tuned(sweep, folders, study.space.dimensions)
    write_json(sweep / STUDIES / WINNERS, chosen)
    return grid.run_arms(composer, jobs)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise records.Damaged(f"{path} is damaged: {error!r}") from None
