"""One small reader a format. Each gives RawLog tables, and is imported only when a file needs it."""

import codecs
import importlib
import re
from contextlib import closing

from lcspark.domain.errors import InputError
from lcspark.readers import limits
from lcspark.readers.formats.foreign import foreign_kind
from lcspark.readers.problems import NotARigLog
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import RawLog
from lcspark.readers.sources import Source, is_delta_table

# In a folder, a table that cannot be read is set aside as bad. Other text is read if it is a rig log, and else skipped.
TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".las", ".witsml", ".wits", ".zip"}
TEXT_SUFFIXES = {".txt", ".dat", ".log", ".asc", ".tab", ".xml", ".wts", ".wits0", ""}

_MARKS = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    """The tables in a source, where a long table counts as a wide one for each of its wells."""
    return widened(open_tables(source, rule), rule)


def widened(logs: list[RawLog], rule: FileRule) -> list[RawLog]:
    from lcspark.readers.long.table import wide_logs  # which needs this package's modules

    return [wide for log in logs for wide in wide_logs(log, rule)]


def open_tables(source: Source, rule: FileRule) -> list[RawLog]:
    """As they are written. The source's content decides the format, since exporters name files freely."""
    logs: list[RawLog] = importlib.import_module(f"{__name__}.{format_of(source)}").open_logs(source, rule)
    return logs


def format_of(source: Source) -> str:
    suffix = source.unpacked.suffix.lower()
    if is_delta_table(source.path):
        if source.named:
            return "parquet"
        raise NotARigLog("it is a Delta table; give its own path to read it")
    if not source.named and suffix not in TABLE_SUFFIXES | TEXT_SUFFIXES:
        raise NotARigLog(f"{suffix} is not a rig log's suffix; give the file's own path to read it anyway")
    if source.path.exists() and not source.path.is_file():
        raise NotARigLog("it is not an ordinary file; for a live feed use `lcspark watch`")
    with closing(source.blocks()) as blocks:
        head = next(blocks, b"")
    error = InputError if suffix in TABLE_SUFFIXES else NotARigLog
    if kind := foreign_kind(head):
        raise error(f"it is {kind}")
    if suffix == ".zip":
        raise InputError(
            f"the archive is damaged, empty, inside another or has over {limits.MAX_ZIP_MEMBERS:,} files; "
            "unpack it first"
        )
    if marked := _MARKS.get(head[:4]):
        return marked
    if suffix in (".parquet", ".pq", ".xlsx", ".xlsm") and head:
        raise InputError(f"it is damaged, or not a {suffix} file; copy or export it again")
    is_utf16 = head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if not is_utf16 and len(re.findall(rb"[\x01-\x08]", head[:4096])) > len(head[:4096]) / 100:
        raise error("it is damaged, or in a format that lcspark does not read; export it as CSV")
    # Without its byte-order mark and zero bytes, the ASCII of any encoding reads the same.
    lines = head[:65_536].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").splitlines()
    first = next((line for line in map(bytes.strip, lines) if line and not line.startswith(b"#")), b"")
    if first and (
        suffix in (".xml", ".witsml") or re.match(rb"<(\?xml|!|(\w+:)?(logs|Log|ChannelSet|Envelope)\b)", first)
    ):
        return "witsml"
    if first[:2].upper() == b"~W" or any(line.lstrip()[:2].upper() == b"~V" for line in [first, *lines[:20]]):
        return "las"
    return "wits0" if b"&&" in map(bytes.strip, lines[:200]) else "delimited"
