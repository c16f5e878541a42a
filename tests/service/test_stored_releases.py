import json
import tarfile

import numpy as np

from liftgrove.cli.client import Client
from liftgrove.cli.local_service import local_service
from tests.service.helpers import QUICK_SPEC
from tests.service.stored_release import ARCHIVES, LIVE, answers


def test_what_each_release_stored_gives_the_same_answers_and_takes_new_work(tmp_path):
    archives = sorted(ARCHIVES.glob("*.tar.xz"))
    assert archives
    for archive in archives:
        folder = tmp_path / archive.name
        with tarfile.open(archive) as contents:
            contents.extraction_filter = getattr(tarfile, "data_filter", None)  # from 3.11.4
            contents.extractall(folder)
        expected = json.loads((folder / "expected.json").read_text())
        with local_service(folder) as service, Client(service.url) as client:
            for name, answer in answers(client, expected["policy"]).items():
                np.testing.assert_allclose(answer, expected["answers"][name], 1e-5, err_msg=name)
            assert client.read(client.run(f"{LIVE}/policies", {"cost": 1}))["rules"]
            spec = {**QUICK_SPEC, "dataset": client.read(LIVE)["dataset"]}
            assert client.run("/v1/models/kept/versions", spec).endswith("/2")
