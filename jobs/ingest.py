"""`spark-submit jobs/ingest.py PATH... --lake URI`, with the options of `lcspark ingest`."""

import sys

from lcspark.cli.app import main

if __name__ == "__main__":
    main(["ingest", *sys.argv[1:]])
