"""schemathesis against openapi.yaml: no 5xx, no answer off the schema, and no job that crashes.

python -m benchmarks.contract [--examples 100] [--seed 0] [further options of `schemathesis run`]
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.service import temporary_service
from liftgrove.cli.client import Client, checked
from liftgrove.example import EXAMPLE_SPEC, example_csv

CONTRACT = Path(__file__).parents[1] / "openapi.yaml"
# Left out: `positive_data_acceptance`, as a request can fit the schema and name no real column.
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,negative_data_rejection,"
    "unsupported_method,allow_header_conformance"
)
JOB_SECONDS = 10  # cuts short the largest audits that can be asked for
NEWCOMERS = {"conditions": [{"feature": "tenure_days", "below": 100}]}
QUESTIONS = {
    "segments": {"segments": [NEWCOMERS]},
    "differences": {"segments": [NEWCOMERS], "population_share": 0.5},
    "rankings": {"feature": "visits"},
    "projections": {"features": ["visits", "platform"]},
    "subgroups": {},
    "trees": {},
    "placebos": {"runs": 2},
    "stability": {"seeds": 1},
}
# Random names would end nearly every request at a 404 or a 422, so most are drawn from real ones.
CONFIG = """
max-redirects = 0

[dictionaries]
{dictionaries}

[generation]
database = "none"

[parameters]
"path.name" = "fuzzed"
"path.alias" = "live"
"path.version" = "1"
"path.dataset" = "{dataset}"
"path.job" = "{job}"
"path.policy" = "{policy}"
{bindings}

[[operations]]
include-method = "DELETE"
parameters = {{"path.name" = "spare", "path.dataset" = "{spare}"}}
"""
BINDING = '"body.{field}" = {{dictionary = "{dictionary}", probability = 0.9}}'
ANSWER = """
[[operations]]
include-path-regex = "/{kind}/.answer.$"
parameters."path.answer" = "{answer}"
"""
FIELDS = {
    "datasets": ["dataset"],
    "treatments": ["treatment"],
    "outcomes": ["outcome", "metric"],
    "arms": ["control", "otherwise", "rules[*].action"],
    "features": [
        *("feature", "features[*]", "cluster", "weight", "strata", "time", "unit"),
        *(f"{owner}.conditions[*].feature" for owner in ("segments[*]", "rules[*]", "versus")),
    ],
}


def configuration(client: Client) -> str:
    """Store one of everything, and name it to schemathesis."""
    spec = {**EXAMPLE_SPEC, "forest": {"trees": 16}}
    version = client.fit("fuzzed", example_csv(600), **spec)
    spare = client.fit("spare", example_csv(400), **spec)
    checked(client.put("/v1/models/fuzzed/aliases/live", json={"version": 1}))
    job = client.wait(checked(client.post(f"{version}/policies", json={"depth": 1})).json())
    dataset = client.upload(example_csv(600, seed=1))
    questions = QUESTIONS | {"validations": {"dataset": dataset}}
    answers = [
        ANSWER.format(kind=kind, answer=client.run(f"{version}/{kind}", asked).rpartition("/")[2])
        for kind, asked in questions.items()
    ]
    dictionaries = {
        "features": EXAMPLE_SPEC["features"],
        "arms": ["control", "coupon"],
        "datasets": [dataset],
        "treatments": ["variant"],
        "outcomes": ["spend"],
    }
    bindings = [BINDING.format(field=f, dictionary=name) for name in FIELDS for f in FIELDS[name]]
    general = CONFIG.format(
        bindings="\n".join(bindings),
        dictionaries="\n".join(f"{k}.values = {json.dumps(v)}" for k, v in dictionaries.items()),
        dataset=dataset,
        job=job["id"],
        policy=job["result"].rpartition("/")[2],
        spare=client.read(spare)["dataset"],
    )
    return general + "".join(answers)


def await_jobs(client: Client) -> None:
    gauges = "liftgrove_queue_depth", "liftgrove_jobs_running"
    while any(
        line.startswith(gauges) and not line.endswith(" 0.0")
        for line in client.get("/metrics").text.splitlines()
    ):
        time.sleep(0.2)


def passes(examples: int, seed: int, options: Sequence[str] = ()) -> bool:
    # With no webhook hosts, no generated address is ever called.
    with temporary_service(webhook_hosts="", job_seconds=JOB_SECONDS) as (service, client):
        (service.data_dir / "schemathesis.toml").write_text(configuration(client))
        command = [Path(sys.executable).with_name("schemathesis"), "run", CONTRACT, *options]
        command += ["--url", service.url, "--checks", CHECKS, "--suppress-health-check", "all"]
        command += ["--max-examples", str(examples), "--seed", str(seed)]
        status = subprocess.run(command, cwd=service.data_dir).returncode
        await_jobs(client)
        lines = service.log.read_text().splitlines()
    errors = [line for line in lines if '"level": "error"' in line and "timed_out" not in line]
    jobs = sum('"job started"' in line for line in lines)
    print(f"{jobs} jobs ran, and the service logged {len(errors)} errors.", *errors, sep="\n")
    return status == 0 and not errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--examples", type=int, default=100, help="for each operation")
    parser.add_argument("--seed", type=int, default=0)
    arguments, further = parser.parse_known_args()
    sys.exit(not passes(arguments.examples, arguments.seed, further))
