"""What each filter estimates, and the case that it stands for."""

import numpy as np

from lcspark.domain.support.kernels import subkernel

(
    LEVEL,  # m3 in the pits
    LOST,  # m3 so far
    COMING,  # m3 lost that the pits have yet to show
    SHARE,  # of the flow, that is lost
    FILLING,  # m3/h lost with the pumps off, and made up from the pits or the trip tank at once
    DROPPING,  # m3/h lost with the pumps off as the annulus falls, which shows at the restart
    TRANSFER,  # m3/h into the pits
    DRIFT,  # m3/h out of them in ordinary drilling
    LINES,  # the error in the balance's flowback, as a share of it
    PUMP_SCALE,  # the true flow over the one in the sheet, which may be a guess from the pressure
    ZERO,  # the paddle at rest, as a share of the baseline's reading
    FULL,  # and with full returns at the baseline's flow
    FOULING,  # what has suddenly been added to that, or taken from it
    EXPONENT,  # the error in the power of the flow that the opening follows
    CURVE,  # 0 if the paddle closes in step with the flow, and towards 1 if it closes late
) = np.arange(UNKNOWNS := 15)  # numba would compile a function anew for each plain integer that it is given

# Each filter also counts these along its own history.
LOSING_MINUTES, LAST_LOSING_BIN, COUNTED_M3, SHOWN_M3, UNCOUNTED_M3, SURGED = range(TALLIES := 6)

# Under a held level the crew feeds in what is lost, so the pits do not show it.
NO_LOSS_YET, STOPPED, STEADY, CHANGING, HELD, HELD_CHANGING = range(LOSS_STATES := 6)
NO_TRANSFER, ADDING, REMOVING = range(TRANSFER_STATES := 3)
CASES = LOSS_STATES * TRANSFER_STATES

FILTER = np.dtype(
    [
        ("loss", "i8"),
        ("transfer", "i8"),
        ("weight", "f8"),
        ("mean", "f8", (UNKNOWNS,)),
        ("covariance", "f8", (UNKNOWNS, UNKNOWNS)),
        ("tallies", "f8", (TALLIES,)),
    ]
)


@subkernel
def is_losing(loss: int) -> bool:
    return loss >= STEADY


@subkernel
def is_held(loss: int) -> bool:
    return loss >= HELD


@subkernel
def is_changing(loss: int) -> bool:
    return loss in (CHANGING, HELD_CHANGING)
