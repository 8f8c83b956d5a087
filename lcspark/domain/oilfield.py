"""The oilfield's units. Written out, since loading pint would double the time of a small job."""

from typing import Literal

from lcspark.domain.channels import M3_PER_BBL

UnitSystem = Literal["metric", "oilfield"]

M_PER_FT = 0.3048
# For each stored unit: the oilfield's, and how many of those make one.
OILFIELD = {
    "m3": ("bbl", 1 / M3_PER_BBL),
    "m3/h": ("bbl/h", 1 / M3_PER_BBL),
    "L/min": ("gpm", 42 / (1000 * M3_PER_BBL)),
    "kPa": ("psi", 1 / 6.894757293168),
    "kg/m3": ("ppg", 1 / 119.8264273),
    "m": ("ft", 1 / M_PER_FT),
    "m/h": ("ft/h", 1 / M_PER_FT),
    "mm": ("in", 1 / 25.4),
    "kN": ("klbf", 1 / 4.4482216152605),
    "kN*m": ("kft*lbf", 1 / (4.4482216152605 * M_PER_FT)),
}
