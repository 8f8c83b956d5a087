from tests.workflows.watch.support import scanned, watched

__all__ = ["scanned", "watched"]
