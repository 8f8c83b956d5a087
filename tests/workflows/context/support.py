from lcspark.domain.context import CONTEXT
from lcspark.readers.context.sheet import Options
from lcspark.workflows.context.reading import as_table, read_files
from lcspark.workflows.context.settling import settled


def read_context(paths, options=None):
    """All five tables, with no lake. Any well's name will do, and `well` is "" where a file gives none."""
    given = read_files(paths, options or Options(), lambda names, guessed: "" if guessed else names[-1])
    tables = settled({name: {} for name in CONTEXT}, given.tables, given.notes)
    return {name: as_table(name, wells) for name, wells in tables.items()}
