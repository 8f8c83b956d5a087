"""`spark-submit jobs/nightly.py --lake URI`, with the options of `lcspark nightly`."""

import sys

from lcspark.cli.app import main

if __name__ == "__main__":
    main(["nightly", *sys.argv[1:]])
