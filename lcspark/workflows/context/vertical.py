"""Vertical depth along a surveyed well, by minimum curvature."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import wellpathpy

_NEARLY_LEVEL_DEG = 80  # a hole at this angle is not taken to run on into deeper rock
_FAR_M = 20_000
_STEP_M = 2.0  # at which a well is sampled, to find where it reaches a vertical depth


def vertical_depths(survey: pa.Table, md_m: np.ndarray) -> np.ndarray:
    """`survey` is one well's rows of `surveys`. With no rows, every depth is NaN."""
    return surveyed(survey)(md_m) if survey.num_rows else np.full(np.shape(md_m), np.nan)


def surveyed(survey: pa.Table) -> Callable[[np.ndarray], np.ndarray]:
    """Gives the vertical depth at any measured ones.

    The hole leaves the surface straight down, and runs straight on beyond the last station. A first station below the
    surface that has a `tvd_m` is a tie-in point, and keeps it.
    """
    survey = survey.sort_by("md_m")
    md, inclination, azimuth = (survey[name].to_numpy() for name in ("md_m", "inclination_deg", "azimuth_deg"))
    first_m, tie_m = md[0], survey["tvd_m"][0].as_py()
    if first_m > 0:
        md, inclination, azimuth = (np.append(0.0, it) for it in (md, inclination, azimuth))
    md = np.append(md, md[-1] + 1)  # a last course with no bend, for the depths beyond
    inclination, azimuth = np.append(inclination, inclination[-1]), np.append(azimuth, azimuth[-1]) % 360
    path = wellpathpy.deviation(md, inclination, azimuth).minimum_curvature(course_length=1)

    courses, down = np.diff(md), np.cos(np.radians(inclination))

    # wellpathpy's own `resample` works from the arc's centre, and so loses its digits where the hole is straight.
    def vertical(md_m: np.ndarray) -> np.ndarray:
        md_m = np.asarray(md_m, dtype=float)
        upper = np.clip(np.searchsorted(md, md_m, "right") - 1, 0, len(md) - 2)
        course = courses[upper]
        share, bend = (md_m - md[upper]) / course, np.radians(path.dls[upper + 1]) * course
        from_upper = (2 - share) * _sinc((2 - share) * bend / 2) * down[upper]
        from_lower = share * (half := _sinc(share * bend / 2)) * down[upper + 1]
        tvd = path.depth[upper] + course * share / 2 * half / _sinc(bend) * (from_upper + from_lower)
        if first_m > 0 and tie_m is not None:
            tvd = tvd + (tie_m - path.depth[1]) * np.clip(md_m / first_m, 0, 1)
        return np.asarray(tvd)

    return vertical


def measured_depths(survey: pa.Table, tvd_m: np.ndarray) -> np.ndarray:
    """Where the hole first reaches each vertical depth. NaN for one that it does not reach."""
    last = survey.sort_by("md_m").slice(survey.num_rows - 1).to_pylist()[0]
    md = np.arange(0, last["md_m"] + _STEP_M, _STEP_M)
    if last["inclination_deg"] < _NEARLY_LEVEL_DEG:
        md = np.append(md, md[-1] + _FAR_M)
    md = np.append(md, md[-1] + _STEP_M)
    deepest = np.maximum.accumulate(vertical_depths(survey, md))
    lower = np.clip(np.searchsorted(deepest, tvd_m), 1, len(md) - 1)
    rise = np.maximum(deepest[lower] - deepest[lower - 1], np.finfo(float).eps)
    found = md[lower] - (md[lower] - md[lower - 1]) * (deepest[lower] - tvd_m) / rise
    return np.where((tvd_m >= 0) & (tvd_m <= deepest[-1]), found, np.nan)


def _sinc(radians: np.ndarray) -> np.ndarray:
    return np.sinc(radians / np.pi)
