// Draws each plot when it comes into view, and works it by mouse, touch and keys. Text only ever goes in as text.

const SHORTEST_VIEW = 120, DAY = 86400;
const FAULTY_SHARE = 0.05; // of the view, over which a track's heading says so
const PAPER_WIDTHS = { event: 480, well: 700 }; // narrower than a screen, or the lettering would shrink
const KEYS = { "+": "in", "=": "in", "-": "out", ArrowLeft: "earlier", ArrowRight: "later", 0: "reset" };
const figures = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const tenths = new Intl.NumberFormat("en-US", { minimumFractionDigits: 1, maximumFractionDigits: 1 });
let printing = false;

const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

function unpack(text, Kind) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Kind(bytes.buffer);
}

function readWell(section) {
  const well = JSON.parse(section.querySelector("script").textContent);
  const series = [...section.querySelectorAll("[data-series]")];
  well.series = Object.fromEntries(series.map((it) => [it.dataset.series, unpack(it.textContent, Float32Array)]));
  for (const each of [well, well.states, well.unscored]) each.edges = unpack(each.edges, Uint32Array);
  for (const runs of [well.states, well.unscored]) runs.codes = unpack(runs.codes, Uint16Array);
  for (const event of well.events) event.shares = unpack(event.shares, Float32Array);
  return well;
}

function show(plot, [start, end]) {
  const [first, last] = plot.well.span, length = Math.min(Math.max(end - start, SHORTEST_VIEW), last - first);
  const from = Math.min(Math.max((start + end - length) / 2, first), last - length);
  plot.view = [from, from + length];
  plot.offset = offsetAt(from + length / 2, plot.well.zone);
  plot.width = printing ? PAPER_WIDTHS[plot.event ? "event" : "well"] : plot.box.clientWidth;
  Plotly.react(plot.chart, figureOf(plot));
  read(plot, null);
}

const zoomed = (view, factor, about = (view[0] + view[1]) / 2) => view.map((time) => about + (time - about) * factor);
const moved = (view, share) => view.map((time) => time + share * (view[1] - view[0]));

// Writes the headings, with the values at a time if one is given.
function read(plot, time) {
  const { well, view, kind, box } = plot, place = placeOf(well.edges, time ?? plot.event?.end);
  const wordAt = (runs, words) => words[runs.codes[placeOf(runs.edges, time)]];
  const shareOf = (spans) => spans.reduce((sum, [from, to]) => sum + Math.min(to, view[1]) - Math.max(from, view[0]), 0) / (view[1] - view[0]);
  box.querySelector(".headings").replaceChildren();
  for (const track of kind.tracks) {
    const heading = add(box.querySelector(".headings"), "div", { style: `bottom: ${track.top}px` });
    add(heading, "b", { textContent: track.title });
    if (track.strip && time) add(heading, "span", { textContent: wordAt(well[track.strip], well[track.strip].words) });
    for (const { name, label, style } of track.lines) {
      const ends = time || track.givesTotals ? endsAt(plot, name, place).filter(Number.isFinite) : [];
      const textContent = `${label} ${[...new Set(ends.map((track.givesTotals ? tenths : figures).format))].join(" to ")}`.trim();
      add(heading, "span", { textContent, className: name, style: `color: ${style.line.color}` });
      const lasting = [...plot.faults[name]].filter(([, spans]) => shareOf(spans) > FAULTY_SHARE);
      const told = lasting.map(([fault, spans]) => (shareOf(spans) < 1 - FAULTY_SHARE ? `${fault} where yellow` : fault));
      const fault = time ? wordAt(well.unscored, well.faults)[name] : told.join(", ");
      if (fault) add(heading, "mark", { textContent: `faulty: ${fault}` });
    }
  }
  const { l: left, r: right } = kind.layout.margin, share = (time - view[0]) / (view[1] - view[0]);
  box.querySelector(".cursor").style = time ? `left: ${left + share * (plot.width - left - right)}px` : "display: none";
  const status = box.querySelector(".status"), minutes = tenths.format(plot.thinnedSeconds / 60);
  status.textContent = `${time ? clockText(plot, time) : "Times are"} ${plot.offset.name}. `;
  const near = (view[1] - view[0]) / 200, under = time && well.events.find((it) => it.onset - near <= time && time <= it.end + near);
  if (under && under !== plot.event) add(status, "a", { href: `#${under.id}`, textContent: "Open this event" });
  else if (plot.thinnedSeconds) add(status, "mark", { textContent: `Thinned: each step covers up to ${minutes} min of readings` });
  else if (!time) add(status, "span", { className: "screen", textContent: "Drag or pinch to zoom. Point or tap to read." });
}

