"""Why a file gave no rows, and why rows of a file were left out."""

import csv
import errno
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.support.secrets import without_secrets

_DAMAGE = (EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, UnicodeError, csv.Error)
_SLIPS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)


class NotARigLog(InputError):
    """The file is plainly something else. A folder walk skips it; named outright, it is refused."""


class NeedsOption(InputError):
    """The file can be read once an option, or a setting in a profile, says what it leaves open."""


@dataclass(frozen=True)
class Problem:
    fate: Literal["skipped", "refused"]  # skipped: not a rig log, and no fault. refused: to be set aside.
    reason: str
    needs_option: bool = False


@dataclass
class Tally:
    """What became of a file's rows. It is complete once they have all been taken."""

    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by reason
    blanked: Counter[str] = field(default_factory=Counter)  # cells that were not numbers, by channel
    examples: dict[str, str] = field(default_factory=dict)  # the first such text, by reason or channel
    remarks: list[str] = field(default_factory=list)
    has_zone: bool = False  # from its times or an option; without one they are kept as written

    def drop(self, reason: str, count: int, example: object = None) -> None:
        if count:
            self.dropped[reason] += int(count)
            if example is not None:
                self.examples.setdefault(reason, quoted(example))

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.dropped += other.dropped
        self.blanked += other.blanked
        self.examples = other.examples | self.examples
        self.remarks += other.remarks
        self.has_zone |= other.has_zone

    def such_as(self, key: str) -> str:
        return f", such as {self.examples[key]}" if key in self.examples else ""

    def notes(self) -> list[str]:
        return [
            *(f"left out {counted(count, 'row')} {why}{self.such_as(why)}" for why, count in self.dropped.items()),
            *(
                f"{channel}: left out {counted(count, 'cell')} with no readable number{self.such_as(channel)}"
                for channel, count in self.blanked.items()
            ),
            *self.remarks,
        ]


class FileNotes:
    """Notes on many files, each said once. Files that lost rows for the same reasons share their counts."""

    def __init__(self) -> None:
        self._notes: dict[str, list[str]] = defaultdict(list)
        self._tallies: dict[frozenset[str], tuple[Tally, list[str]]] = defaultdict(lambda: (Tally(), []))

    def add(self, file: str, notes: Iterable[str], tally: Tally) -> None:
        for note in notes:
            self._notes[note].append(file)
        if tally.dropped or tally.blanked or tally.remarks:
            total, files = self._tallies[frozenset([*tally.dropped, *tally.blanked, *tally.remarks])]
            total.add(tally)
            files.append(file)

    def files_by_note(self) -> dict[str, list[str]]:
        found = dict(self._notes)
        for total, files in self._tallies.values():
            for note in dict.fromkeys(total.notes()):
                found[note] = found.get(note, []) + files
        return found


def some_of(files: Sequence[str]) -> str:
    return f"{files[0]} and {counted(len(files) - 1, 'other file')}" if len(files) > 1 else files[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(cell: object) -> str:
    """A file's text, short enough for a message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def damage_refused() -> Iterator[None]:
    """Turn the errors that a damaged or unreadable file causes into InputError."""
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        # A damaged archive sends its reader to before the file's start, which the system calls invalid.
        if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            raise InputError(f"it cannot be read ({error.strerror}); check the path and its permissions") from None
        raise damaged(error) from None
    except InputError:
        raise
    except _SLIPS as error:  # one odd file must not stop the reading of its folder
        raise InputError(
            f"lcspark failed on it ({type(error).__name__}: {_one_line(error)}), which is a fault in lcspark; "
            "report it, and meanwhile export the file in another format"
        ) from error


def damaged(error: BaseException) -> InputError:
    return InputError(f"it is damaged or cut short ({_one_line(error)}); copy or export it again")


def _one_line(error: BaseException) -> str:
    return " ".join(without_secrets(str(error)).split())[:160]
