"""The baseline for `nightly`: Spark reads the readings, passes each well through pandas, and writes it.

Given `score` as a third argument, it calls `lcspark.spark.score` in place of the identity. Given `narrow`,
the identity carries only ten channels.
"""

import sys

from deltalake import DeltaTable
from pyspark.sql import SparkSession

TEN_CHANNELS = "pit_volume flow_out_pct flow_in spp hook_load rop bit_depth hole_depth block_height pump_rate"


def main(lake, out, work="identity"):
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.memory", "4g")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        .getOrCreate()
    )
    rows = session.read.parquet(*DeltaTable(f"{lake}/readings").file_uris()).drop("source")
    if work == "narrow":
        rows = rows.select("well", "time", *TEN_CHANNELS.split())
    if work == "score":
        from lcspark.spark import score

        score(rows).write.parquet(out)
    else:
        rows.groupBy("well").applyInPandas(lambda well: well, rows.schema).write.parquet(out)
    session.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
