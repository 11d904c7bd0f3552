// Plots with axes, as SVG, which prints sharply.
const PLOT = {left: 36, right: 10, top: 20, bottom: 18};
const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

function draw(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  if (text) element.textContent = text;
  return element;
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => power * factor >= least * 0.999);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step - 1e-6), count = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({length: Math.max(count, 0)}, (_, at) => +((first + at) * step).toPrecision(12));
}

/** A path through pieces of points. A piece of one point is drawn as a dot. */
function pathOf(pieces) {
  return pieces.map(piece => `M${piece.map(point => point.map(value => value.toFixed(1))).join("L")}h0`).join("");
}

class Axes {
  /** `xs` and `ys` are the lowest and the highest value that each axis shows. */
  constructor(parent, width, height, xs, ys) {
    Object.assign(this, {width, height, xs, ys, floor: height - PLOT.bottom});
    this.svg = draw(parent, "svg", {viewBox: `0 0 ${width} ${height}`, role: "img"});
    this.across = (width - PLOT.left - PLOT.right) / (xs[1] - xs[0]);
    this.up = (this.floor - PLOT.top) / (ys[1] - ys[0]);
  }

  x(value) { return PLOT.left + this.across * (value - this.xs[0]); }
  y(value) { return this.floor - this.up * (value - this.ys[0]); }

  /** The values under a pointer. */
  at(event) {
    const area = this.svg.getBoundingClientRect(), scale = this.width / area.width;
    return [
      this.xs[0] + ((event.clientX - area.left) * scale - PLOT.left) / this.across,
      this.ys[0] + (this.floor - (event.clientY - area.top) * scale) / this.up,
    ];
  }

  rule(title, xStep, yStep, xText = String) {
    let grid = "";
    for (const value of multiples(xStep, ...this.xs)) {
      const x = this.x(value), anchor = x > this.width - 24 ? "end" : "middle";
      grid += `M${x} ${PLOT.top}V${this.floor + 3}`;
      draw(this.svg, "text", {x: anchor === "end" ? this.width : x, y: this.height - 3, "text-anchor": anchor}, xText(value));
    }
    for (const value of multiples(yStep, ...this.ys)) {
      grid += `M${PLOT.left} ${this.y(value)}H${this.width - PLOT.right}`;
      draw(this.svg, "text", {x: PLOT.left - 4, y: this.y(value) + 4, "text-anchor": "end"}, String(value));
    }
    draw(this.svg, "path", {class: "grid", d: grid});
    this.title = draw(this.svg, "text", {class: "title", x: PLOT.left, y: 12}, title);
    this.svg.setAttribute("aria-label", title);
  }

  curve(pieces, className = "") {
    const d = pathOf(pieces.map(piece => piece.map(([x, y]) => [this.x(x), this.y(y)])));
    return draw(this.svg, "path", {class: `curve ${className}`, d});
  }
}

class TimePlot extends Axes {
  constructor(parent, width, height, title, from, to, highest) {
    const step = height > 80 ? roundStep(Math.max(highest, 0.1) / 4) : Math.max(highest, 1);
    super(parent, width, height, [from, Math.max(to, from + 0.1)], [0, step * Math.ceil((highest || step) / step - 1e-6)]);
    const least = (to > 3600 ? 70 : 52) / this.across;
    const timeStep = TIME_STEPS.find(seconds => seconds >= least) || 3600 * roundStep(least / 3600);
    this.rule(title, timeStep, step, time => clock(time, timeStep < 1 ? 1 : 0));
    this.playhead = draw(this.svg, "line", {class: "playhead", y1: PLOT.top - 3, y2: this.floor + 3});
    this.showTime();
  }

  showTime() {
    this.playhead.style.visibility = this.xs[0] <= view.time && view.time <= this.xs[1] ? "" : "hidden";
    this.playhead.setAttribute("transform", `translate(${this.x(view.time)})`);
  }
}

/** A track's samples, in pieces that end wherever it was lost. */
function followedPieces(track, samples) {
  const losses = track.changes.filter(change => change[1] === "lost"), pieces = new Map();
  for (const sample of samples) {
    const piece = indexAt(losses, sample[0]);
    (pieces.get(piece) || pieces.set(piece, []).get(piece)).push(sample);
  }
  return [...pieces.values()];
}

/** One or two of a track's series over its states. Even the shortest state is a pixel wide. */
function trackPlot(parent, width, track, title, ...series) {
  const highest = Math.max(...series.flat().map(sample => sample[1]));
  const plot = new TimePlot(parent, width, 124, title, track.start, track.reported_until, highest);
  const bands = {occluded: "", lost: ""};
  for (const [from, to, state] of spansOf(track)) {
    const length = Math.max(plot.x(to) - plot.x(from), 1).toFixed(1);
    if (state in bands) bands[state] += `M${plot.x(from).toFixed(1)} ${PLOT.top}h${length}V${plot.floor}h-${length}z`;
  }
  for (const state in bands) if (bands[state]) draw(plot.svg, "path", {class: `band ${state}`, d: bands[state]});
  series.forEach((samples, at) => plot.curve(followedPieces(track, samples), at ? "second" : ""));
  plot.svg.addEventListener("click", event => seek(Math.min(Math.max(plot.at(event)[0], track.start), track.reported_until)));
  return plot;
}
