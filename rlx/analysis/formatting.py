"""Numbers as people read them."""

import math

UNDEFINED = "undefined"


def number(value: float) -> str:
    """At least three significant digits, since returns range from 0.01 to 100,000."""
    if not math.isfinite(value):
        return UNDEFINED
    if abs(value) >= 10:
        return f"{value:.1f}"
    return f"{value:#.3g}" if value else "0"


def fixed(value: float, decimals: int = 2) -> str:
    return f"{value:z.{decimals}f}" if math.isfinite(value) else UNDEFINED


def p_value(p: float) -> str:
    return f"{p:.1e}" if p < 1e-4 else fixed(p, 4)


def interval(low: float, high: float) -> str:
    return UNDEFINED if math.isnan(low) else f"[{number(low)}, {number(high)}]"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def plus_minus(value: float, low: float, high: float, decimals: int | None = None) -> str:
    """The middle of an interval and half its width, to the same decimal place."""
    if not math.isfinite(value):
        return UNDEFINED
    half = (high - low) / 2
    if decimals is None:
        size = max(abs(value), half if math.isfinite(half) else 0)
        decimals = 0 if size >= 1000 or not size else max(1, 2 - math.floor(math.log10(size)))
    margin = f" ± {fixed(half, decimals)}" if math.isfinite(half) else ""
    return fixed(value, decimals) + margin
