"""The first analysis that `liftgrove serve --example` runs, over HTTP like any caller's."""

import click
import httpx

from liftgrove.cli.client import Client, checked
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
            readout, page = client.read(f"{LATEST}/readout"), f"{LATEST}/readout"
            if key:
                page = checked(client.post(f"{page}/links", json={})).json()["path"]
    except (click.ClickException, httpx.HTTPError) as error:
        click.echo(f"The example was not analysed: {error}", err=True)
        return
    click.echo(
        f"""
Analysed a generated coupon test of {readout["row_counts"]["units"]:,} users.
{readout["headline"]}

Try next, or stop the service with Ctrl-C:

  curl '{url}{LATEST}/readout?format=markdown'
  curl {url}{LATEST}/cates -H 'Accept: text/csv'
  curl {url}{LATEST}/predictions \\
    --json '{{"units": [{{"tenure_days": 30, "visits": 4, "platform": "ios"}}]}}'

Its readout: {url}{page}"""
    )
