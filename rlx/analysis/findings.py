"""Everything that is found about one metric."""

from collections.abc import Sequence
from typing import NamedTuple

from rlx.analysis.aggregate import Overall, overall
from rlx.analysis.comparisons import Comparison, compare
from rlx.analysis.groups import Group, bucket
from rlx.analysis.metrics import ByEnv, Metric, Samples


class Findings(NamedTuple):
    metric: Metric
    samples: Samples
    comparisons: list[Comparison]
    overall: list[Overall]  # empty with one env

    @property
    def baselines_first(self) -> list[Group]:
        baselines = {each.baseline for each in self.comparisons}
        envs = bucket(self.samples, lambda group: group.env).values()
        return [g for groups in envs for g in sorted(groups, key=lambda g: g not in baselines)]

    @property
    def measure(self) -> str:
        measures = dict.fromkeys(s.measure for s in self.samples.values() if not s.lack)
        return " or ".join(measures) if 0 < len(measures) <= 2 else self.metric.name


def find(
    groups: Sequence[Group],
    metrics: Sequence[Metric],
    baseline: str | None = None,
    unit: str = "seed",
    margin: ByEnv = None,
) -> list[Findings]:
    """The first metric is the primary one. The others pay for there being several."""
    envs = len({group.env for group in groups})
    found = []
    for metric in metrics:
        is_primary = metric is metrics[0]
        samples, count = metric.samples(groups), 1 if is_primary else len(metrics)
        own_margin = margin if is_primary else None
        each = compare(groups, baseline, unit, metric, own_margin, samples=samples, metrics=count)
        across = overall(each, envs, count) if envs > 1 and unit == "seed" else []
        found.append(Findings(metric, samples, each, across))
    return found
