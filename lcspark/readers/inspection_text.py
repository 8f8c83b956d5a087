"""What `inspect` prints. Tables that are read alike share one list of columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from rich.cells import cell_len

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS, UNITS
from lcspark.readers import dates, names
from lcspark.readers.candidates import Evidence
from lcspark.readers.inspection import GAP_S, Inspection, Span, TableHealth
from lcspark.readers.problems import counted

_LONGEST_HEADER = 48


def describe(inspections: Sequence[Inspection]) -> Iterator[str]:
    alike: dict[object, list[Inspection]] = defaultdict(list)
    for inspection in inspections:
        roles = [(table.settled.log.signature, *sorted(_roles(table).items())) for table in inspection.tables]
        alike[tuple(roles) or inspection.plan.source].append(inspection)
    for group in alike.values():
        yield str(group[0].plan.source) + f" and {counted(len(group) - 1, 'file')} like it" * (len(group) > 1)
        for tables in zip(*(inspection.tables for inspection in group), strict=True):
            if len(group[0].tables) > 1:
                yield f"  in {tables[0].settled.log.label}:"
            yield from _aligned([["column", "channel", "unit", "range", "stored as", "health"], *_columns(tables)])
        remarks: list[str] = []
        for inspection in group:
            name = f"{inspection.plan.source.unpacked.name}: " * (len(group) > 1)
            for table in inspection.tables:
                yield from (f"  {name}well {well}: {_span(span, table)}" for well, span in table.spans.items())
            yield from (f"  {name}{note}" for note in inspection.tally.notes())
            remarks += inspection.plan.notes
            if problem := inspection.plan.problem:
                remarks.append(
                    f"{'needs options' if inspection.needs_options else name + problem.fate}: {problem.reason}"
                )
        yield from (f"  {remark}" for remark in dict.fromkeys(remarks))
        yield ""


def _roles(table: TableHealth) -> dict[int, tuple[str, str]]:
    """What each recognised column serves, and in what unit."""
    log, choice = table.settled.log, table.settled.choice
    roles = {
        it.position: (f"({channel}, not chosen)", it.meaning.unit or "")
        for channel in CHANNELS
        for it in log.candidates.get(channel, ())
    }
    for channel, columns in choice.unknown.items():
        shown = "flow_out or flow_out_pct" if columns[0].meaning.by_unit else channel
        roles |= {it.position: (shown, f"{it.meaning.unit or 'none'} (unknown)") for it in columns}
    for channel, picks in choice.channels.items():
        roles |= {pick.position: (channel, pick.unit) for pick in picks}
    for role, place in zip(("well", "time", "date"), (log.well_column, *(log.time or ())), strict=False):
        roles |= {} if place is None else {place: (role, "")}
    return roles


def _columns(tables: Sequence[TableHealth]) -> Iterator[list[str]]:
    roles, rows = _roles(tables[0]), sum(table.rows for table in tables)
    for place, heading in sorted(enumerate(tables[0].headings), key=lambda column: column[0] not in roles):
        seen = reduce(Evidence.joined, (table.columns[place] for table in tables))
        role, unit = roles.get(place, ("-", names.bare_unit(heading.unit) or names.split_unit(heading.text)[1] or ""))
        header = heading.text[:_LONGEST_HEADER] or "(no name)"
        if role in ("well", "time", "date"):
            yield [header, role]
        elif seen.count:
            missing = f", {1 - seen.count / rows:.0%} missing" if seen.count < 0.995 * rows else ""
            yield [header, role, unit, _range(seen.low, seen.high), _stored(seen, role, unit), seen.health + missing]
        elif seen.unreadable or heading.text:
            yield [header, role, unit, "", "", "text" if seen.unreadable else "empty"]


def _stored(seen: Evidence, channel: str, unit: str) -> str:
    conversion = units.conversion(unit, channel) if channel in CHANNELS else None
    if conversion is None:
        return ""
    scaled = "" if conversion.inverse else _range(seen.low * conversion.factor, seen.high * conversion.factor) + " "
    return scaled + UNITS[channel]


def _range(low: float, high: float) -> str:
    return f"{low:.6g}" if low == high else f"{low:.6g} to {high:.6g}"


def _span(span: Span, table: TableHealth) -> str:
    layout = table.settled.layout
    first, last = (str(time.astype("datetime64[s]")).replace("T", " ") for time in (span.first, span.last))
    guessed = layout and not layout.date_order and any(map(dates.depends_on_order, table.settled.log.seen_dates))
    clock = " if month first" if guessed else f" UTC, from {layout.timezone}" if layout and layout.timezone else ""
    step = f", step {span.step_s:g} s" if span.step_s else ""
    gaps = f"{counted(span.gaps, 'gap')} over {GAP_S} s" + f" ({span.gap_s / 60:,.0f} min in all)" * bool(span.gaps)
    return f"{counted(span.rows, 'row')}, {first} to {last}{clock}{step}, {gaps}"


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(cell_len(row[place]) for row in rows if place < len(row)) for place in range(len(rows[0]))]
    for row in rows:
        yield (
            "  "
            + "  ".join(
                cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False)
            ).rstrip()
        )
