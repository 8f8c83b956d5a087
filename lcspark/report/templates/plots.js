// Finds the page's plots, draws each when it comes into view, and lets it be zoomed.

const SHORTEST_VIEW = 120;
let printing = false; // a plot is drawn narrower for paper, or its lettering would shrink

function unpack(text, Kind) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  return new Kind(bytes.buffer);
}

function readWell(section) {
  const well = JSON.parse(section.querySelector("script").textContent);
  well.edges = unpack(well.edges, Uint32Array);
  for (const name in well.series) well.series[name] = unpack(well.series[name], Float32Array);
  for (const runs of [well.states, well.unscored]) {
    [runs.edges, runs.codes] = [unpack(runs.edges, Uint32Array), unpack(runs.codes, Uint16Array)];
  }
  return well;
}

function show(plot, start, end) {
  const [first, last] = plot.well.span, length = Math.min(Math.max(end - start, SHORTEST_VIEW), last - first);
  const from = Math.min(Math.max((start + end - length) / 2, first), last - length);
  plot.view = [from, from + length];
  plot.width = printing ? (plot.event ? 580 : 800) : Math.max(plot.box.clientWidth, 320);
  draw(plot);
}

function zoom(plot, factor, about = (plot.view[0] + plot.view[1]) / 2) {
  show(plot, ...plot.view.map((time) => about + (time - about) * factor));
}

function addControls(plot) {
  const bar = plot.box.insertBefore(document.createElement("div"), plot.svg), { span } = plot.well;
  const move = (share) => show(plot, ...plot.view.map((time) => time + share * (plot.view[1] - plot.view[0])));
  const actions = {
    "Zoom in": () => zoom(plot, 0.5),
    "Zoom out": () => zoom(plot, 2),
    Earlier: () => move(-0.5),
    Later: () => move(0.5),
    ...(!plot.event && span[1] - span[0] > 90000 && { "Last 24 h": () => show(plot, span[1] - 86400, span[1]) }),
    Reset: () => show(plot, ...plot.home),
  };
  bar.className = "controls";
  for (const [textContent, onclick] of Object.entries(actions)) {
    bar.append(Object.assign(document.createElement("button"), { textContent, onclick }));
  }
  plot.hint = `Drag to zoom${plot.event ? "" : "; click a shaded event to open it"}. Times: ${plot.well.zone}`;
  plot.status = bar.appendChild(Object.assign(document.createElement("span"), { textContent: plot.hint }));
}

function followPointer(plot) {
  const { svg } = plot;
  const xOf = (pointer) => {
    const box = svg.getBoundingClientRect();
    return Math.min(Math.max(((pointer.clientX - box.left) * plot.width) / box.width, LEFT), plot.width - RIGHT);
  };
  const timeAt = (x) => plot.view[0] + ((x - LEFT) / (plot.width - LEFT - RIGHT)) * (plot.view[1] - plot.view[0]);
  const read = (time, x, width) => {
    plot.readers.forEach((reader) => reader(time));
    plot.status.textContent = time ? localText(time, plot.well.zone) : plot.hint;
    plot.cursor.setAttribute("x", x);
    plot.cursor.setAttribute("width", width);
  };
  let pressed = null;
  svg.onpointerdown = (pointer) => {
    if (pointer.button) return;
    pressed = xOf(pointer);
    svg.setPointerCapture(pointer.pointerId);
  };
  svg.onpointermove = (pointer) => {
    const x = xOf(pointer);
    read(timeAt(x), Math.min(x, pressed ?? x), Math.max(Math.abs(x - (pressed ?? x)), 1));
  };
  svg.onpointerup = (pointer) => {
    if (pressed === null) return;
    const [from, to] = [pressed, xOf(pointer)].sort((a, b) => a - b);
    const under = plot.well.events.find((event) => event.onset <= timeAt(to + 3) && event.end >= timeAt(from - 3));
    pressed = null;
    if (to - from > 5) show(plot, timeAt(from), timeAt(to));
    else if (under && under !== plot.event) location.assign(`#${under.id}`);
  };
  svg.onpointerleave = svg.onpointercancel = () => {
    pressed = null;
    read(0, 0, 0);
  };
  // A plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl.
  svg.addEventListener("wheel", (wheel) => {
    if (!wheel.ctrlKey) return;
    wheel.preventDefault();
    zoom(plot, wheel.deltaY > 0 ? 1.25 : 0.8, timeAt(xOf(wheel)));
  }, { passive: false });
}

function open(plot) {
  if (!plot.svg) {
    plot.svg = add(plot.box, "svg", { role: "img", "aria-label": "Rig tracks against time" });
    plot.box.style.height = "";
    addControls(plot);
    followPointer(plot);
  }
  show(plot, ...(plot.view ?? plot.home));
}

const plots = new Map();
const nearView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    if (plots.get(target).width !== target.clientWidth) open(plots.get(target));
  }
}, { rootMargin: "800px" });

for (const section of document.querySelectorAll(".well")) {
  const well = readWell(section), events = new Map(well.events.map((event) => [event.id, event]));
  for (const box of section.querySelectorAll(".plot")) {
    const event = events.get(box.dataset.event);
    const tracks = event ? [...event.extra, ...well.eventTracks] : well.wellTracks;
    plots.set(box, { box, well, event, tracks, home: event?.window ?? well.span });
    box.style.height = `${plotHeight(tracks) + 32}px`; // so that a link to an event lands on it
    nearView.observe(box);
  }
}
addEventListener("resize", () => {
  nearView.disconnect();
  for (const box of plots.keys()) nearView.observe(box);
});
for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => {
    printing = moment === "beforeprint";
    plots.forEach(open);
  });
}
