"""The sentence that ends a scoring command."""

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import M3_PER_BBL
from lcspark.readers.problems import counted


def summarise(daily: pa.Table) -> str:
    """What was found, and how much of the time could be judged."""
    events, volume, scored, unscored = (
        pc.sum(daily[column], min_count=0).as_py()
        for column in ("events", "volume_m3", "hours_scored", "hours_unscored")
    )
    wells = counted(pc.count_distinct(daily["well"]).as_py(), "well")
    if not scored:
        return f"Could score none of {unscored:,.1f} h in {wells}; their status says why"
    lost = f" ({volume:,.1f} m3, {volume / M3_PER_BBL:,.0f} bbl)" if events else ""
    return f"Found {counted(events, 'loss event')}{lost} in {wells}; scored {scored:,.1f} of {scored + unscored:,.1f} h"
