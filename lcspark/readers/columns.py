"""Named columns of any small table, such as a file of labels, saved in any form that a rig log may have."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.readers import names
from lcspark.readers.formats import open_logs
from lcspark.readers.problems import Tally, damage_refused
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Wanted
from lcspark.readers.sources import find_sources


def read_columns(path: Path | str, headers: Sequence[str]) -> pa.Table:
    """Those of `headers` that the file has, whatever their case, with a space for an underscore or the reverse.

    Cells come as text, or in their own type from a workbook or Parquet. A row that cannot be cut into cells raises.
    """
    spellings = {header: (header, header.replace("_", " ")) for header in headers}
    # As claims, the names help to find the header row; which channel claims them makes no difference.
    rule = FileRule(columns={"time": tuple(name for forms in spellings.values() for name in forms)})
    sources = find_sources([path])
    if len(sources) != 1:
        raise InputError(f"{path} should be one file")
    best: dict[str, pa.ChunkedArray] = {}
    try:
        with damage_refused():
            for log in open_logs(sources[0], rule):
                places = {
                    header: place
                    for place, heading in reversed(list(enumerate(log.headings)))
                    for header, forms in spellings.items()
                    if any(names.claimed_by(form, heading.text) for form in forms)
                }
                if len(places) > len(best):
                    tally = Tally()
                    batches = [
                        pa.table({name: batch[place] for name, place in places.items()})
                        for batch in log.batches(Wanted((), places.values()), tally)
                    ]
                    if tally.dropped:
                        raise InputError("; ".join(tally.notes()).replace("left out", "it has") + "; correct it")
                    table = (
                        pa.concat_tables(batches)
                        if batches
                        else pa.table({name: pa.array([], pa.string()) for name in places})
                    )
                    best = {header: table[header] for header in headers if header in places}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return pa.table(best)
