"""`ray job submit -- python ray_jobs/sweep.py CONFIG --lake URI`, with the options of `lcspark sweep`."""

import sys

from lcspark.cli.app import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
