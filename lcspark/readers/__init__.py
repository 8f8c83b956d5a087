"""Rig files in, readings out: tables of `well`, `time` and channels, in stored units and UTC.

In one process:

    found = read_wells(paths, profile)          # .wells {name: pa.Table}, .zones, .notes, .refused, .skipped
    found = read_frame(pandas_frame, profile)
    found = read_any_length(paths, profile)     # in bounded memory: each well gives `.tables()`

File by file, in bounded memory. Steps 2 and 4 are self-contained, so they can run in any process:

    sources = find_sources(paths)                                   # 1
    surveys = [survey_source(source, profile) for source in sources]  # 2: never raises for a bad file
    plans = settle(surveys, known_layouts)                          # 3: siblings and earlier layouts agree
    for plan in plans:                                              # 4
        if plan.problem is None:                                    #    else .problem.fate and .problem.reason
            tally = Tally()
            for table in read_plan(plan, tally): ...                #    one well a table, in the file's order

Small files cost many times less in company. Steps 2 and 4 give the same for any run of files, as:

    surveys = list(survey_sources(sources, profile))
    for plan, tally, tables in read_plans(plans): ...               # `tables` raises as `read_plan` does

`read_plan` can raise InputError after it has given rows, and those rows must then be discarded. Its times may repeat
or be out of order: `merge_well` makes one row a time. Keep `plan.layouts.values()` by `.key`
(`model_dump_json`, `Layout.model_validate_json`) and hand them to later calls of `settle`.

For other kinds of table: `read_columns` (named columns of any CSV, workbook or Parquet file) and `parse_times`.
For a live feed: `Feed`.
"""

from lcspark.readers.collect import Found, read_any_length, read_frame, read_wells
from lcspark.readers.feed import Feed
from lcspark.readers.formats.columns import read_columns
from lcspark.readers.long.settling import settle
from lcspark.readers.merge import merge_well
from lcspark.readers.plan.layout import Layout, Plan
from lcspark.readers.plan.survey import Survey, survey_source, survey_sources
from lcspark.readers.problems import Problem, Tally
from lcspark.readers.profile import FileRule, Profile, make_profile
from lcspark.readers.reading import read_plan, read_plans
from lcspark.readers.sources import Source, find_sources
from lcspark.readers.times.clock import parse_times
from lcspark.readers.wells.merging import WellReadings

__all__ = [
    "Feed",
    "FileRule",
    "Found",
    "Layout",
    "Plan",
    "Problem",
    "Profile",
    "Source",
    "Survey",
    "Tally",
    "WellReadings",
    "find_sources",
    "make_profile",
    "merge_well",
    "parse_times",
    "read_any_length",
    "read_columns",
    "read_frame",
    "read_plan",
    "read_plans",
    "read_wells",
    "settle",
    "survey_source",
    "survey_sources",
]
