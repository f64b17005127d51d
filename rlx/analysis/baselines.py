"""Which group is compared with which."""

from collections.abc import Iterator, Sequence

from rlx.analysis.groups import Group, bucket
from rlx.analysis.runs import RLX
from rlx.errors import RlxError, suggestion

DEFAULT_BASELINES = ("ppo", "ga", "kl_ppo")


def pair_with_baseline(
    groups: Sequence[Group], baseline: str | None = None
) -> list[tuple[Group, Group]]:
    """(baseline, other) pairs within each env. `baseline` is an algorithm or a whole label."""
    if baseline is not None and not _named(groups, baseline):
        labels = list(dict.fromkeys(group.label for group in groups))
        raise RlxError(
            f"The baseline '{baseline}' is not among the runs, which are: "
            f"{'; '.join(labels)}.{suggestion(baseline, labels)}"
        )
    # In one order for all envs, so that they agree on the baseline where they can.
    names = [baseline] if baseline else [*DEFAULT_BASELINES, *(g.algorithm for g in groups)]
    pairs: list[tuple[Group, Group]] = []
    for rivals in bucket(groups, lambda group: group.env).values():
        if baselines := next(filter(None, (_named(rivals, name) for name in names)), None):
            pairs += _pairs(baselines, rivals)
    return pairs


def _named(groups: Sequence[Group], name: str) -> list[Group]:
    def spellings(group: Group) -> tuple[str, ...]:
        settings = ", ".join(f"{key}={value}" for key, value in group.swept.items())
        return group.label, group.caption, f"{group.algorithm} ({settings})"

    found = (
        [group for group in groups if group.algorithm == name]
        or [group for group in groups if name in spellings(group)]
        or [group for group in groups if group.algorithm.lower() == name.lower()]
    )
    return [group for group in found if group.first.tool == RLX] or found


def _pairs(baselines: list[Group], rivals: list[Group]) -> Iterator[tuple[Group, Group]]:
    if len(baselines) == len(rivals):
        baselines = baselines[:1]  # a sweep of one algorithm: its first setting is the baseline
    chosen = set(baselines)
    for group in rivals:
        if group not in chosen:
            # With no like for like, every baseline is faced: picking one could flatter the group.
            alike = [baseline for baseline in baselines if _swept_alike(baseline, group)]
            yield from ((baseline, group) for baseline in alike or baselines)


def _swept_alike(one: Group, other: Group) -> bool:
    if bool(one.first.tuned) != bool(other.first.tuned):
        return False
    return all(other.swept.get(key, value) == value for key, value in one.swept.items())
