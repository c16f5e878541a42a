"""When two spellings are the same label or column name, and what a column's name suggests."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

WHOLE_WITH_POINT = r"^(-?\d+)\.0+$"  # how pandas writes integers once a column has a blank
TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n"), 0.0),
}

_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--", "\0\u200b\ufeff")
_WHOLE_WITH_POINT = re.compile(WHOLE_WITH_POINT)
_PEOPLE = "user|customer|visitor|unit|member|client|person|player|subject|participant|anonymous"
_UNIT = re.compile(rf"({_PEOPLE}|distinct|user pseudo) ?(id|uuid)|user|unit|visitor|id|uid|uuid")
_ID = re.compile(rf"(.* )?(({_PEOPLE}|account|device|session|order|store)? ?id|uid|uuid|guid)")
_CODE = re.compile(r"(.* )?(code|zip|zipcode|postcode|version|sku)")
_TIME = re.compile(
    r"(.* )?(date|timestamp|ts|ds|at|utc)|(ts|date|timestamp) .*|day|week|month|phase|period|cohort"
    r"|(exposure|entry|assignment|assigned|start|event) (time|day|week)"
)
_AFTER_EXPOSURE = re.compile(
    r"\b(last|latest|end|conver|purchas|order|click|paid|churn|cancel|updat|complet|clos)"
)
_EXPERIMENT = re.compile(r"experiment ?(id|name|key)?|(ab )?test (id|name|key)|flag key")


def fold(label: str) -> str:
    """One key for the spellings of a label that differ in case, spacing or typography."""
    if not label.isascii() or "\0" in label:
        label = unicodedata.normalize("NFKC", label).translate(_PUNCTUATION)
    key = " ".join(label.casefold().split())
    return _WHOLE_WITH_POINT.sub(r"\1", key) if key.endswith("0") else key


def number_label(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 2**63 else repr(value)


def name_key(name: str) -> str:
    """One key for `user_id`, `User ID` and `userId`."""
    return re.sub(r"[\s_-]", "", fold(name))


def listed(labels: Iterable[str], most: int = 8) -> str:
    """Labels for a message."""
    shown = list(islice(labels, most + 1))
    return ", ".join(map(quoted, shown[:most])) + (" and more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(label: str) -> str:
    return f"`{label}`" if len(label) <= 60 else f"`{label[:57]}...`"


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_a_unit(name: str) -> bool:
    return bool(_UNIT.fullmatch(_words(name)))


def names_an_id(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)))


def names_a_code(name: str) -> bool:
    return names_an_id(name) or bool(_CODE.fullmatch(_words(name)))


def names_a_time(name: str) -> bool:
    return bool(_TIME.fullmatch(_words(name)))


def names_a_later_event(name: str) -> bool:
    return bool(_AFTER_EXPOSURE.search(_words(name)))


def names_an_experiment(name: str) -> bool:
    return bool(_EXPERIMENT.fullmatch(_words(name)))
