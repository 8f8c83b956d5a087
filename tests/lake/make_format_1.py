"""Writes the lake and the model folder that later releases must open: `python -m tests.lake.make_format_1`.

Once format 1 is released, this is never run again.
"""

import shutil
import tempfile
from pathlib import Path

from lcspark.lake import Lake
from lcspark.readers import Profile
from lcspark.workflows.compact import vacuum
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly import nightly
from tests.lake.support import export, other_model, rig

FIXTURE = Path(__file__).with_name("format_1")


def main():
    # A lake records the paths that it was built from, so it is built away from the checkout.
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "format_1")
        lake, model = Lake(built / "lake", create=True), other_model(built / "model")
        readings = rig("A", 1).select(["well", "time", "pit_volume", "flow_out_pct", "spp"])
        profile = Profile(wells=[{"pattern": "A", "day_starts": "00:30"}])
        ingest([export(Path(scratch, "A.parquet"), readings)], lake, profile)
        nightly(lake, model=model)
        vacuum(lake, keep_hours=0)
        shutil.rmtree(FIXTURE, ignore_errors=True)
        shutil.copytree(built, FIXTURE)


if __name__ == "__main__":
    main()
