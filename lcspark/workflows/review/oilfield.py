"""A query's rows in oilfield units. A column is converted by the unit in its name, and renamed."""

import re
from collections.abc import Container

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import M3_PER_BBL, UNITS
from lcspark.domain.oilfield import M_PER_FT, OILFIELD


def _in_a_name(unit: str) -> str:
    return re.sub(r"\W", "_", unit.lower())


_DECIMALS = 4
# A pattern for names, what it becomes, and the factor. The first that fits is taken.
_RULES = [
    (r"m3_per_1000_m$", "bbl_per_1000_ft", M_PER_FT / M3_PER_BBL),
    (r"_per_1000_m$", "_per_1000_ft", M_PER_FT),
    (r"_per_m3$", "_per_bbl", M3_PER_BBL),
    (r"^metres(?=_|$)", "feet", 1 / M_PER_FT),
    *(
        (f"(?<!per)_{_in_a_name(unit)}$", f"_{_in_a_name(OILFIELD[unit][0])}", OILFIELD[unit][1])
        for unit in sorted(OILFIELD, key=len, reverse=True)
    ),
    *(
        (f"^{channel}$", f"{channel}_{_in_a_name(OILFIELD[unit][0])}", OILFIELD[unit][1])
        for channel, unit in UNITS.items()
        if unit in OILFIELD
    ),
]


def in_oilfield_units(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    changes = [_change(field) for field in rows.schema]
    schema = pa.schema([field for field, _ in changes])

    def converted(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = [
            pc.round(pc.multiply(column.cast(pa.float64(), safe=False), factor), _DECIMALS) if factor else column
            for column, (_, factor) in zip(batch.columns, changes, strict=True)
        ]
        return pa.record_batch(columns, schema=schema)

    return pa.RecordBatchReader.from_batches(schema, map(converted, rows))


def without_units(schema: pa.Schema, stored_names: Container[str]) -> list[str]:
    """The columns of decimals that a query has made, and named with no unit that we know."""
    endings = tuple(f"_{_in_a_name(unit)}" for unit, _ in OILFIELD.values())
    return [
        field.name
        for field in schema
        if pa.types.is_floating(field.type)
        and not (_change(field)[1] or field.name in stored_names or field.name.endswith(endings))
    ]


def _change(field: pa.Field) -> tuple[pa.Field, float | None]:
    if pa.types.is_floating(field.type) or pa.types.is_integer(field.type):
        for pattern, replacement, factor in _RULES:
            name, count = re.subn(pattern, replacement, field.name)
            if count:
                return pa.field(name, pa.float64()), factor
    return field, None
