"""A report's files: the tables, the figures, and the page that shows them all."""

import base64
import functools
import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd

from rlx.analysis import figures, readable_tables, stats, table_formats, tables
from rlx.analysis.aggregate import Arm, Normalization
from rlx.analysis.findings import Findings
from rlx.analysis.formatting import count
from rlx.analysis.groups import bucket
from rlx.analysis.pictures import Pictures
from rlx.analysis.readable_tables import Table
from rlx.analysis.report_folder import FIGURES, REPORT, check_free, replace_report
from rlx.analysis.runs import LeftOut
from rlx.analysis.verdicts import ACROSS_ENVS, Verdict

# The page and the Markdown have room for these. A paper has not.
NOT_IN_LATEX = [
    *("Welch t", "Welch p", "MWU p", "Hedges g", "P(better)"),
    *("SD", "Env steps", "Median", "Envs"),
]


class Shown(NamedTuple):
    """A figure as a page holds it."""

    name: str
    png: str  # as base64
    caption: str
    is_wide: bool


@dataclass(frozen=True)
class Report:
    findings: Sequence[Findings]  # the primary metric's first
    arms: Sequence[Arm]
    normalization: Normalization
    verdicts: Sequence[Verdict]
    notes: Sequence[str]
    left_out: Sequence[LeftOut]
    unit: str
    plots: Sequence[str]

    def write(self, out: Path, inputs: Collection[Path]) -> str:
        """Returns the verdicts and the main figure as HTML, for a notebook."""
        exact, readable = self._tables()
        texts = {f"{name}.csv": table_formats.to_csv(table) for name, table in exact.items()}
        for name, (cells, notes, most_columns) in readable.items():
            texts[f"{name}.md"] = table_formats.to_markdown(cells, notes)
            narrow = cells if most_columns else cells.drop(columns=NOT_IN_LATEX, errors="ignore")
            texts[f"{name}.tex"] = table_formats.to_latex(narrow, notes, most_columns)
        check_free(out, [*texts, REPORT], inputs)  # before the figures, which take seconds
        files, shown = self._figures()

        by_env = bucket(self.verdicts, lambda verdict: verdict.env)
        by_env = dict(sorted(by_env.items(), key=lambda item: item[0] != ACROSS_ENVS))
        texts[REPORT] = _template("report").render(
            report=self,
            groups=self.findings[0].samples,
            verdicts=by_env,
            tables=readable,
            shown=shown,
        )
        files |= {name: text.encode(errors="replace") for name, text in texts.items()}
        replace_report(out, files, inputs)
        return _template("notebook").render(
            report=self, verdicts=by_env, shown=shown[:1], path=out / REPORT
        )

    def _tables(self) -> tuple[dict[str, pd.DataFrame], dict[str, Table]]:
        primary, *others = self.findings
        summary = tables.summary_table(primary.samples)
        exact = {
            "summary": summary,
            "comparisons": tables.comparisons_table(primary.comparisons),
            "scores": tables.scores_table(self.findings),
        }
        about = f"Differences in {primary.measure}."
        readable = {
            "results": readable_tables.results(summary, primary, self.arms, self.normalization),
            "summary": readable_tables.summary(summary, primary),
            "comparisons": readable_tables.comparisons(primary.comparisons, about, self.unit),
        }
        if self.arms:
            exact["aggregate"] = tables.aggregate_table(self.arms, primary, self.normalization)
            readable["aggregate"] = readable_tables.aggregate(
                self.arms, primary, self.normalization
            )
        if secondary := [c for found in others for c in found.comparisons]:
            about = f"Differences in {' and in '.join(found.measure for found in others)}."
            exact["secondary"] = tables.comparisons_table(secondary)
            readable["secondary"] = readable_tables.comparisons(secondary, about)
        if not (settings := tables.settings_table(list(primary.samples))).empty:
            exact["settings"], readable["settings"] = settings, readable_tables.settings(settings)
        return exact, readable

    def _figures(self) -> tuple[dict[str, bytes], list[Shown]]:
        pictures = Pictures(self.findings[0])
        files: dict[str, bytes] = {}
        shown = []
        for name, figure, caption, is_shown in itertools.chain(
            pictures.learning_curves(),
            pictures.across_envs(self.arms, self.normalization),
            pictures.ablations(),
            *map(pictures.diagnostic, self.plots),
            pictures.scores(),
        ):
            rendered = figures.render(figure)
            files |= {f"{FIGURES}/{name}.{kind}": content for kind, content in rendered.items()}
            if is_shown:
                png = base64.b64encode(rendered["png"]).decode()
                shown.append(Shown(name, png, caption, figure.get_figwidth() > 1.5 * figures.WIDTH))
        return files, shown


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlx.analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = {"count": count, "numeric_columns": table_formats.numeric_columns, "stats": stats}
    return environment.get_template(f"{name}.html.j2", globals=helpers)
