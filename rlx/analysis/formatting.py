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
