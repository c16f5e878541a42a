"""A spec from command-line options, laid over one from a file."""

import csv
import json
from collections.abc import Callable
from typing import IO, Any

import click

Command = Callable[..., Any]


def _names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    """Lists that are split at commas, except within double quotes."""
    rows = csv.reader(given, skipinitialspace=True)
    return [name for row in rows for name in row if name] if given else None


def _shares(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = (pair.rpartition("=") for pair in _names(context, option, given) or ())
    try:
        return {arm: float(share) for arm, _, share in pairs} or None
    except ValueError:
        raise click.BadParameter("Give each arm's share, as in control=0.9,coupon=0.1.") from None


def _column(name: str, about: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="COLUMN", help=about)


def _list(name: str, about: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="A,B,...", multiple=True, callback=_names, help=about)


OPTIONS = (
    _column("--treatment", "Each unit's arm."),
    _column("--outcome", "The metric to decide on."),
    _list("--features", 'Columns measured before exposure. "" gives the average effect alone.'),
    click.option("--control", metavar="ARM", help="The arm to compare the others with."),
    click.option("--lower-is-better", is_flag=True, help="A fall in the outcome is good."),
    _list("--secondary", "Further metrics to report."),
    _list("--guardrails", "Metrics that must not fall."),
    _column("--unit", "Each unit's id."),
    _column("--cluster", "The groups that were assigned together."),
    _column("--weight", "Sampling weights."),
    _column("--strata", "The blocks within which arms were drawn."),
    _column("--time", "The time of exposure."),
    click.option(
        "--allocation",
        metavar="ARM=SHARE,...",
        multiple=True,
        callback=_shares,
        help="The planned split, to check the data against.",
    ),
    click.option("--observational", is_flag=True, help="Arms were not assigned at random."),
    _list("--waive", "Failed health checks to go on despite."),
    click.option("--seed", type=int, help="Fixes every random choice.  [default: 0]"),
    click.option("--spec", type=click.File("rb"), help="A spec in JSON, for any other field."),
)


def spec_options(command: Command) -> Command:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def build_spec(
    spec: IO[bytes] | None, lower_is_better: bool, observational: bool, **options: Any
) -> dict[str, Any]:
    built = _read(spec) | {name: value for name, value in options.items() if value is not None}
    for name in ("treatment", "outcome", "features"):
        if name not in built:
            hint = ' Give --features "" for the average effect alone.' if name == "features" else ""
            raise click.UsageError(f"Missing option '--{name}'.{hint}")
    if lower_is_better:
        outcome = built["outcome"]
        metric = outcome if isinstance(outcome, dict) else {"column": outcome}
        built["outcome"] = metric | {"lower_is_better": True}
    return built | ({"assignment": "observational"} if observational else {})


def _read(file: IO[bytes] | None) -> dict[str, Any]:
    try:
        spec = json.load(file) if file else {}
    except ValueError as error:
        raise click.BadParameter(f"Not valid JSON: {error}.", param_hint="--spec") from error
    if not isinstance(spec, dict):
        raise click.BadParameter("It must hold a JSON object.", param_hint="--spec")
    return spec
