"""Pieces of the sentences that open a page."""

from collections.abc import Iterable, Iterator, Sequence

from scripts.papers.page import Claim

NAMES = {
    "mountain_car": "MountainCar",
    "mountain_car_exploring": "MountainCar with correlated noise",
    "lunar_lander_fuel": "the lander",
    "bipedal_walker": "BipedalWalker",
    "car_racing": "CarRacing",
    "alien_ram": "Alien",
    "space_invaders_ram": "SpaceInvaders",
    "asterix": "Asterix",
    "enduro": "Enduro",
}


def listed(names: Iterable[str], otherwise: str = "none") -> str:
    *others, last = list(names) or [otherwise]
    return f"{', '.join(others)} and {last}" if others else last


def named(envs: Iterable[str], otherwise: str = "none") -> str:
    return listed((NAMES[env] for env in envs), otherwise)


def envs_with(claims: Sequence[Claim], words: str, verdict: str) -> list[str]:
    """The envs on which some claim with these words got this verdict."""
    found = [each for each in claims if words in each.claim and each.verdict == verdict]
    return list(dict.fromkeys(each.claim.partition(":")[0] for each in found))


def without_verdict(envs: Sequence[str], gaps: Sequence[str] = ()) -> Iterator[str]:
    """One sentence on the envs that lack full runs, and on what the others lack."""
    missing = [f"there are no full runs for {named(envs)}"] if envs else []
    if missing or gaps:
        yield f"The test is not complete: {'; '.join([*missing, *gaps])}."
