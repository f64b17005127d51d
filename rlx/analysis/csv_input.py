"""Results as a table: a row for each run, episode or step, or a column for each algorithm."""

import copy
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rlx.analysis.env_names import env_in
from rlx.analysis.runs import Curve, Run
from rlx.analysis.spreadsheet import Sheet, errors_naming, first_line, read_sheet
from rlx.errors import RlxError, suggestion
from rlx.identity import Identity

# What a column can be, and the names that it goes by, the likeliest first.
ROLES = {
    "algorithm": "algorithm algo alg method agent variant exp_name",
    "env": "env env_id environment env_name gym_id task game",
    "seed": "seed random_seed run run_id trial name",
    "return": "return eval/mean_reward eval/episodic_return eval_return_mean eval_return "
    "eval_reward mean_return mean_reward final_return score reward",
    "training_return": "training_return train_return rollout/ep_rew_mean ep_rew_mean "
    "charts/episodic_return episodic_return",
    "step": "env_steps global_step time/total_timesteps timesteps timestep step total_timesteps",
    "checkpoint": "checkpoint epoch iteration update generation _step",
    "episode": "episode",
    "status": "status state",
    "setting": "",
}
KEYS = ("algorithm", "env", "seed")
RETURNS = ("return", "training_return")
IGNORED = ("length", "capped", "source")
UNFINISHED = ("failed", "crashed", "killed", "running", "interrupted", "unfinished", "missing")
SUMMARY = (
    r"(?i)(?:grand )?(?:average|avg|mean|median|total|sum|overall|all|std|sd|stdev|min|max|diff"
    r"|difference)\W*"
)

type Columns = Sequence[tuple[str, str]]  # roles, and the columns that the user gives them


def read_csv(path: Path, columns: Columns = ()) -> tuple[list[Run], list[str]]:
    """The file's runs, and the names of unread columns that could hide a setting."""
    for role, _ in columns:
        if role not in ROLES:
            raise RlxError(f"A column can be {', '.join(ROLES)}.{suggestion(role, ROLES)}")
    known = {*" ".join(ROLES.values()).split(), *(_plain(name) for _, name in columns)}
    with errors_naming(path):
        sheet = read_sheet(path, lambda name: _plain(name) in known)
        roles, settings, unread = _assign(list(sheet.cells), columns)
        table, unread = _long_table(sheet, roles, unread, path)
        if table.empty:
            raise RlxError("there are no rows under its header.")
        _check_names(table)
        table["seed"] = table["seed"].str.replace(r"^0*(\d+)(?:[.,]0{1,2})?$", r"\1", regex=True)
        extra = sheet.cells.loc[table["line"], settings + unread].set_axis(table.index)
        keys = [*(table[key] for key in KEYS), *(extra[name] for name in settings)]
        _check_rows_are_episodes(table, keys, extra[unread])
        by_run = table.groupby(keys, sort=False)
        if "return" not in dict(columns) and _logs_training_episodes(table, keys):
            raise RlxError(
                "each episode has its own step, as in a log of training. Say what the returns are: "
                f"--column training_return={roles['return']}, or return={roles['return']}."
            )
        hidden = _likely_settings(extra.loc[by_run.head(1).index, unread], keys)
        runs = [
            _run(path, rows, extra.loc[rows.index[0], settings].to_dict()) for _, rows in by_run
        ]
    caution = (
        f"{path.name} has runs that are pooled although they differ in {', '.join(hidden)}.",
    )
    return [copy.replace(run, cautions=caution) for run in runs] if hidden else runs, unread


def _plain(name: str) -> str:
    return re.sub(r"[ -]+", "_", name.lower())


def _assign(header: list[str], columns: Columns) -> tuple[dict[str, str], list[str], list[str]]:
    """The column in each role, those that hold settings, and the rest."""
    free = {_plain(name): name for name in header}
    chosen = [(role, free.pop(_plain(name))) for role, name in columns if _plain(name) in free]
    roles = {role: name for role, name in chosen if role != "setting"}
    for role, names in ROLES.items():
        if role not in roles and (found := [name for name in names.split() if name in free]):
            roles[role] = free.pop(found[0])
    unread = [name for plain, name in free.items() if plain not in IGNORED]
    return roles, [name for role, name in chosen if role == "setting"], unread


def _long_table(
    sheet: Sheet, roles: Mapping[str, str], unread: list[str], path: Path
) -> tuple[pd.DataFrame, list[str]]:
    """A column for each role, with the line that each row came from."""
    has_returns = bool(set(RETURNS) & set(roles))
    numeric = [name for name in unread if sheet.cells[name].str.match(r"[-+−]?\d").any()]
    is_wide = not has_returns and "algorithm" not in roles and bool(numeric)
    needed = {"seed": "seed" in roles, "return": has_returns or is_wide}
    if missing := [role for role, is_there in needed.items() if not is_there]:
        raise RlxError(
            f"no row names the columns of a table of results. Missing: {', '.join(missing)}. "
            f"If a column has another name, give it as --column {missing[0]}=NAME."
        )
    table = sheet.cells[list(roles.values())].set_axis(list(roles), axis=1)
    for role in (*RETURNS, "step", "checkpoint"):
        if role in roles:
            table[f"has_{role}"], table[role] = table[role] != "", sheet.numbers(roles[role])
    defaults = {"algorithm": path.stem, "env": env_in([path.stem]) or None, "status": ""}
    table = table.assign(**{k: v for k, v in defaults.items() if k not in roles}, line=table.index)
    if is_wide:
        table = pd.concat(_each_algorithm(table, sheet, numeric))
        unread = [name for name in unread if name not in numeric]
    elif "algorithm" not in roles:
        place = [role for role in ("env", "seed", "step", "checkpoint", "episode") if role in roles]
        if line := first_line(table.duplicated(place)):
            raise RlxError(
                f"line {line} repeats a seed, and no column names the algorithm. "
                "Add one, or give its name as --column algorithm=NAME."
            )
    return table.reset_index(drop=True), unread


