"""What a check reports, and the verdict on all of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

Status = Literal["passed", "warning", "failed", "waived", "not_checked"]

ALPHA = 0.001


@dataclass(frozen=True, slots=True)
class Check:
    """`message` is for a product manager. `figures` holds numbers, labels and maps of them."""

    name: str
    status: Status
    message: str
    threshold: str
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Health:
    """`failed` names the checks that failed and were not waived."""

    status: Literal["passed", "warning", "failed"]
    failed: tuple[str, ...]
    checks: tuple[Check, ...]

    @classmethod
    def of(cls, checks: Iterable[Check], waive: Collection[str] = ()) -> Self:
        judged = tuple(
            replace(check, status="waived")
            if check.status == "failed" and check.name in waive
            else check
            for check in checks
        )
        failed = tuple(check.name for check in judged if check.status == "failed")
        doubtful = any(check.status in ("warning", "waived") for check in judged)
        return cls("failed" if failed else "warning" if doubtful else "passed", failed, judged)

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]


def names(labels: Iterable[str], most: int = 6) -> str:
    quoted = [f"`{label}`" for label in labels]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 or share == 0 else "under 0.1%"
