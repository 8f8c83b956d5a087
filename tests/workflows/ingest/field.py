"""A folder of small exports and its lake, driven through the command line."""

from datetime import UTC, datetime, timedelta

from lcspark.lake import Lake

START = datetime(2024, 3, 1, tzinfo=UTC)


def pits(minutes, well=0):
    """No two minutes or wells have the same reading."""
    return {minute: 50 + 100 * well + (minute * 37 % 4001) / 100 for minute in minutes}


class Field:
    def __init__(self, folder, run_cli):
        self.exports, self.lake, self._run_cli = folder / "exports", folder / "lake", run_cli

    def save(self, name, readings, well=None, header="pit_volume (m3)", separator=","):
        """`readings` are pit volumes by minute. With no `well`, the file names it."""
        rows = [["time", header]] + [[f"{START + timedelta(minutes=at):%F %T}", pit] for at, pit in readings.items()]
        rows = [["well", *rows[0]], *([well, *row] for row in rows[1:])] if well else rows
        (path := self.exports / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
        return path

    def run(self, *arguments):
        code, said, warned = self._run_cli(*arguments, "--lake", self.lake)
        assert code == 0, warned
        return said + warned

    def ingest(self, *options):
        return self.run("ingest", self.exports, *options)

    def readings(self):
        found = {}
        for row in Lake(self.lake).read("readings").to_pylist():
            own, minute = found.setdefault(row["well"], {}), (row["time"] - START) // timedelta(minutes=1)
            assert minute not in own
            own[minute] = row["pit_volume"]
        return found
