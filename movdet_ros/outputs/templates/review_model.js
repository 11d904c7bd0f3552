// The run's data, and the small helpers that every part of the page uses.
const byId = id => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const tracks = JSON.parse(byId("data").textContent);
const runLength = Math.max(run.end - run.start, 0.001);
const hasMetres = tracks.some(track => track.series.speed);
const speedUnit = hasMetres ? "m/s" : "px/s";
// What the reviewer is looking at. Parts of the page follow it through `on`.
const view = {time: run.start, chosen: null, shown: tracks};
const on = (name, listener) => document.addEventListener("review:" + name, listener);
const announce = name => document.dispatchEvent(new Event("review:" + name));

/** The item for which `value` is highest, among those that have one. */
function best(items, value) {
  let found = null;
  for (const item of items) if (value(item) != null && (!found || value(item) > value(found))) found = item;
  return found;
}

tracks.forEach((track, order) => {
  track.speeds = (hasMetres ? track.series.speed : track.series.pixel_speed) || [];
  [track.speedAt, track.speed] = best(track.speeds, sample => sample[1]) || [];
  [track.rangeAt, track.range] = best(track.series.range || [], sample => -sample[1]) || [];
  track.places = new Set([...track.visits, ...track.crossings].map(event => event[1]));
  const tally = new Map(track.visits.map(visit => [visit[1], 1]));
  for (const [, line] of track.crossings) tally.set(line, (tally.get(line) || 0) + 1);
  track.met = [...tally].map(([text, count]) => count > 1 ? `${text}\u00a0×${count}` : text).join(", ") || undefined;
  track.order = order;
});

/** The index of the last row whose first value is at most `value`, or -1. */
function indexAt(rows, value, column = 0) {
  let [low, high] = [-1, rows.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (rows[middle][column] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Each stretch of one state, as [from, to, state]. */
function spansOf(track) {
  return track.changes.map(([from, state], at) => [from, track.changes[at + 1]?.[0] ?? track.reported_until, state]);
}

const stateAt = (track, time) => track.changes[Math.max(indexAt(track.changes, time), 0)][1];
const isFollowed = (track, time) => track.start <= time && time <= track.end && stateAt(track, time) !== "lost";
const reasonText = reason => run.reasons[reason] || reason.replaceAll("_", " ");
const counted = (count, word) => `${count.toLocaleString("en")} ${word}${count === 1 ? "" : "s"}`;
const speedText = speed => speed == null ? "–" : `${speed.toFixed(hasMetres ? 2 : 0)} ${speedUnit}`;
const rangeText = range => range == null ? "–" : `${range.toFixed(2)} m`;
const durationText = seconds => `${seconds.toFixed(3)} s`;

function clock(seconds, digits = 3) {
  const scale = 10 ** digits, ticks = Math.round(seconds * scale), minutes = Math.floor(ticks / (60 * scale));
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${head}:${(ticks % (60 * scale) / scale).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

/** Users' names reach the page only through `textContent`, so they stay text. */
function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  if (text) element.textContent = text;
  return element;
}

function choose(track, time = track.start) {
  view.chosen = track;
  announce("chosen");
  seek(time);
}
