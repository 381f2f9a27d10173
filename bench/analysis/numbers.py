"""Numbers as people read them."""


def amount(value: float) -> str:
    """Three or more significant digits, and never an exponent for an everyday size."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.1f}" if abs(value) >= 9.995 else f"{value:#.3g}"
