"""Pieces of the sentences that open a page."""

from collections import Counter
from collections.abc import Iterable, Sequence

from scripts.papers.page import ABOVE, BELOW, NOT_TESTED, REPRODUCED, WITHIN, Claim


def placements(claims: Sequence[Claim], what: str) -> str:
    counts = Counter(claim.verdict for claim in claims)
    words = {WITHIN: "contains", ABOVE: "lies above", BELOW: "lies below"}
    return (
        f"Of the {counts[ABOVE] + counts[WITHIN] + counts[BELOW]} published {what}, our 95% "
        f"interval {listed(f'{w} {counts[v]}' for v, w in words.items() if counts[v])}."
    )


def listed(names: Iterable[str], otherwise: str = "none") -> str:
    *others, last = list(names) or [otherwise]
    return f"{', '.join(others)} and {last}" if others else last


def where_held(claims: Sequence[Claim], words: str) -> list[str]:
    """The envs on which the claim with these words was reproduced."""
    held = [each for each in claims if words in each.claim and each.verdict == REPRODUCED]
    return [each.claim.partition(":")[0] for each in held]


def untested(claims: Sequence[Claim]) -> list[str]:
    envs = dict.fromkeys(c.claim.partition(":")[0] for c in claims if c.verdict == NOT_TESTED)
    return (
        [f"There is no verdict on {listed(envs)}, for want of runs at full scale."] if envs else []
    )
