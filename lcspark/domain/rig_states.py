"""What the rig is doing, and what can be wrong with a sensor."""

from enum import IntEnum


class RigState(IntEnum):
    UNKNOWN = 0
    DRILLING = 1
    CIRCULATING = 2
    CONNECTION = 3
    PUMP_RAMP = 4
    TRIPPING = 5
    IDLE = 6


class Fault(IntEnum):
    NONE = 0
    DROPOUT = 1  # it has given readings, and gives none now
    DEAD = 2  # it reads nothing, or zero, when it should not
    FROZEN = 3
    COPIED = 4  # it repeats another channel
    FOULED = 5  # it says that returns have fallen, and the pits hold
    JUMPED = 6  # a step that no flow could make: a pit switched in or out, or its sensor dropping out
