"""The readout as one HTML file that needs no network and runs no script."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from liftgrove.errors import InputError
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.results import ArmRobustness, ArmSubgroups, Subgroup
from liftgrove.policy.export import Format, export
from liftgrove.policy.results import Policy
from liftgrove.readout import figures
from liftgrove.readout.results import Readout
from liftgrove.readout.text import html
from liftgrove.readout.wording import Wording
from liftgrove.spec import Spec

EXPORTS: dict[Format, str] = {
    "sql": "SQL",
    "growthbook": "GrowthBook",
    "launchdarkly": "LaunchDarkly",
    "unleash": "Unleash",
    "flagd": "flagd (OpenFeature)",
    "json": "Liftgrove JSON",
}


@dataclass(frozen=True)
class TreeRow:
    depth: int
    branch: str
    leaf: Subgroup | None


def page(readout: Readout) -> str:
    return html(
        "readout.html",
        readout=readout,
        say=Wording(readout),
        figures=figures,
        tree_rows=_tree_rows,
        base_of=_base,
        exports=_exports(readout.policy) if readout.policy else {},
        spec=_spec_text(readout.spec),
    )


def _tree_rows(tree: ArmSubgroups, parent: int = 0, depth: int = 0) -> Iterator[TreeRow]:
    for position, node in enumerate(tree.nodes):
        if node.parent == parent:
            yield TreeRow(depth, node.branch, None if node.leaf is None else tree.leaves[node.leaf])
            yield from _tree_rows(tree, position, depth + 1)


def _base(arm: ArmRobustness) -> Estimate:
    return Estimate(arm.estimate, arm.se, arm.ci_low, arm.ci_high, None)


def _exports(policy: Policy) -> dict[str, str]:
    """Those that need no further options."""
    texts = {}
    for format, title in EXPORTS.items():
        with suppress(InputError):
            texts[title] = export(policy, format).text
    return texts


def _spec_text(spec: Spec) -> str:
    """A spec that can be posted again, a field a line, less what was left out."""

    def stated(value: Any) -> Any:
        if isinstance(value, dict):
            kept = {key: stated(item) for key, item in value.items()}
            return {k: v for k, v in kept.items() if k == "features" or v not in (None, [], {})}
        return list(map(stated, value)) if isinstance(value, list | tuple) else value

    fields = stated(msgspec.to_builtins(spec)).items()
    lines = (msgspec.json.format(msgspec.json.encode({k: v}), indent=0)[1:-1] for k, v in fields)
    return "{\n  " + b",\n  ".join(lines).decode() + "\n}"
