"""The registry on a real folder. Its Redis is absent, which must never matter to what is stored."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from liftgrove.settings import Settings
from liftgrove.store.errors import NotFoundError
from liftgrove.store.job_record import new_id
from liftgrove.store.leftovers import sweep
from liftgrove.store.state import Store


@pytest.fixture
def store(tmp_path):
    return Store(Settings(data_dir=str(tmp_path), redis_url=f"unix://{tmp_path}/absent"))


def publish(store, job, parts=(("summary", 1),), datasets=()):
    return store.models.publish("m", parts, job=job, after=0, datasets=datasets, failed_checks=())


def test_racing_jobs_get_distinct_numbers_and_racing_attempts_share_one(store):
    jobs = [new_id() for _ in range(6)] * 3
    with ThreadPoolExecutor(len(jobs)) as pool:
        numbers = list(pool.map(lambda job: publish(store, job), jobs))
    assert len(set(zip(jobs, numbers, strict=True))) == 6
    assert store.models.numbers("m") == sorted(set(numbers)) == [1, 2, 3, 4, 5, 6]
    assert len(store.blobs.children("models/m/parts")) == 6
    assert all(store.models.version("m", n).load("summary", int) == 1 for n in numbers)


def test_a_version_is_invisible_until_whole_and_leaves_nothing_if_it_fails(store):
    def parts():
        yield "summary", 1
        assert store.models.names() == []
        raise MemoryError

    with pytest.raises(MemoryError):
        publish(store, new_id(), parts())
    assert store.blobs.children("models/m/parts") == []
    assert publish(store, new_id()) == 1


def test_a_dataset_deleted_during_a_fit_leaves_no_copy(store):
    dataset = new_id()
    store.datasets.publish(dataset, "record")

    def parts():
        store.datasets.delete(dataset)
        yield "units/fit", 1

    with pytest.raises(NotFoundError):
        publish(store, new_id(), parts(), (dataset,))
    assert store.blobs.children("models/m/parts") == []


def test_the_sweep_removes_only_what_stays_unpublished(store):
    kept, abandoned = new_id(), new_id()
    for dataset in (kept, abandoned):
        store.datasets.put_file(dataset, "upload", [b"rows"])
    store.blobs.put("models/m/parts/killed/units/fit", [b"rows"])
    publish(store, new_id())
    sweep(store)
    assert len(store.blobs.children("datasets")) == len(store.blobs.children("models/m/parts")) == 2
    store.datasets.publish(kept, "record")
    sweep(store, grace_seconds=0)
    assert store.blobs.children("datasets") == [kept]
    assert store.blobs.children("models/m/parts") == [store.models.version("m", 1).record.folder]
