"""The tracks of the plots: which lines each has, and how Plotly is to draw them. Sizes are in pixels."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

from lcspark.report.wording import Units

_INK, _QUIET, _BLUE, _AMBER, _RED = "#1d2733", "#5d6b7a", "#1f5fa8", "#b06800", "#c0341d"
STATE_COLOURS = {
    "drilling": _BLUE,
    "circulating": "#7fc4e8",
    "connection": "#f0b429",
    "pump ramp": "#0b8a6a",
    "tripping": "#8a4fb5",
    "idle": "#b8c2cc",
}
_TALL, _SHORT, _STRIP, _HEADING, _TWO_LINE_HEADING = 100, 52, 12, 22, 34
_MARGIN = {"l": 46, "r": 8, "t": 0, "b": 36}


def _seen_through(colour: str, opacity: float) -> str:
    return f"rgba({','.join(map(str, bytes.fromhex(colour[1:])))},{opacity})"


def _band(colour: str, opacity: float = 0.5, width: float = 1.2) -> dict[str, Any]:
    line = {"color": colour, "width": width}
    return {"mode": "lines", "line": line, "fill": "toself", "fillcolor": _seen_through(colour, opacity)}


def _dashed(colour: str) -> dict[str, Any]:
    return {"mode": "lines", "line": {"color": colour, "width": 1.2, "dash": "5px,3px"}}


def _shade(colour: str, opacity: float = 1, edge: float = 0) -> dict[str, Any]:
    """An edge keeps a short span in sight."""
    return {"fillcolor": _seen_through(colour, opacity), "line": {"width": edge, "color": _seen_through(colour, 0.35)}}


SHADES = {
    "loss": _shade(_RED, 0.1, edge=1),
    "suspected": _shade(_AMBER, 0.08, edge=1),
    "dismissed": _shade(_QUIET, 0.1, edge=1),
    "faulty": _shade("#ffd60a", 0.25),
}
ALARM_LINE = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": _RED, "width": 1.5}}


@dataclass(frozen=True)
class Track:
    title: str
    lines: dict[str, tuple[str, dict[str, Any]]]  # by series: its name in the heading, and its style
    least: float = 0  # the narrowest range of its axis, in the stored unit
    height: int = _SHORT
    heading: int = _HEADING
    more: dict[str, Any] = field(default_factory=dict)  # for figure.js


def single(title: str, series: str, least: float = 0, colour: str = _BLUE, height: int = _SHORT, **more: Any) -> Track:
    return Track(title, {series: ("", _band(colour))}, least, height, more=more)


PIT = single("Pit volume", "pit_volume", 1, height=_TALL)
TRIP_TANK = single("Trip tank", "trip_tank", 1, height=_TALL)
LOSS_RATE = single("Loss rate, as estimated at the time", "loss_rate_m3_h", 2, _RED, includes=0)
PROBABILITY = single("Probability of a loss", "probability", 1.05, _RED, includes=0)
SENSORS = (
    Track("Flow", {"flow_out": ("— out", _band(_AMBER)), "flow_in": ("— in", _band(_BLUE))}, 100),
    single("Pump rate", "pump_rate", 10),
    single("Flow out, paddle", "flow_out_pct", 5, _AMBER),
    single("Standpipe pressure", "spp", 500),
    single("ECD", "ecd", 20),
    single("Annular pressure", "annular_pressure", 500),
)
DEPTH = Track(
    "Depth",
    {
        "bit_depth": ("— bit", _band(_AMBER)),
        "hole_depth": ("— hole", _band(_BLUE)),
        "tvd": ("╌ vertical", _dashed(_INK)),
    },
    least=5,
    heading=_TWO_LINE_HEADING,
    more={"down": True},
)
LOST = Track(
    "Lost",
    {
        "lost": ("— running total", _band(_RED, width=2)),
        "lost_interval": ("▒ 80% interval", _band(_RED, 0.16, width=0)),
        "lost_in_pits": ("╌ pits showed", _dashed(_BLUE)),
        "lost_corrected": ("╌ corrected", _dashed(_INK)),
    },
    least=0.5,
    height=_TALL,
    heading=_TWO_LINE_HEADING,
    more={"includes": 0, "givesTotals": True},
)
PIT_EXPECTED = Track(
    "Pit volume",
    {"pit_volume": ("— measured", _band(_BLUE)), "pit_explained": ("╌ expected", _dashed(_INK))},
    least=1,
    height=_TALL,
    heading=_TWO_LINE_HEADING,
)
RETURNS = Track(
    "Returns, share of expected",
    {"returns_pct_of_expected": ("— measured", _band(_AMBER)), "returns_expected": ("╌ expected", _dashed(_INK))},
    least=10,
    height=_TALL,
    heading=_TWO_LINE_HEADING,
    more={"within": [0, 130]},
)
_STATE_SHADES = {state: _shade(colour) for state, colour in STATE_COLOURS.items()} | {"other": _shade("#eef1f4")}
_STRIPS = (
    Track("Rig state", {}, height=_STRIP, more={"strip": "states", "shades": _STATE_SHADES}),
    Track("Not scored", {}, height=_STRIP, more={"strip": "unscored", "shades": {"other": _shade(_QUIET, edge=0.5)}}),
)


def stacked(tracks: Sequence[Track], series: Container[str], units: Units) -> dict[str, Any]:
    """Plotly's layout for the tracks that have one of the series, and what figure.js needs to fill it."""
    shown = [*(track for track in tracks if any(name in series for name in track.lines)), *_STRIPS]
    frame = {"showline": True, "linecolor": "#c5ced7", "gridcolor": "#e4e9ee", "zeroline": False}
    whole = sum(track.heading + track.height for track in shown)
    layout: dict[str, Any] = {"height": whole + _MARGIN["b"], "margin": _MARGIN, "showlegend": False}
    layout |= {"font": {"size": 11, "color": _QUIET, "family": "system-ui, sans-serif"}, "hovermode": False}
    layout["xaxis"] = frame | {"type": "date", "anchor": f"y{len(shown)}", "ticks": "outside", "tickangle": 0}
    drawn, top = [], whole
    for number, track in enumerate(shown, 1):
        suffix, top = str(number) if number > 1 else "", top - track.heading
        axis = frame | {"domain": [(top - track.height) / whole, top / whole], "fixedrange": True, "type": "linear"}
        axis |= {"mirror": True, "nticks": 3 if track.height < _TALL else 5, "tickformat": ",~r"}
        layout[f"yaxis{suffix}"] = axis if track.lines else axis | {"showticklabels": False, "showgrid": False}
        lines = [{"name": it, "label": label, "style": style} for it, (label, style) in track.lines.items()]
        unit, factor = units.of(next(iter(track.lines))) if lines else ("", 1)
        drawn.append(
            track.more
            | {"title": f"{track.title}, {unit}" if unit else track.title, "axis": f"y{suffix}"}
            | {"top": top + _MARGIN["b"], "least": track.least * factor}
            | {"lines": [line for line in lines if line["name"] in series]}
        )
        top -= track.height
    return {"layout": layout, "tracks": drawn}
