"""The `liftgrove` command. Each module of this package lists its own in `COMMANDS`."""

import click

from liftgrove.discovery import modules_of


def main() -> None:
    commands = [c for module in modules_of(__name__) for c in vars(module).get("COMMANDS", ())]
    about = "Find who an A/B test's treatment helps, and whom to target."
    group = click.Group("liftgrove", commands, help=about)
    click.version_option(package_name="liftgrove")(group)(prog_name="liftgrove")
