"""Filling in templates, so that callers' names and labels stay text."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from liftgrove.inference.estimate import Estimate
from liftgrove.readout import numbers
from liftgrove.readout.results import ArmResult, MetricResult, Readout
from liftgrove.readout.wording import LABELS, Wording, check_title, quoted

CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An underscore within a word, as in most column names, is no emphasis.
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
MENTION_OR_LINK = re.compile(r"@|:(?=//)|www(?=\.)", re.IGNORECASE)
WITH_MARGIN = {
    "intact": "Within its limit",
    "harmed": "Past its limit",
    "unconfirmed": "Not shown safe",
}
WITHOUT_MARGIN = {"intact": "No clear harm", "harmed": "Harmed", "unconfirmed": "In doubt"}


def markdown(readout: Readout) -> str:
    return _MARKDOWN.get_template("readout.md").render(readout=readout, say=Wording(readout))


def html(template: str, **context: Any) -> str:
    return _HTML.get_template(template).render(context)


def as_markdown_text(value: Any) -> str:
    """A word joiner, which does not show, keeps chat tools from seeing a mention or a link."""
    text = MARKDOWN_SYNTAX.sub(r"\\\g<0>", CONTROL_CHARACTERS.sub(" ", str(value)))
    return MENTION_OR_LINK.sub("\\g<0>\N{WORD JOINER}", text)


def _with_code(message: str) -> Markup:
    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(message))))


def _safety_words(safety: str, metric: MetricResult) -> str:
    return (WITHOUT_MARGIN if metric.max_drop is None else WITH_MARGIN)[safety]


def _finding(result: ArmResult, metric: MetricResult) -> str:
    if result.safety:
        return _safety_words(result.safety, metric)
    return "No clear effect" if result.verdict == "unclear" else result.verdict.capitalize()


def _environment(**options: Any) -> Environment:
    environment = Environment(
        loader=PackageLoader("liftgrove.readout"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    environment.globals.update(LABELS=LABELS, RELATIVE=numbers.RELATIVE, scale_of=numbers.Scale.of)
    environment.filters.update(
        count="{:,}".format,
        percent=numbers.percent,
        p_value=numbers.p_value,
        check_title=check_title,
        quoted=quoted,
        exact=lambda value: Estimate(value, 0, value, value, None),
        with_code=_with_code,
        finding=_finding,
        safety_words=_safety_words,
    )
    return environment


_HTML = _environment(autoescape=True)
_MARKDOWN = _environment(finalize=as_markdown_text)
