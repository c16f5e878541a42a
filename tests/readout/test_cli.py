import json
import subprocess
import sys

import pytest

from tests.readout.making import as_csv, units

COLUMNS = ["--treatment", "arm", "--outcome", "y", "--features", "x,city"]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "my test.csv").write_bytes(as_csv(units(1.0, 400, arms=("control", "=new[b]"))))

    def run(*options):
        command = [sys.executable, "-m", "liftgrove", "readout", "my test.csv", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def test_a_file_becomes_a_readout_with_no_service_running(run, tmp_path):
    ran = run(*COLUMNS)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "Ship “=new[b]” to everyone." in ran.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "my test.cates.csv", "my test.csv", "my test.readout.html", "my test.readout.json",
    ]  # fmt: skip
    assert "<h1>Ship" in (tmp_path / "my test.readout.html").read_text("utf-8")
    cates = (tmp_path / "my test.cates.csv").read_text().splitlines()
    assert len(cates) == 401
    assert "'=new[b]" in cates[1]


def test_exit_codes(run, service, tmp_path):
    served = [*COLUMNS, "--url", service.url]
    unwanted = run(*served, "--lower-is-better", "--require", "ship", "--json")
    assert (unwanted.returncode, json.loads(unwanted.stdout)["decision"]) == (4, "keep_control")

    invalid = run(*served, "--allocation", "control=0.9,=new[b]=0.1")
    assert invalid.returncode == 3
    assert not (tmp_path / "my test.cates.csv").exists()

    misspelt = run(*served, "--unit", "usr")
    assert misspelt.returncode == 1
    assert "usr" in misspelt.stderr
    assert "Traceback" not in misspelt.stderr

    assert run(*COLUMNS[:4]).returncode == 2


def test_options_are_laid_over_a_spec_file(run, service, tmp_path, model):
    spec = {"treatment": "arm", "outcome": {"column": "y", "cap": 0.99}, "features": ["x"]}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    options = ["--features", "", "--url", service.url, "--model", model, "--out", "a/b"]
    assert run("--spec", "spec.json", *options).returncode == 0
    readout = json.loads((tmp_path / "a/b/my test.readout.json").read_bytes())
    assert (readout["model"], readout["spec"]["features"]) == (model, [])
    assert readout["metrics"][0]["cap"]
