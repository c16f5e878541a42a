import threading

import pytest

from liftgrove.threads import meanwhile, thread_count, thread_limit


def test_meanwhile_runs_beside_the_block_with_every_thread():
    both_running = threading.Barrier(2, timeout=30)

    def beside():
        both_running.wait()
        return thread_count()

    with thread_limit(5), meanwhile(beside) as result:
        both_running.wait()
        assert result() == 5


def test_meanwhile_starts_no_thread_when_limited_to_one():
    with thread_limit(1), meanwhile(threading.get_ident) as result:
        assert result() == threading.get_ident()


@pytest.mark.parametrize("threads", [1, 2])
def test_meanwhile_passes_on_a_failure(threads):
    def too_large():
        raise MemoryError

    with thread_limit(threads), meanwhile(too_large) as result, pytest.raises(MemoryError):
        result()
