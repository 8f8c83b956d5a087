"""Keeps two watches out of one folder, where each would overwrite the other's events and state."""

from pathlib import Path

from filelock import FileLock, Timeout

from lcspark.domain.errors import InputError

LOCK_FILE = "watch.lock"


class FolderTakenError(InputError):
    """Another watch has the lock."""


class FolderLock:
    """It ends with its process, however that ends."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, FileLock(folder / LOCK_FILE, timeout=0)

    def take(self) -> None:
        """Does nothing until the folder exists."""
        if self._lock.is_locked or not self._folder.is_dir():
            return
        try:
            self._lock.acquire()
        except Timeout:
            raise FolderTakenError(f"another watch is writing to {self._folder}; give this one its own --out") from None
        except OSError:  # a drive that has no locks, or is full, must not stop the alarms
            pass

    def close(self) -> None:
        self._lock.release()
