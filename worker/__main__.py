"""A pool of workers, whose number is the argument."""

import sys

from liftgrove.settings import Settings
from worker.pool import run_workers

if __name__ == "__main__":
    run_workers(Settings.from_environment(), int(sys.argv[1]))
