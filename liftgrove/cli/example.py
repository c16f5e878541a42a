"""The first analysis that `liftgrove serve --example` runs, over HTTP like any caller's."""

import click
import httpx

from liftgrove.cli.client import Client
from liftgrove.example import EXAMPLE_SPEC, example_csv
from liftgrove.settings import Settings

ROWS = 10_000
LATEST = "/v1/models/example/versions/latest"


def analyse_example(url: str, settings: Settings) -> None:
    key = next((key for key, scope in settings.scopes.items() if scope == "write"), None)
    try:
        with Client(url, key) as client:
            if client.get(LATEST).is_error:
                client.fit("example", example_csv(ROWS), **EXAMPLE_SPEC)
            version = client.read(LATEST)
            policy = client.run(f"{LATEST}/policies", {"depth": 2})
    except (click.ClickException, httpx.HTTPError) as error:
        click.echo(f"The example was not analysed: {error}", err=True)
        return
    ate = version["effects"][0]["ate"]
    click.echo(
        f"""
Analysed a generated coupon test of {version["rows"]:,} users. The coupon changes spend by \
{ate["estimate"]:+.2f} on average ({ate["ci_low"]:+.2f} to {ate["ci_high"]:+.2f}). Try next:

  curl {url}{LATEST}
  curl {url}{policy}
  curl {url}{LATEST}/cates -H 'Accept: text/csv'
  curl {url}{LATEST}/predictions \\
    --json '{{"units": [{{"tenure_days": 30, "visits": 4, "platform": "ios"}}]}}'

Ctrl-C stops the service."""
    )
