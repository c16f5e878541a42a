"""The walk-through's code, run as it stands but for the service's address."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "walkthrough.md"
PYTHON_FIRST = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(command, language, url, folder):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.M)
    code = "".join(blocks).replace("http://127.0.0.1:8000", url)
    environment = os.environ | PYTHON_FIRST | {"no_proxy": "127.0.0.1"}
    ran = subprocess.run(
        [*command, code], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert ran.returncode == 0, ran.stderr
    assert "urn:liftgrove" not in ran.stdout
    return ran.stdout


def test_with_curl_and_then_with_python(service, tmp_path):
    printed = run(["bash", "-euo", "pipefail", "-c"], "sh", service.url, tmp_path)
    assert "## Give “coupon” only where tenure_days is at most 1" in printed
    assert "CASE" in printed
    assert '"action":"coupon"' in printed
    assert "<h1>" in (tmp_path / "readout.html").read_text("utf-8")
    assert len((tmp_path / "cates.csv").read_text().splitlines()) == 4001

    printed = run([sys.executable, "-c"], "python", service.url, tmp_path)
    assert printed.startswith("target")
    assert "The decision was the same in 4 of 4 runs." in printed
    assert "The policy's gain is confirmed." in printed
