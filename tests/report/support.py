"""Steady wells with losses too plain for any model to miss, for the tests of the report, SQL and `watch`."""

import csv
import io
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from lcspark.domain.channels import UNITS

START = pd.Timestamp("2025-03-01", tz="UTC")
HOSTILE = "=../</script><img src=x onerror=alert(1)>'\"; DROP--\x1b[2J井"


def steady_well(name, hours, *losses, start=START):
    """Drilling at 2,000 L/min. Each loss is (the hour that it starts, its hours, the share of the flow lost)."""
    rng, hour = np.random.default_rng(0), np.arange(round(hours * 720)) / 720
    share = sum((part * ((hour >= begins) & (hour < begins + lasts)) for begins, lasts, part in losses), 0 * hour)

    def noisy(values, size):
        return np.round(values + rng.normal(0, size, len(hour)), 3)

    return pd.DataFrame(
        {
            "well": name,
            "time": start + pd.to_timedelta(np.arange(len(hour)) * 5, "s"),
            "pit_volume": noisy(250 - np.cumsum(share) * 2 / 12, 0.03),
            "flow_out_pct": noisy(45 * (1 - share), 0.3),
            "flow_in": noisy(2000, 5),
            "spp": noisy(15_000 * (1 - 0.1 * share), 30),
            "bit_depth": np.round(1020 + 10 * hour, 3),
            "hole_depth": np.round(1020 + 10 * hour, 3),
        }
    )


def as_csv(readings):
    return readings.rename(columns={name: f"{name} ({unit})" for name, unit in UNITS.items()}).to_csv(index=False)


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def run_alone(*arguments):
    """Run a command in a new process, giving its output and the modules that it loaded."""
    program = "import sys\nfrom lcspark.cli.app import main\ntry: main()\nfinally: print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *lines, loaded = done.stdout.splitlines()
    return "\n".join(lines), set(loaded.split())


class Page(HTMLParser):
    """What a reader sees of a page, and the names of its elements."""

    def __init__(self, file):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(file.read_text(encoding="utf-8"))
        self.text = re.sub(r"\s+", " ", " ".join(self._words))

    def handle_starttag(self, tag, attrs):
        self.elements.append(tag)

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self._words.append(data)
