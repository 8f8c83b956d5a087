"""`ray job submit -- python ray_jobs/train.py CONFIG --lake URI`, with the options of `lcspark train`."""

import sys

from lcspark.cli.app import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