def _each_algorithm(table: pd.DataFrame, sheet: Sheet, names: list[str]) -> Iterator[pd.DataFrame]:
    for name in names:
        if re.fullmatch(SUMMARY, name):
            raise RlxError(f"the column '{name}' sums up the others. Remove it.")
        given = sheet.cells[name] != ""
        rows = table.assign(algorithm=name, has_return=given, **{"return": sheet.numbers(name)})
        if not {"step", "checkpoint"} & set(table):
            rows["status"] = rows["status"].where(given, "missing")
        yield rows


def _check_names(table: pd.DataFrame) -> None:
    seeds = table["seed"]
    numbered = seeds.str.isdigit().any() or seeds.str.fullmatch(r"\D*\d+").mean() > 0.5
    for key in KEYS:
        if row := _first_row(table, table[key] == ""):
            raise RlxError(
                f"line {row['line']} has no {key}. "
                "Fill it in, or remove the line if it is a total or a remark."
            )
    table["env"] = table["env"].fillna("")
    for key in KEYS:
        odd = table[key].str.fullmatch(SUMMARY)
        if key == "seed" and numbered:
            odd |= ~seeds.str.contains(r"\d")
        if row := _first_row(table, odd):
            raise RlxError(
                f"line {row['line']} has the {key} '{row[key]}', so it is not one run's result. "
                "Remove the line if it sums up the others."
            )


def _check_rows_are_episodes(
    table: pd.DataFrame, keys: list[pd.Series], unread: pd.DataFrame
) -> None:
    """Rows of one run and step are averaged, which is wrong if they differ in a setting."""
    for role in ("step", "checkpoint"):
        logged = table.filter(like="return").filter(like="has_").any(axis=1)
        if role in table and table[role].notna().any():
            if row := _first_row(table, table[role].isna() & logged):
                raise RlxError(f"line {row['line']} has no {role}.")
            keys = [*keys, table[role]]
    if "episode" in table:
        keys = [*keys, table["episode"]]
    first = unread.groupby(keys).transform("first")
    for name in unread:
        if row := _first_row(table, first[name].notna() & (first[name] != unread[name])):
            raise RlxError(
                f"line {row['line']} repeats a run with another '{name}'. Say what that column is: "
                f"--column setting={name}, or algorithm, step or episode in place of setting."
            )


def _logs_training_episodes(table: pd.DataFrame, keys: list[pd.Series]) -> bool:
    if not {"episode", "step", "return"} <= set(table) or "training_return" in table:
        return False
    counts = table.groupby(keys)[["episode", "step"]].nunique()
    return bool(
        counts["step"].max() > 1 and (counts["episode"] == table.groupby(keys).size()).all()
    )


def _likely_settings(unread: pd.DataFrame, keys: list[pd.Series]) -> list[str]:
    """The columns whose values, one for each run, recur among the runs that are pooled."""
    pools = unread.groupby([key for key in keys if key.name != "seed"])
    values = pools.nunique()
    return [n for n in unread if ((values[n] > 1) & (values[n] <= pools.size() / 2)).any()]


def _first_row(table: pd.DataFrame, where: pd.Series) -> dict[str, object] | None:
    index = first_line(where)
    return None if index is None else table.loc[index].to_dict()


def _run(path: Path, rows: pd.DataFrame, settings: dict[str, str]) -> Run:
    algorithm, env, seed = rows[list(KEYS)].iloc[0]
    run = Run(path, algorithm, env, seed, identity=Identity(settings), tool="csv")
    if states := set(rows["status"].str.lower()) & set(UNFINISHED):
        return copy.replace(run, problem=f"{algorithm}, seed {seed}, is {states.pop()}.")
    (returns, evaluation_curve), (training, curve) = (_series(rows, role) for role in RETURNS)
    if not len(returns) and not len(training):
        returns = np.array([math.nan])
    return copy.replace(
        run,
        score=float(returns.mean()) if len(returns) else math.nan,
        episode_returns=returns,
        evaluation_curve=evaluation_curve,
        curve=curve,
        training_score=float(training.mean()) if len(training) and not curve else None,
        env_steps=float(rows["step"].max()) if "step" in rows else math.nan,
    )


def _series(rows: pd.DataFrame, role: str) -> tuple[np.ndarray, Curve | None]:
    """The values at the last step, and the curve if there are several steps."""
    if role not in rows or not rows[f"has_{role}"].any():
        return np.empty(0), None
    order = [key for key in ("step", "checkpoint") if key in rows and rows[key].nunique() > 1]
    if not order:
        return rows[role].to_numpy(), None
    rows = rows[rows[f"has_{role}"]]  # a logger leaves the cells of other metrics empty
    last = rows.loc[rows[order[0]] == rows[order[0]].max(), role].to_numpy()
    means = rows.groupby(order[0])[role].mean()
    return last, Curve.of(means.index, means) if order[0] == "step" else None
