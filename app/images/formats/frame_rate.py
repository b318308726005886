"""Frame rates, as users type them and headers state them."""

from fractions import Fraction

SLOWEST_FPS, FASTEST_FPS = Fraction(1, 100), 1000


def parse_rate(rate: str | float | Fraction) -> Fraction:
    """Frames a second: `24`, `12.5` or `24000/1001`. `23.976`, `29.97` and their kin mean the exact NTSC rates."""
    try:
        exact = Fraction(rate) if "/" in str(rate) else Fraction(float(str(rate).replace(",", ".")))
    except (ValueError, ZeroDivisionError, OverflowError):
        exact = Fraction(0)
    if not SLOWEST_FPS <= exact <= FASTEST_FPS:
        raise ValueError(f"{rate} is not a frame rate from {float(SLOWEST_FPS)} to {FASTEST_FPS}, such as 24 or 29.97")
    ntsc_rates = (Fraction(whole * 1000, 1001) for whole in (24, 30, 48, 60, 120))
    return next((ntsc for ntsc in ntsc_rates if abs(ntsc - exact) < 0.005), exact.limit_denominator(1001))
