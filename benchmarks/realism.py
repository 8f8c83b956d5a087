"""The simulator's normal hours beside real records, statistic by statistic: `python -m benchmarks.realism FOLDER`."""

import argparse

import numpy as np
import pandas as pd

from lcspark import detector
from lcspark.readers import read_wells
from lcspark.simulate import simulate_well


def statistics(readings):
    """As the detector sees them, after its first half hour."""
    traces = detector.trace_well(readings)
    ticks, pit, returns = traces.ticks, traces.pit_fall, traces.returns_fall
    settled = ticks["pit_settled"] & ticks["returns_settled"] & (ticks["pit_minutes"] > 30)
    if settled.sum() < 50:
        return {}
    return {
        "pit noise over 2 min, m3": np.median(pit.noise[1, settled]),
        "pit noise over 16 min, m3": np.median(pit.noise[4, settled]),
        "returns noise over 1 min, %": 100 * np.median(returns.noise[1, settled]),
        "returns noise over 10 min, %": 100 * np.median(returns.noise[4, settled]),
        "pit falls over 3.5 sigma, % of time": 100 * np.mean((pit.size > 3.5 * pit.noise)[3, settled]),
        "returns falls over 3.5 sigma, % of time": 100 * np.mean((returns.size > 3.5 * returns.noise)[3, settled]),
        "flowback, m3": np.median(ticks["flowback_m3"][settled]),
        "pit trend, m3/h": np.median(ticks["pit_trend_m3_h"][settled]),
        "pit steps over 3 m3 a day": 4320 * np.mean(np.abs(ticks["pit_step_m3"]) > 3),
        "pump stops a day": 4320 * np.mean(np.diff((ticks["flow"] > 0).astype(int)) < 0),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="real rig files with no losses")
    real = pd.DataFrame(statistics(well) for well in read_wells([parser.parse_args().folder]).wells.values())
    wells = (simulate_well(f"normal-{number}", 10, 7, varied=True, losses_per_day=0) for number in range(300))
    simulated = pd.DataFrame(statistics(well.readings) for well in wells)
    table = pd.concat(
        {"real": real.quantile([0, 0.5, 1]).T, "simulated": simulated.quantile([0.02, 0.5, 0.98]).T}, axis=1
    )
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
