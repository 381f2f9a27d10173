"""Numbers as people read them."""

from bench.model.records import Measurement, Objective


def amount(value: float) -> str:
    """Three or more significant digits, and never an exponent for an everyday size."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.1f}" if abs(value) >= 9.995 else f"{value:#.3g}"


def joules_text(joules: float) -> str:
    scale, prefix = next(((scale, p) for scale, p in ((1, ""), (1e3, "m")) if joules * scale >= 0.9995), (1e6, "µ"))
    return f"{amount(joules * scale)} {prefix}J"


def cost_text(found: Measurement, objective: Objective) -> str:
    cost = found.cost(objective) or 0
    return joules_text(cost) if objective == "energy" else f"{amount(cost)} µs"
