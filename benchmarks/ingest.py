"""Uploading a CSV over HTTP, beside DuckDB's read of the same file with full type sniffing.

python -m benchmarks.ingest [--rows 100000 1000000 10000000]
"""

import argparse
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psutil

from benchmarks.harness import print_table, timed
from benchmarks.service import processes, temporary_service
from liftgrove.cli.client import Client

MEGABYTE = 2**20
SNIFFED_ROWS = 1_000_000  # DuckDB is not timed on more


def write_csv(path: Path, rows: int) -> None:
    """Twenty columns: an id, an arm, an outcome, decimals, a count, a category and a flag."""
    decimals = ", ".join(f"round(random() * 3 - 1, 5) AS x{j}" for j in range(14))
    duckdb.sql(
        f"""SELECT i AS user_id, (random() < 0.5)::INT AS w, round(random() * 10, 4) AS y,
            {decimals}, (random() * 30)::INT AS visits, 'c' || (random() * 50)::INT AS city,
            random() < 0.3 AS paid FROM range({rows}) AS units(i)"""
    ).write_csv(str(path))


def read_with_duckdb(path: Path) -> None:
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE units AS FROM read_csv('{path}', sample_size = -1)")


@contextmanager
def peak_memory(watched: list[psutil.Process]) -> Iterator[list[int]]:
    """Samples of the largest resident size among the processes."""
    samples, done = [], threading.Event()

    def watch() -> None:
        while not samples or not done.wait(0.05):
            samples.append(max(process.memory_info().rss for process in watched))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def measure(client: Client, api: list[psutil.Process], path: Path, rows: int) -> tuple:
    write_csv(path, rows)
    with path.open("rb") as file, peak_memory(api) as samples:
        pieces = iter(lambda: file.read(MEGABYTE), b"")
        length = {"Content-Length": str(path.stat().st_size)}
        seconds, answer = timed(lambda: client.post("/v1/datasets", content=pieces, headers=length))
    assert answer.json()["rows"] == rows
    client.delete(answer.headers["Location"])
    peer = timed(lambda: read_with_duckdb(path))[0] if rows <= SNIFFED_ROWS else None
    beside = ("", "") if peer is None else (peer, seconds / peer)
    size = path.stat().st_size // MEGABYTE
    return f"{rows:,}", size, seconds, *beside, max(samples) // MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    sizes = parser.parse_args().rows
    with TemporaryDirectory() as folder, temporary_service() as (service, client):
        api = processes(service, "api-worker")
        results = [measure(client, api, Path(folder) / "units.csv", rows) for rows in sizes]
    header = ("rows", "MB", "upload, s", "DuckDB, s", "upload / DuckDB", "API peak, MB")
    print_table(header, results)


if __name__ == "__main__":
    main()
