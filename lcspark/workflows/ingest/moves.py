"""From the rows that corrections moved to the stretches of time whose labels and verdicts go with them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence

from lcspark.domain.channels import LOSS_CHANNELS
from lcspark.domain.times import ALWAYS, NEVER, Span
from lcspark.lake.intake import PARTS, Intake, Move
from lcspark.lake.series import DataFile
from lcspark.lake.store import Store


def for_labels(store: Store, moves: Sequence[Move], before: Intake, after: Intake) -> list[Move]:
    """They never overlap. A label may reach beyond its readings, so each also takes the empty time around it."""
    by_well = defaultdict[str, list[Move]](list)
    for move in sorted(moves, key=lambda move: move.first):
        by_well[move.well].append(move)
    withdrawn = defaultdict[str, list[Span]](list)  # they may yet come back, and take their labels then
    for record in after.sources.values() if moves else ():
        if record.fate == "withdrawn" and record.taken:
            for well in record.taken.wells:
                withdrawn[well].append((record.taken.first, record.taken.last))
    widened = []
    for well, own in by_well.items():
        earlier = {part.file.name for part in before.parts.get(well, ())}
        staying = [part.file for part in after.parts.get(well, ()) if part.file.name in earlier]
        own = [move for move in own if not _is_still_covered(store, move, staying)]
        widened += _widened(own, [*((file.first, file.last) for file in staying), *withdrawn[well]])
    return widened


def _is_still_covered(store: Store, move: Move, staying: Sequence[DataFile]) -> bool:
    """Other files give the well's pits or returns for most of that time."""
    covered = sum(
        overlap
        for file in staying
        if (overlap := min(file.last, move.last) - max(file.first, move.first)) > 0
        and any(column.null_count < len(column) for column in PARTS.read(store, file, LOSS_CHANNELS).columns)
    )
    return 2 * covered > move.last - move.first


def _widened(moves: Sequence[Move], staying: Sequence[Span]) -> list[Move]:
    starts, ends = sorted(first for first, _ in staying), sorted(last for _, last in staying)

    def has_readings(first: int, last: int) -> bool:
        return bisect_right(starts, last) > bisect_left(ends, first)

    widened: list[Move] = []
    for move in moves:
        first, last = move.first, move.last
        if not has_readings(first - 1, first - 1):
            first = ends[place - 1] + 1 if (place := bisect_left(ends, first)) else ALWAYS
        previous = widened.pop() if widened else None
        if previous and previous.last >= move.first - 1 and previous.is_like(move):
            first, last = previous.first, max(last, previous.last)
        elif previous and previous.first < move.first:
            widened.append(previous := previous.model_copy(update={"last": min(previous.last, move.first - 1)}))
            first = max(first, previous.last + 1)
        if last < NEVER and not has_readings(last + 1, last + 1):
            last = starts[place] - 1 if (place := bisect_right(starts, last)) < len(starts) else NEVER
        widened.append(move.model_copy(update={"first": first, "last": last}))
    return widened
