"use strict";
// The Plotly figure for a plot's present view. layout.py gives its layout and styles. Times are seconds since 1970.

// The place of the stretch (edge, next edge] that holds a time, or the nearest.
function placeOf(edges, time) {
  let low = 0, high = edges.length - 2;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (edges[middle + 1] < time) low = middle + 1; else high = middle;
  }
  return low;
}

// [start, end, place] of each stretch in view.
function inView(edges, [start, end]) {
  const first = placeOf(edges, start + 1), length = placeOf(edges, end) - first + 1;
  return Array.from({ length }, (_, count) => [edges[first + count], edges[first + count + 1], first + count]);
}

// A line's least and greatest value in one stretch of the well. NaN where it has none.
function endsAt({ well, event }, name, place) {
  if (event && name in event.levels) return [event.levels[name], event.levels[name]];
  if (event && name in event.totals) {
    const share = event.shares[Math.min(Math.max(place - event.firstPlace, 0), event.shares.length - 1)];
    return event.totals[name].map((total) => total * share);
  }
  const values = well.series[name] ?? [], shift = event?.shift[name] ?? 0;
  return [values[place] + shift, values[values.length / 2 + place] + shift];
}

// Unbroken runs of [time, low, high], with at most one for each pixel and no extreme left out.
function runsOf(plot, name, stretches, pixel) {
  const runs = [];
  let before = -Infinity;
  for (const [start, end, place] of stretches) {
    const [low, high] = endsAt(plot, name, place), middle = (start + end) / 2;
    if (Number.isNaN(low)) continue;
    if (start - before > plot.well.heldSeconds) runs.push([]);
    const run = runs.at(-1), last = run.at(-1);
    if (last && middle - last[0] < pixel) [last[1], last[2]] = [Math.min(last[1], low), Math.max(last[2], high)];
    else if (showsAsStep(plot, end - start, pixel)) run.push([start, low, high], [end, low, high]);
    else run.push([middle, low, high]);
    before = end;
  }
  return runs;
}

const showsAsStep = (plot, seconds, pixel) => seconds > Math.max(plot.well.finestSeconds, 4 * pixel);

function rangeOf(track, points) {
  const [floor, ceiling] = track.within ?? [-Infinity, Infinity], kept = (it) => Math.min(Math.max(it, floor), ceiling);
  const low = kept(Math.min(...points.map((it) => it[1]), track.includes ?? Infinity));
  const high = kept(Math.max(...points.map((it) => it[2]), track.includes ?? -Infinity));
  const spare = Math.max((high - low) * 0.06, (track.least - (high - low)) / 2, Math.abs(high) * 1e-6, 1e-9);
  const range = track.includes === 0 ? [0, Math.max(high * 1.06, track.least)] : [low - spare, high + spare];
  return track.down ? range.reverse() : range;
}

// The [start, end] in view of each word, where `wordOf` gives one for a run's code.
function spansOf(runs, view, wordOf) {
  const spans = new Map();
  for (const [start, end, place] of inView(runs.edges, view)) {
    const word = wordOf(runs.codes[place]);
    if (word && !spans.has(word)) spans.set(word, []);
    if (word) spans.get(word).push([start, end]);
  }
  return spans;
}

function figureOf(plot) {
  const { well, view, event, kind } = plot, layout = structuredClone(kind.layout), data = [];
  const pixel = (view[1] - view[0]) / (plot.width - layout.margin.l - layout.margin.r);
  const stretches = inView(well.edges, view), date = (time) => clockText(plot, time);
  const shade = (spans, yref, style) => {
    const inside = (time) => date(Math.min(Math.max(time, view[0]), view[1])).replace(" ", "_");
    const path = spans.map(([from, to]) => `M${inside(from)},0H${inside(to)}V1H${inside(from)}Z`).join("");
    if (path) layout.shapes.push({ type: "path", path, yref, layer: "below", ...style });
  };
  Object.assign(layout, { width: plot.width, shapes: [] });
  layout.xaxis.range = view.map(date);
  for (const [counts, style] of Object.entries(well.shades)) {
    const own = well.events.filter((it) => it.counts === counts && it.end >= view[0] && it.onset <= view[1]);
    shade(own.map((it) => [it.onset, it.end]), "paper", style);
  }
  if (event && view[0] < event.alarm && event.alarm < view[1]) {
    layout.shapes.push({ ...well.alarmLine, x0: date(event.alarm), x1: date(event.alarm) });
  }
  plot.faults = {};
  for (const track of kind.tracks) {
    const points = [], yref = `${track.axis} domain`;
    for (const { name, style } of track.lines) {
      const runs = runsOf(plot, name, stretches, pixel);
      // A band goes along the greatest values, and back along the least.
      const back = (run) => (style.fill ? run.map(([time, low]) => [time, low]).reverse() : []);
      const outline = runs.flatMap((run) => [...run.map(([time, , high]) => [time, high]), ...back(run), [null, null]]);
      data.push({ ...style, name, yaxis: track.axis, x: outline.map(([time]) => time && date(time)), y: outline.map((it) => it[1]) });
      points.push(...runs.flat());
      plot.faults[name] = spansOf(well.unscored, view, (code) => well.faults[code][name]);
      shade([...plot.faults[name].values()].flat(), yref, well.shades.faulty);
    }
    if (track.strip) {
      data.push({ yaxis: track.axis, x: [], y: [] }); // an axis with no trace is not drawn
      for (const [word, spans] of spansOf(well[track.strip], view, (code) => well[track.strip].words[code])) {
        shade(spans, yref, track.shades[word] ?? track.shades.other);
      }
    } else if (points.length) layout[track.axis.replace("y", "yaxis")].range = rangeOf(track, points);
    else layout[track.axis.replace("y", "yaxis")].showticklabels = false;
  }
  const longest = stretches.reduce((most, [start, end]) => Math.max(most, end - start), 0);
  plot.thinnedSeconds = showsAsStep(plot, longest, pixel) ? longest : 0;
  return { data, layout, config: { displayModeBar: false, showTips: false, doubleClick: false } };
}

// Plotly knows no time zones, so a view is drawn on the offset that holds at its middle, and says which that is.
function offsetAt(time, timeZone) {
  if (!timeZone) return { seconds: 0, name: "as in the files" };
  const name = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(time * 1000);
  const [, sign = "+", hours = "00", minutes = "00"] = name.match(/([+-])(\d\d):(\d\d)/) ?? [];
  return { seconds: Number(sign + 60) * (60 * hours + Number(minutes)), name: `UTC${sign}${hours}:${minutes}`.replace("+00:00", "") };
}

const clockText = (plot, time) => new Date((time + plot.offset.seconds) * 1000).toISOString().slice(0, 19).replace("T", " ");
const timeOf = (plot, text) => Date.parse(`${text.slice(0, 10)}T${text.slice(11) || "00:00"}Z`) / 1000 - plot.offset.seconds;
