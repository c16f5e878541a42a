"""Numbers as people read them: with units, and with no more digits than are known."""

import math
from dataclasses import dataclass
from typing import Self

from liftgrove.inference.estimate import Estimate
from liftgrove.readout.results import MetricResult

MINUS = "\N{MINUS SIGN}"
UNKNOWN = "unknown"
MOST_DECIMALS = 7
LARGEST_PLAIN = 1e13


def number(value: float, width: float | None = None, signed: bool = False) -> str:
    """To two digits of the width of its interval, or else to three of its own."""
    scale = width or abs(value) / 10
    decimals = 1 - math.floor(math.log10(scale)) if scale else 0
    if decimals > MOST_DECIMALS and width and abs(value) > 1000 * width:
        return number(value, None, signed)
    sign = "+" if signed and round(value, decimals) else "-"
    if decimals > MOST_DECIMALS or abs(value) >= LARGEST_PLAIN:
        return f"{value:{sign}.3g}".replace("-", MINUS)
    return f"{value:{sign}z,.{max(decimals, 0)}f}".replace("-", MINUS)


def percent(share: float) -> str:
    """A share of units, which is 0% or 100% only if it is exactly that."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.1 else f"{share:.0%}"


def roughly(count: int) -> str:
    """Rounded up to two digits."""
    step = 10 ** max(len(str(count)) - 2, 0)
    return f"{math.ceil(count / step) * step:,}"


def p_value(p: float | None) -> str:
    if p is None:
        return f"p {UNKNOWN}"
    return "p\xa0<\xa00.001" if p < 0.001 else f"p\xa0=\xa0{p:.{3 if p < 0.1 else 2}f}"


@dataclass(frozen=True)
class Scale:
    """How one metric's effects are written. `symbol` and `words` follow a number."""

    factor: float
    symbol: str
    words: str

    @classmethod
    def of(cls, metric: MetricResult) -> Self:
        if metric.kind == "binary":
            return cls(100, "\xa0pp", " percentage points")
        return cls(1, "", "" if metric.kind == "ratio" else " per unit")

    def level(self, mean: float) -> str:
        """A value of the metric itself."""
        return number(self.factor * mean) + ("%" if self.factor == 100 else self.words)

    def size(self, effect: float) -> str:
        return number(self.factor * effect, abs(self.factor * effect)) + self.words

    def beside(self, value: float, estimate: Estimate) -> str:
        """A signed value, with as many digits as the estimate has."""
        return number(self.factor * value, self._width(estimate), signed=True)

    def point(self, estimate: Estimate, like: Estimate | None = None) -> str:
        """`like` is a neighbour whose digits to match."""
        if estimate.estimate is None:
            return UNKNOWN
        return self.beside(estimate.estimate, like or estimate) + self.symbol

    def interval(self, estimate: Estimate, like: Estimate | None = None) -> str:
        if estimate.ci_low is None or estimate.ci_high is None:
            return "too little data"
        ends = estimate.ci_low, estimate.ci_high
        low, high = (self.beside(end, like or estimate) for end in ends)
        return f"{low}\xa0to\xa0{high}"

    def both(self, estimate: Estimate) -> str:
        return f"{self.point(estimate)} ({self.interval(estimate)})"

    def change(self, estimate: Estimate, metric: str, sign: int = 1) -> str:
        """Such as `lowers churn by 1.2 percentage points (95% interval 0.4 to 2.0)`."""
        if estimate.estimate is None or estimate.ci_low is None or estimate.ci_high is None:
            return f"changes {metric} by an unknown amount"
        factor = math.copysign(self.factor, estimate.estimate)
        ends = sorted((factor * estimate.ci_low, factor * estimate.ci_high))
        size, low, high = (
            number(value, self._width(estimate)) for value in (factor * estimate.estimate, *ends)
        )
        verb = "raises" if sign * factor > 0 else "lowers"
        return f"{verb} {metric} by {size}{self.words} (95% interval {low} to {high})"

    def _width(self, estimate: Estimate) -> float:
        return self.factor * ((estimate.ci_high or 0) - (estimate.ci_low or 0))


RELATIVE = Scale(100, "%", "%")
