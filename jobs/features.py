"""`spark-submit jobs/features.py --lake URI`, with the options of `lcspark features`."""

import sys

from lcspark.cli.app import main

if __name__ == "__main__":
    main(["features", *sys.argv[1:]])
