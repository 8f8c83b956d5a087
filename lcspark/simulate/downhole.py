"""What the rock does: losses, ballooning and kicks."""

from dataclasses import dataclass

import numpy as np

from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.grid import BIN_S, BINS_PER_HOUR, BINS_PER_MINUTE
from lcspark.simulate.chance import Chance, Series, lagged, length, trapezium
from lcspark.simulate.operations import Operations
from lcspark.simulate.rig import Rig

L_MIN_PER_BBL_H = M3_PER_BBL * 1000 / 60
M3_PER_L_MIN_ROW = BIN_S / 60_000


@dataclass(frozen=True)
class Downhole:
    lost: Series  # L/min gone for good
    borrowed: Series  # L/min into a ballooning formation, negative as it gives the mud back
    influx: Series  # L/min
    losses: list[slice]
    ballooning: list[slice]


def draw_downhole(
    rig: Rig, operations: Operations, chance: Chance, losses_per_day: float, already_losing: bool
) -> Downhole:
    flow = np.where(operations.filling_pipe, 0, operations.flow_in)
    lost, losses = np.zeros(chance.rows), []
    free_from = 0 if already_losing else BINS_PER_HOUR // 3
    for start in ([0] if already_losing else []) + chance.moments(losses_per_day):
        if start >= free_from and (loss := _lose(lost, start, rig, flow, operations, chance)):
            losses.append(loss)
            free_from = loss.stop + BINS_PER_HOUR * 3 // 4

    borrowed, ballooning = np.zeros(chance.rows), []
    for spell in chance.spells(0.05, 2 * 3600, 6 * 3600):
        if not lost[spell].any():
            pumping = np.concatenate([[0], flow[spell] / rig.flow_l_min, np.zeros(BINS_PER_HOUR)])
            held_m3 = chance.scale(1, 6) * lagged(pumping, chance.between(150, 450))
            spell = chance.spell(spell.start, (len(held_m3) - 1) * BIN_S)
            borrowed[spell] = np.diff(held_m3)[: length(spell)] / M3_PER_L_MIN_ROW
            ballooning.append(spell)

    influx = np.zeros(chance.rows)
    for spell in chance.spells(0.4, 300, 1800):
        if not lost[spell].any():
            influx[spell] = chance.scale(15, 200) * L_MIN_PER_BBL_H * trapezium(length(spell), 30, chance.scale(2, 40))
    return Downhole(lost, borrowed, influx, losses, ballooning)


def _lose(lost: Series, start: int, rig: Rig, flow: Series, operations: Operations, chance: Chance) -> slice | None:
    """Write one loss into `lost`, and give its rows."""
    total = chance.happens(0.12)
    rate = 1.2 * rig.flow_l_min if total else chance.scale(*_size_bounds(chance)) * L_MIN_PER_BBL_H
    spell = chance.spell(start, chance.scale(600, 2100) if total else chance.scale(1500, 7200))
    pumping = flow[spell] / rig.flow_l_min
    # The pumps' friction drives most of a loss. What goes on without them shows only on the trip tank, or at restart.
    static = min(rate * chance.pick(0, 0, 0.1, 0.4), 150)
    if operations.tripping[start] and rig.trips_to_tank:
        static = min(rate, 250)
    elif pumping.mean() < 0.4 or not pumping[: 10 * BINS_PER_MINUTE].any():
        return None
    rise, fall = chance.scale(15, 400) / BIN_S, chance.scale(20, 400) / BIN_S
    course = np.linspace(1, chance.pick(1, 1, chance.scale(0.6, 1.6)), length(spell))
    wanted = trapezium(length(spell), rise, fall if spell.stop < chance.rows else 1) * course
    lost[spell] = np.minimum(wanted * np.maximum(rate * pumping, static), np.maximum(flow[spell], static))
    first = int(np.argmax(lost[spell] > 0))
    return slice(start + first, spell.stop)


def _size_bounds(chance: Chance) -> tuple[float, float]:
    """The bounds, in bbl/h, of a seepage, a partial or a severe loss."""
    draw = chance.between(0, 1)
    return (5, 10) if draw < 0.08 else (10, 50) if draw < 0.6 else (50, 350)
