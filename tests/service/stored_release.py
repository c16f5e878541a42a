"""Writes the store that later releases must open: `python -m tests.service.stored_release`.

Run it when a release is made, not to make a failing test pass.
"""

import json
import tarfile
from importlib.metadata import version as release
from pathlib import Path

from benchmarks.service import temporary_service
from liftgrove.example import example_csv
from tests.service.helpers import NEW_UNIT, QUICK_SPEC, predict

ARCHIVES = Path(__file__).with_name("stored")
UNITS = [NEW_UNIT, {"tenure_days": 300, "visits": None, "platform": "watch"}]
LIVE = "/v1/models/kept/versions/live"


def answers(client, policy):
    """What must stay the same, whatever fields later releases add."""
    version = client.read(LIVE)
    return {
        "rows": client.read(f"/v1/datasets/{version['dataset']}")["rows"],
        "ate": version["effects"][0]["ate"]["estimate"],
        "robustness": client.read(f"{LIVE}/robustness")["effects"][0]["sd"],
        "gain": client.read(f"{LIVE}/policies/{policy}")["gain_over_best_arm"]["estimate"],
        "cates": [row["cate"] for row in client.read(f"{LIVE}/cates", limit=5)["cates"]],
        "predictions": [
            [each["effects"][0]["cate"], each["effects"][0]["se"], each["rule"]]
            for each in predict(client, LIVE, UNITS, policy=policy)["predictions"]
        ],
    }


def main():
    with temporary_service() as (service, client):
        client.fit("kept", example_csv(600), **QUICK_SPEC)
        client.put("/v1/models/kept/aliases/live", json={"version": 1}).raise_for_status()
        policy = client.run(f"{LIVE}/policies", {"depth": 1}).rpartition("/")[2]
        expected = service.data_dir / "expected.json"
        expected.write_text(json.dumps({"policy": policy, "answers": answers(client, policy)}))
        ARCHIVES.mkdir(exist_ok=True)
        with tarfile.open(ARCHIVES / f"{release('liftgrove')}.tar.xz", "w:xz") as archive:
            for name in ("expected.json", "store/datasets", "store/models"):
                archive.add(service.data_dir / name, name)


if __name__ == "__main__":
    main()
