import json
import re
from html.parser import HTMLParser

import msgspec
import numpy as np
import pytest
from markdown_it import MarkdownIt

from liftgrove.readout.numbers import MINUS, number, percent, roughly
from liftgrove.readout.page import page
from liftgrove.readout.text import markdown
from service.spec_schema import SpecSchema
from tests.readout.making import helps_some, readout_of, units

NAME = '<img src=x> *a* _b_ [c](d) | `e` $f$ &amp; "g" 東京'
ARM = "</pre><script>1</script> **@team** http://localhost"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data.replace("\N{WORD JOINER}", "")


@pytest.fixture(scope="module")
def awkward():
    columns = units(helps_some, arms=("control", ARM))
    columns[NAME], columns[f"y {NAME}"] = columns.pop("x"), columns.pop("y")
    readout = readout_of(columns, features=[NAME], outcome=f"y {NAME}")
    assert readout.decision == "target"
    return readout


def test_names_stay_text_in_the_page(awkward):
    parsed = Parsed(page(awkward))
    assert parsed.tags.isdisjoint({"img", "script"})
    assert awkward.reason in parsed.text
    assert f"Effect by {NAME}" in parsed.text


def test_names_stay_text_in_markdown(awkward):
    text = markdown(awkward)
    parsed = Parsed(MarkdownIt().enable("table").render(text))
    assert parsed.tags.isdisjoint({"img", "script", "a", "em"})
    assert f"\ny {NAME}\n{ARM}\n" in parsed.text
    assert "@team" not in text
    assert "http://" not in text


def test_names_stay_text_in_a_health_message():
    readout = readout_of(units(arms=("control", ARM)), allocation={"control": 9, ARM: 1})
    parsed = Parsed(page(readout))
    assert "script" not in parsed.tags
    assert f"10.0% {ARM}" in parsed.text


def test_the_page_shows_a_spec_that_reproduces_it(awkward):
    shown = Parsed(re.findall("<pre>(.*?)</pre>", page(awkward), re.DOTALL)[-1]).text
    assert msgspec.to_builtins(SpecSchema().load(json.loads(shown))) == msgspec.to_builtins(
        awkward.spec
    )


def test_without_heterogeneity_nothing_suggests_it(awkward):
    flat = page(readout_of(units(0.5, seed=1)))
    assert "no evidence that the effect on y differs" in flat
    for sign in ("Subgroups", "Spread of effects", "Important features", "Gain curve", "to copy"):
        assert sign in page(awkward)
        assert sign not in flat


def test_a_flag_reads_as_0_or_1():
    columns = units(helps_some)
    columns["x"] = (columns["x"] > 0).astype(int)
    assert "where x is 1 (" in readout_of(columns).headline


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(4.3271, 1.0), "4.3"),
        (number(-1442.4, 1497.0), f"{MINUS}1,442"),
        (number(0.000123456), "0.000123"),
        (number(-0.0001, 0.5, signed=True), "0.00"),
        (number(3.2e-12, 1e-12), f"3.2e{MINUS}12"),
        (number(2.0, 1e-16), "2.00"),
        (number(0.0), "0"),
        (percent(0.9996), "over 99.9%"),
        (percent(0.034), "3.4%"),
        (roughly(19_438), "20,000"),
    ],
)
def test_numbers_have_sensible_digits(text, expected):
    assert text == expected


def test_rounding_loses_little_beside_the_width():
    rng = np.random.default_rng(0)
    for width in 10 ** rng.uniform(-12, 15, 500):
        value = width * rng.normal(0, 3)
        written = float(number(value, width).replace(MINUS, "-").replace(",", ""))
        assert abs(written - value) <= width / 15
