"""The analysis folder: the tables, the figures, and the page that shows them all."""

import base64
import hashlib
import heapq
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import jinja2

from rlx.analysis import figures, stats, table_formats, tables
from rlx.analysis.comparisons import Comparison
from rlx.analysis.formatting import count
from rlx.analysis.groups import Group, bucket
from rlx.analysis.runs import LeftOut
from rlx.analysis.verdicts import Verdict
from rlx.errors import RlxError
from rlx.records import atomic_write

REPORT = "report.html"
FIGURES = "figures"
MOST_DRAWN = 20  # groups in a figure; more are illegible


def write_report(
    out: Path,
    groups: Sequence[Group],
    comparisons: Sequence[Comparison],
    verdicts: Sequence[Verdict],
    notes: Sequence[str],
    left_out: Sequence[LeftOut],
    unit: str,
) -> Path:
    summary = tables.summary_table(groups)
    exact = {
        "summary": summary,
        "comparisons": tables.comparisons_table(comparisons),
        "scores": tables.scores_table(groups),
    }
    readable = {
        "summary": tables.readable_summary(summary),
        "comparisons": tables.readable_comparisons(comparisons, unit),
    }
    files = {f"{name}.csv": table_formats.to_csv(table) for name, table in exact.items()}
    for name, table in readable.items():
        files[f"{name}.md"] = table_formats.to_markdown(table)
        files[f"{name}.tex"] = table_formats.to_latex(table)
    _refuse_to_replace_inputs([out / name for name in files], groups)
    out.mkdir(parents=True, exist_ok=True)

    styles = figures.styles_for(group.label for group in groups)
    pictures = {
        env: dict(_draw(env, rivals, styles, out / FIGURES))
        for env, rivals in bucket(groups, lambda group: group.env).items()
    }
    files[REPORT] = _template().render(
        unit=unit,
        runs=sum(len(group.runs) for group in groups),
        tests=sum(each.outcome != "undefined" for each in comparisons),
        verdicts=bucket(verdicts, lambda verdict: verdict.env),
        pictures=pictures,
        tables=readable,
        notes=notes,
        left_out=left_out,
    )
    for name, text in files.items():
        with atomic_write(out / name) as file:
            file.write(text.encode(errors="replace"))
    return out / REPORT


def _refuse_to_replace_inputs(outputs: Sequence[Path], groups: Sequence[Group]) -> None:
    sources = {run.source for group in groups for run in group.runs if run.from_csv}
    for output in filter(Path.exists, outputs):
        if any(output.samefile(source) for source in sources):
            raise RlxError(f"The analysis would replace its input {output}. Choose another --out.")


def _draw(
    env: str, groups: Sequence[Group], styles: Mapping[str, figures.Style], folder: Path
) -> Iterator[tuple[str, str]]:
    """Save an env's figures, and give each kind's PNG as base64 for the page."""
    title = env
    if len(groups) > MOST_DRAWN:
        title = f"{env}: the best {MOST_DRAWN} of {len(groups)}"
        groups = heapq.nlargest(MOST_DRAWN, groups, key=_mean_or_lowest)
    curves = {
        group.label: seeds
        for group in groups
        if (seeds := [run.curve for run in group.runs if run.curve and len(run.curve.x)])
    }
    drawn = {"curves": figures.curves_figure(curves, title, styles)} if curves else {}
    drawn["scores"] = figures.scores_figure({g.label: g.scores for g in groups}, title, styles)
    for kind, figure in drawn.items():
        png = figures.save_figure(figure, folder, f"{kind}-{_file_name(env)}")
        yield kind, base64.b64encode(png.read_bytes()).decode()


def _mean_or_lowest(group: Group) -> float:
    mean = stats.mean(group.scores)
    return -math.inf if math.isnan(mean) else mean


def _file_name(label: str) -> str:
    """A name that no other label gets, even where the file system ignores case."""
    plain = re.sub(r"[^a-z0-9_-]+", "_", label.lower())[:60]
    if plain == label:
        return plain
    return f"{plain}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlx.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"count": count, "numeric_columns": table_formats.numeric_columns, "stats": stats}
    return environment.get_template(f"{REPORT}.j2", globals=helpers)
