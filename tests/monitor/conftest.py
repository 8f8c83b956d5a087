from tests.monitor.support import scanned, watched

__all__ = ["scanned", "watched"]
