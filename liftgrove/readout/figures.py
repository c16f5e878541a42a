"""The page's drawings, as inline SVG. Each is as wide as a phone, so its text never shrinks.

No column name or label is drawn: those stay in the page, where they wrap and can be selected.
"""

import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from liftgrove.arrays import Floats
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.results import CateSpread, Quantiles
from liftgrove.policy.results import GainCurve, Policy
from liftgrove.readout.numbers import Scale

COLOURS = {"better": "#17694a", "worse": "#b3261e", "unclear": "#66707a", "plain": "#1f5fa8"}
INK, FAINT, BAND, ACCENT = "#3d454d", "#aab2ba", "#dce8f6", "#b45f06"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "liftgrove",
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
CHART_INCHES, STRIP_INCHES = (3.9, 2.7), (2.4, 0.3)


@dataclass(frozen=True)
class Strips:
    """Draws intervals for the rows of one table, on a shared scale.

    `reference` is an estimate to compare each row with, which is drawn as a band behind them.
    """

    low: float
    high: float
    reference: Estimate | None

    @classmethod
    def of(
        cls, estimates: Iterable[Estimate], reference: Estimate | None = None, zero: bool = True
    ) -> "Strips":
        shown = [*estimates, *([reference] if reference else [])]
        ends = [end for e in shown for end in (e.ci_low, e.ci_high) if end is not None]
        ends += [0.0] if zero or not ends else []
        margin = 0.06 * (max(ends) - min(ends)) or max(abs(ends[0]), 1.0)
        return cls(min(ends) - margin, max(ends) + margin, reference)

    @rc_context(STYLE)
    def draw(self, estimate: Estimate, tone: str = "plain") -> Markup:
        figure, colour, band = Figure(STRIP_INCHES), COLOURS[tone], self.reference

        def line(xs: list[Any], ys: list[float], **style: Any) -> None:
            figure.add_artist(Line2D([self._at(x) for x in xs], ys, **style))

        if band and band.ci_low is not None and band.ci_high is not None:
            left, right = self._at(band.ci_low), self._at(band.ci_high)
            figure.add_artist(Rectangle((left, 0), right - left, 1, color=BAND, linewidth=0))
            line([band.estimate] * 2, [0, 1], color=COLOURS["plain"], linewidth=0.7, linestyle=":")
        line([self.low, self.high], [0.5, 0.5], color=FAINT, linewidth=0.4)
        if self.low < 0 < self.high:
            line([0, 0], [0, 1], color=INK, linewidth=0.8)
        if estimate.estimate is not None:
            line([estimate.ci_low, estimate.ci_high], [0.5, 0.5], color=colour, linewidth=2)
            line([estimate.estimate], [0.5], color=colour, marker="o", markersize=5.5)
        return _svg(figure, 'aria-hidden="true"')

    def _at(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@rc_context(STYLE)
def spread(cates: CateSpread, scale: Scale) -> Markup:
    axes, edges = _axes(), scale.factor * np.array(cates.edges)
    axes.bar(edges[:-1], cates.shares, 0.9 * np.diff(edges), align="edge", color=COLOURS["plain"])
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set(xlabel=_titled("Estimated effect", scale), ylabel="Share of units")
    return _chart(axes, "Histogram of the units' estimated effects")


@rc_context(STYLE)
def quantiles(ranked: Quantiles, scale: Scale) -> Markup:
    axes, groups = _axes(), ranked.groups
    places = np.arange(1, len(groups) + 1)
    low, middle, high = _ends((group.effect for group in groups), scale)
    axes.axhline(0, color=INK, linewidth=0.8)
    errors = middle - low, high - middle
    axes.errorbar(places, middle, errors, fmt="o", color=COLOURS["plain"], label="Measured")
    predicted = [scale.factor * group.predicted for group in groups]
    axes.plot(places + 0.15, predicted, "D", color=INK, mfc="none", ms=4, label="Predicted")
    axes.set(xticks=places, xlim=(0.5, len(groups) + 0.5), ylabel=_titled("Effect", scale))
    axes.set_xlabel("Group, from lowest predicted effect to highest")
    return _chart(axes, "Measured and predicted effects, by group of predicted effect")


@rc_context(STYLE)
def gain(curve: GainCurve, policy: Policy | None, scale: Scale) -> Markup:
    axes, shares = _axes(), np.array([point.share_treated for point in curve.points])
    low, middle, high = _ends((point.gain for point in curve.points), scale)
    _, lead, _ = _ends((point.gain_over_random for point in curve.points), scale)
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.fill_between(shares, low, high, color=BAND, linewidth=0)
    axes.plot(shares, middle, color=COLOURS["plain"], label="Best first")
    axes.plot(shares, middle - lead, "--", color=COLOURS["unclear"], lw=1, label="At random")
    if policy:
        low, middle, high = _ends([policy.gain_over_control], scale)
        errors = middle - low, high - middle
        axes.errorbar(policy.share_treated, middle, errors, fmt="o", color=ACCENT, label="Rule")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="Share of units treated", ylabel=_titled("Gain over the control", scale))
    return _chart(axes, "Gain over the control, by the share of units treated")


def _axes() -> Axes:
    axes = Figure(CHART_INCHES, layout="constrained").add_subplot()
    axes.locator_params(nbins=6)
    return axes


def _titled(what: str, scale: Scale) -> str:
    return f"{what} (pp)" if scale.symbol else what + scale.words


def _ends(estimates: Iterable[Estimate], scale: Scale) -> Floats:
    """Rows of lower ends, estimates and upper ends, with NaN for what is unknown."""
    table = [(each.ci_low, each.estimate, each.ci_high) for each in estimates]
    return scale.factor * np.array(table, np.float64).T


def _chart(axes: Axes, description: str) -> Markup:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return _svg(axes.figure, f'role="img" aria-label="{description}"')


def _svg(figure: Any, attributes: str) -> Markup:
    """Without the prologue of a file, or ids that would repeat in a page."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=NO_METADATA, transparent=True)
    drawing = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("<svg ")[2])
    drawing = re.sub(r' xmlns(:xlink)?="[^"]*"', "", drawing)
    return Markup(f"<svg {attributes} {' '.join(drawing.split())}")