function addControls(plot) {
  const { box, chart, well } = plot, area = chart.parentElement, { l: left, r: right } = plot.kind.layout.margin;
  const views = {
    in: () => zoomed(plot.view, 0.5),
    out: () => zoomed(plot.view, 2),
    earlier: () => moved(plot.view, -0.5),
    later: () => moved(plot.view, 0.5),
    day: () => [well.span[1] - DAY, well.span[1]],
    reset: () => plot.home,
  };
  const shareAt = (x) => Math.min(Math.max((x - area.getBoundingClientRect().left - left) / (plot.width - left - right), 0), 1);
  const timeAt = (x, view = plot.view) => view[0] + shareAt(x) * (view[1] - view[0]);
  const openEvent = () => box.querySelector(".status a")?.click();
  box.querySelector("[value=day]").hidden = Boolean(plot.event) || well.span[1] - well.span[0] <= DAY;
  for (const button of box.querySelectorAll("button")) button.onclick = () => show(plot, views[button.value]());
  chart.on("plotly_relayout", () => show(plot, chart.layout.xaxis.range.map((text) => timeOf(plot, text))));
  area.onkeydown = (key) => {
    if (key.key === "Enter") openEvent();
    if (!(key.key in KEYS) || key.ctrlKey || key.metaKey || key.altKey) return;
    key.preventDefault();
    show(plot, views[KEYS[key.key]]());
    read(plot, (plot.view[0] + plot.view[1]) / 2);
  };
  // A plain wheel scrolls the page. A touchpad's pinch arrives as a wheel with Ctrl.
  area.onwheel = (wheel) => {
    if (!wheel.ctrlKey) return;
    wheel.preventDefault();
    show(plot, zoomed(plot.view, wheel.deltaY > 0 ? 1.25 : 0.8, timeAt(wheel.clientX)));
  };
  area.onpointerdown = area.onpointermove = (pointer) => {
    plot.byMouse = pointer.pointerType === "mouse";
    read(plot, timeAt(pointer.clientX));
  };
  area.onpointerleave = () => plot.byMouse && read(plot, null);
  area.onclick = (click) => {
    read(plot, timeAt(click.clientX));
    if (plot.byMouse) openEvent(); // a tap only reads, and offers the link
  };

  // Plotly has no pinch on these axes, and would stop the page from scrolling, so it is given no touches.
  let began, frame;
  const spread = ([one, other = one]) => Math.max(Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY), 1);
  const middle = ([one, other = one]) => (one.clientX + other.clientX) / 2;
  const onTouch = (touch) => {
    touch.stopPropagation();
    const fingers = [...touch.touches];
    if (touch.type !== "touchmove") began = { fingers, view: plot.view };
    if (touch.type !== "touchmove" || !touch.cancelable) return; // the page is scrolling
    const across = middle(fingers) - middle(began.fingers), down = fingers[0].clientY - began.fingers[0].clientY;
    if (fingers.length === 1 && Math.abs(across) <= Math.abs(down)) return;
    touch.preventDefault();
    const view = zoomed(began.view, spread(began.fingers) / spread(fingers), timeAt(middle(began.fingers), began.view));
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => show(plot, moved(view, -across / (plot.width - left - right))));
  };
  for (const type of ["touchstart", "touchmove", "touchend"]) area.addEventListener(type, onTouch, { capture: true, passive: false });
}

function draw(plot) {
  const isNew = !plot.view;
  show(plot, plot.view ?? plot.home);
  if (isNew) addControls(plot);
}

const plots = new Map();
const nearView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    if (plots.get(target).width !== target.clientWidth) draw(plots.get(target));
  }
}, { rootMargin: "50px" });

for (const section of document.querySelectorAll(".well")) {
  const well = readWell(section), events = new Map(well.events.map((event) => [event.id, event]));
  for (const box of section.querySelectorAll(".plot")) {
    const event = events.get(box.dataset.event), kind = well.kinds[event?.kind ?? "well"];
    box.append(document.querySelector("#plot").content.cloneNode(true));
    box.querySelector(".area").style.height = `${kind.layout.height}px`; // so that a link to an event lands on it
    plots.set(box, { box, well, event, kind, chart: box.querySelector(".chart"), home: event?.window ?? well.span });
  }
}
function watchPlots() {
  nearView.disconnect();
  for (const box of plots.keys()) {
    if (window.Plotly) nearView.observe(box);
    else box.textContent = "The plots need plotly.min.js: copy the report's whole folder.";
  }
}
addEventListener("DOMContentLoaded", () => { // Plotly has loaded by now
  watchPlots();
  addEventListener("resize", watchPlots);
});
for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => {
    printing = moment === "beforeprint";
    plots.forEach(draw);
  });
}
