"""The simulated field's formations, through the files that `lcspark simulate` writes."""

import pandas as pd
import pytest

import lcspark
from tests.workflows.context.support import read_context


@pytest.mark.slow
def test_wells_lose_mud_in_the_thief_zones_and_their_reports_say_roughly_how_much(tmp_path, run_cli):
    said = run_cli("simulate", "--wells", 5, "--hours", 26, "--out", tmp_path)[1]
    context = {name: table.to_pandas() for name, table in read_context([tmp_path / "context"]).items()}
    assert all(table.well.nunique() == 5 for table in context.values())
    thieves = set(pd.read_csv(tmp_path / "formations.csv").query("thief_zone").formation)
    assert len(thieves) == 2 and all(name in said for name in thieves)

    losses = pd.read_csv(tmp_path / "labels.csv").query("label == 'loss'")
    losses["time"] = pd.to_datetime(losses.start_time, utc=True)
    readings = lcspark.read(tmp_path / "wells").dropna(subset="hole_depth")
    losses["time"] = losses.time.astype(readings.time.dtype)
    onsets = pd.merge_asof(losses.sort_values("time"), readings.sort_values("time"), on="time", by="well")
    tops = context["tops"].sort_values("top_m")
    placed = pd.merge_asof(onsets.sort_values("hole_depth"), tops, left_on="hole_depth", right_on="top_m", by="well")
    drilled = tops.groupby("formation").well.nunique()
    assert set((placed.groupby("formation").well.nunique() / drilled).nlargest(2).index) == thieves
    assert drilled.median() == 5

    assert len(context["reported_losses"]) == 10
    assert context["reported_losses"].reported_m3.sum() == pytest.approx(losses.volume_m3.sum(), rel=0.4)
