"""Public rig exports read to the same values as the reference records, with options only where a file needs them."""

import pandas as pd
import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import read_wells

US = {"pit_volume": "bbl", "flow_out_pct": "%", "spp": "psi", "flow_in": "gal/min", "hook_load": "klbf"}
METRES = dict.fromkeys(["bit_depth", "hole_depth", "block_height"], "m")


@pytest.mark.parametrize(
    ("record", "pattern", "options"),
    [
        ("energistics", "witsml/L-*", {}),
        ("forge-16a", "forge-16a", {"units": US | {"hole_depth": "ft", "block_height": "ft"}}),
        ("wits-2019", "wits-2019", {"well": "A", "date_order": "mdy", "units": US | METRES}),
        ("land-15", "mudlog-xlsx/Well-15*", {}),
        ("land-17", "mudlog-xlsx/well-17*", {"date_order": "mdy"}),
        ("land-26", "mudlog-xlsx/Well-26*", {"date_order": "mdy"}),
        ("land-29", "mudlog-xlsx/Well-29*", {}),
    ],
)
def test_raw_files_match_their_records(rigdata, read, record, pattern, options):
    expected = pd.read_parquet(rigdata / f"records/{record}.parquet").set_index("time")
    expected.columns = [header.split()[0] for header in expected.columns]
    (table,) = read(*(rigdata / "raw").glob(pattern), **options).wells.values()
    found = table.to_pandas().set_index("time").tz_localize(None).reindex(expected.index)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=1e-5)


def test_a_folder_of_witsml_logs_joins_parts_and_logs_by_well(rigdata):
    found = read_wells([rigdata / "raw/witsml"])
    sizes = {well: len(table) for well, table in found.wells.items()}
    assert sizes == {"EnergisticsWell2016-B": 4473, "NO 15/9-F-4": 19_932, "NO 15/9-F-9": 4044}
    first = found.wells["NO 15/9-F-9"].to_pylist()[0]
    assert (first["pit_volume"], first["spp"]) == pytest.approx((47.431496, 172.98308))
    assert ["depth-indexed" in reason for reason in found.refused.values()] == [True, True]


def test_pason_names_and_units(rigdata, rows):
    found = rows(rigdata / "raw/pason/one-second.csv")
    first = [found[channel][0] for channel in ("flow_out_pct", "hook_load", "bit_depth")]
    assert first == pytest.approx([1.28, 41.7 * 4.448222, 90.81 * 0.3048])


def test_a_wits_capture_of_mixed_records(rigdata, rows):
    found = rows(rigdata / "raw/wits0/wits_Rig_Box.txt", units={"pit_volume": "m3"})
    assert (found["time"], found["pit_volume"]) == (
        ["2020-01-18 15:26:11", "2020-01-18 15:26:24"],
        [56.558483, 56.586205],
    )


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("forge-16a", "--unit pit_volume="),
        ("wits-2019/*_00*", "--unit pit_volume=.*--unit flow_out_pct=.*--date-order"),
        ("mudlog-xlsx/PL19*", "--unit pit_volume="),
        ("mudlog-xlsx/Well-26*", "--date-order"),
        ("las/dt2.las", "no pit volume or return flow"),
        ("las/sample*", "no pit volume or return flow"),
        ("pason/per-foot.csv", "no pit volume or return flow"),
        ("wits0/pason*", "no date and time"),
    ],
)
def test_the_rest_are_refused_for_the_right_reason(rigdata, read, pattern, cause):
    with pytest.raises(InputError, match=cause):
        read(*(rigdata / "raw").glob(pattern))
