"""`liftgrove readout`: from a file to a decision, in one command."""

import json
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import click
import httpx
from rich.console import Console
from rich.markdown import Markdown
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from liftgrove.cli.client import Client, checked
from liftgrove.cli.local_service import local_service
from liftgrove.cli.spec_options import build_spec, spec_options

DECISIONS = ("ship", "target", "keep_control", "inconclusive")
EXIT_INVALID, EXIT_NOT_REQUIRED = 3, 4
READ_OPTIONS = ("delimiter", "decimal", "dates", "encoding", "header_row", "sheet")
STAGES = {
    "queued": "Waiting for a worker",
    "reading": "Checking the data",
    "nuisance": "Modelling the outcome",
    "forest": "Growing the forest",
    "discovery": "Looking for segments",
    "findings": "Measuring effects",
    "deciding": "Deciding",
    "storing": "Storing",
}


class Bar(Progress):
    """One line on standard error, which is silent unless that is a terminal."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._line = self.add_task("", total=None)

    def say(self, step: str) -> None:
        self.update(self._line, description=step)

    def follow(self, job: dict[str, Any]) -> None:
        stage, fraction = job["progress"]["stage"], job["progress"]["fraction"]
        self.update(self._line, description=STAGES.get(stage), completed=fraction, total=1)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@spec_options
@click.option("--events", type=click.File("rb"), help="A second table, which holds the metrics.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default=".",
    help="The folder for the page, the JSON and the CATEs.  [default: this one]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary.")
@click.option(
    "--require",
    type=click.Choice(DECISIONS),
    multiple=True,
    help="Exit with 4 unless this is the decision. May be repeated.",
)
@click.option("--url", help="A running service. Without it, a temporary one is started.")
@click.option("--key", envvar="LIFTGROVE_KEY", show_envvar=True, help="Its API key.")
@click.option("--model", help="The model to add a version to.  [default: a new one]")
@click.option("--delimiter", help="For an ambiguous file: comma, semicolon, tab, pipe and so on.")
@click.option("--decimal", help="Likewise: point or comma.")
@click.option("--dates", help="Likewise: day_first or month_first.")
@click.option("--encoding", help="Likewise: an encoding, such as cp1251.")
@click.option("--header-row", type=int, help="Likewise: the row that holds the columns' names.")
@click.option("--sheet", help="Likewise: the sheet of a workbook.")
def readout(
    file: Path,
    events: IO[bytes] | None,
    out: Path,
    as_json: bool,
    require: tuple[str, ...],
    url: str | None,
    key: str | None,
    model: str | None,
    **options: Any,
) -> None:
    """Analyse an A/B test, print the decision, and save its page and each unit's effect.

    Exits with 0 after a decision, 1 after an error, 2 for bad options, 3 if the data failed a
    health check, and 4 if the decision is not one that --require names.
    """
    reading = {name: value for name in READ_OPTIONS if (value := options.pop(name)) is not None}
    spec, stem = build_spec(**options), Path(file.name.removesuffix(".gz")).stem
    if not url:
        model = model or re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:100]
    try:
        out.mkdir(parents=True, exist_ok=True)
        with Bar() as bar, _connected(url, key, bar) as client, file.open("rb") as data:
            bar.say("Reading the file")
            if events:
                spec["events"] = (spec.get("events") or {}) | {"dataset": client.upload(events)}
            form = {"spec": json.dumps(spec), "model": model or ""}
            accepted = client.post("/v1/readouts", params=reading, data=form, files={"data": data})
            path = client.result(accepted, bar.follow)
            bar.say("Drawing the page")
            result = client.read(path)
            summary = checked(client.get(path, params={"format": "markdown"})).text
            saved = _save(client, path, out, stem, has_cates=result["decision"] != "invalid")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise click.ClickException(f"No answer from {url or 'the service'}: {error}") from error
    except OSError as error:
        raise click.ClickException(str(error)) from error
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        Console().print(Markdown(summary.replace("\N{WORD JOINER}", ""), hyperlinks=False))
        click.echo("\n" + "\n".join(f"Saved {each}" for each in saved))
        if url:
            click.echo(f"Served at {url.rstrip('/')}{path}")
    if result["decision"] == "invalid":
        sys.exit(EXIT_INVALID)
    if require and result["decision"] not in require:
        sys.exit(EXIT_NOT_REQUIRED)


COMMANDS = (readout,)


@contextmanager
def _connected(url: str | None, key: str | None, bar: Bar) -> Iterator[Client]:
    with ExitStack() as stack:
        if not url:
            # A pipeline's SIGTERM must remove the temporary copy of the data too.
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            bar.say("Starting a temporary service (the first start compiles for a minute)")
            folder = stack.enter_context(TemporaryDirectory(prefix="liftgrove-"))
            settings = {"LIFTGROVE_API_PROCESSES": "1"}
            url = stack.enter_context(local_service(Path(folder), environment=settings)).url
        yield stack.enter_context(Client(url, key))


def _save(client: Client, path: str, folder: Path, stem: str, has_cates: bool) -> list[Path]:
    cates = folder / f"{stem}.cates.csv"
    wanted = {
        folder / f"{stem}.readout.html": (path, "text/html"),
        folder / f"{stem}.readout.json": (path, "application/json"),
    }
    if has_cates:
        wanted[cates] = path.removesuffix("readout") + "cates", "text/csv"
    else:
        cates.unlink(missing_ok=True)  # an earlier run's would pass for this one's
    for target, (source, media_type) in wanted.items():
        partial = target.with_name(f"{target.name}.part")
        with client.stream("GET", source, headers={"Accept": media_type}) as response:
            chunks = checked(response).iter_bytes()
            with partial.open("wb") as output:
                output.writelines(chunks)
        partial.replace(target)
    return list(wanted)
