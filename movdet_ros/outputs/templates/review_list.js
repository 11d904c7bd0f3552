// The table of tracks, with its answers, filters and order, and each track's story.
const table = byId("tracks"), filters = byId("filters");
const HIGHEST_FIRST = ["duration", "speed"], BAR_PARTS = 40;
const sorting = {key: "start", sign: 1};
let marked = null;

function endingOf(track) {
  if (track.changes.at(-1)[1] === "lost") return ["given up", "it was not found again"];
  if (track.end === run.end) return ["ended", "the run ends here"];
  if (track.is_at_edge) return ["ended", "it was last seen at the picture's edge"];
  return ["ended", track.is_moving ? "it was followed no further" : "it had stopped moving"];
}

/** Everything that happened to a track, as [time, colour, headline, reason]. */
function eventsOf(track) {
  return [
    ...track.changes.map(([time, state, reason]) => [time, state, state, reasonText(reason)]),
    ...track.visits.map(([time, zone, goesIn]) => [time, "", `${goesIn ? "enters" : "leaves"} ${zone}`]),
    ...track.crossings.map(([time, line, way]) => [time, "", `crosses ${line}, going ${way}`]),
    ...track.speed == null ? [] : [[track.speedAt, "", "fastest", speedText(track.speed)]],
    ...track.range == null ? [] : [[track.rangeAt, "", "nearest", rangeText(track.range)]],
    [track.reported_until, "", ...endingOf(track)],
  ].sort((a, b) => a[0] - b[0]);
}

function showPicture(track) {
  pictureWatcher.unobserve(track.picture);
  track.picture.src ||= "data:image/jpeg;base64," + track.thumbnail;
}

// A thousand pictures at once would hold up the opening.
const pictureWatcher = new IntersectionObserver(entries => {
  for (const entry of entries) if (entry.isIntersecting) showPicture(entry.target.track);
}, {rootMargin: "2000px"});

function addRow(track) {
  const card = track.card = document.createElement("tbody"), row = add(card, "tr", "summary");
  card.className = "track";
  track.button = add(add(row, "td", "name"), "button");
  pictureWatcher.observe(track.picture = Object.assign(add(track.button, "img"), {alt: "", track}));
  const label = add(track.button, "span", "", `Track ${track.name}`);
  if (track.class_id !== "moving") add(label, "small", "", track.class_id);
  for (const [name, className, text] of [
    ["Start", "number", clock(track.start)],
    ["End", "number", clock(track.end)],
    ["Duration", "number", durationText(track.duration)],
    ["Top speed", "number", speedText(track.speed)],
    ["Nearest", "number range", rangeText(track.range)],
    ["Zones, lines", "places", track.met],
  ]) add(row, "td", className, text).dataset.label = name;
  const parts = Math.ceil(BAR_PARTS * Math.sqrt(track.duration / runLength)) || 1;
  const stops = Array.from({length: parts}, (_, at) =>
    `var(--${stateAt(track, track.start + track.duration * (at + 0.5) / parts)}) ${100 * at / parts}% ${100 * (at + 1) / parts}%`);
  Object.assign(add(add(add(row, "td", "when"), "div", "lane"), "div", "bar").style, {
    left: 100 * (track.start - run.start) / runLength + "%",
    width: 100 * track.duration / runLength + "%",
    background: `linear-gradient(to right, ${stops})`,
  });
  row.onclick = () => choose(track);
  track.button.onkeydown = event => {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key], next = step && view.shown[view.shown.indexOf(track) + step];
    if (!next) return;
    event.preventDefault();
    next.button.focus({preventScroll: true});
    choose(next);
  };
}

/** Plots and events are made only for the chosen track, and for all when they are printed. */
function tellStory(track, columns, printWidth) {
  track.story?.remove();
  track.story = add(track.card, "tr", "story");
  const cell = Object.assign(add(track.story, "td"), {colSpan: columns}), area = add(cell, "div", "plots");
  const {range, confidence = [], response = []} = track.series;
  const wanted = [[`Speed (${speedUnit})`, track.speeds], ["Range (m)", range], ["Confidence and match", confidence, response]]
    .filter(([, samples]) => samples?.length);
  const holders = wanted.map(() => add(area, "div", "plot"));
  track.plots = wanted.map((plot, at) => trackPlot(holders[at], printWidth || holders[at].clientWidth, track, ...plot));
  const title = track.plots.at(-1).title;
  title.replaceChildren();
  for (const [text, className] of [["Confidence", "first"], [" and ", ""], ["match", "second"]]) draw(title, "tspan", {class: className}, text);
  const list = add(cell, "ol", "events");
  track.events = eventsOf(track).map(([time, colour, headline, reason]) => {
    const button = add(add(list, "li"), "button");
    add(button, "time", "", clock(time));
    const text = add(button, "span", `key ${colour}`);
    add(text, "b", "", headline);
    if (reason) text.append(`: ${reason}`);
    button.onclick = () => seek(time);
    return [time, button];
  });
}

const visibleColumns = () => [...table.tHead.rows[0].cells].filter(cell => cell.offsetParent).length;

function showChosen() {
  if (marked) {
    marked.card.classList.remove("chosen");
    marked.button.removeAttribute("aria-current");
    marked.story.remove();
  }
  marked = view.chosen;
  if (!view.shown.includes(marked)) clearFilters();
  marked.card.classList.add("chosen");
  marked.button.setAttribute("aria-current", "true");
  tellStory(marked, visibleColumns());
  marked.card.scrollIntoView({block: innerWidth > 1100 ? "nearest" : "start"});
}

function showTimeInStory() {
  if (!marked) return;
  marked.plots.forEach(plot => plot.showTime());
  const latest = view.time <= marked.reported_until && marked.events[indexAt(marked.events, view.time)]?.[0];
  if (latest === marked.story.latest) return;
  marked.story.latest = latest;
  for (const [time, button] of marked.events) button.ariaCurrent = time === latest;
  // The list follows the video, but does not move under the pointer.
  const list = marked.story.querySelector(".events"), current = list.querySelector("[aria-current=true]");
  if (current && !list.matches(":hover, :focus-within")) list.scrollTop = current.offsetTop - list.clientHeight / 2;
}

function matches(track, words) {
  // A number names a track, and "7" must not find 17 and 70 too.
  track.text ??= [`track ${track.name}`, track.class_id, track.met, ...track.changes.map(([, state, reason]) => `${state} ${reasonText(reason)}`)].join(" ").toLowerCase();
  return words.every(word => /^\d+$/.test(word) ? track.text.split(/[\s,]+/).includes(word) : track.text.includes(word));
}

function applyFilters() {
  const {words, duration, speed, range, place} = filters.elements, wanted = words.value.toLowerCase().split(/[\s#]+/).filter(Boolean);
  const isOpen = input => input.value === "";
  const {key, sign} = sorting, order = (a, b) => typeof a === "string" ? a.localeCompare(b) : a - b;
  view.shown = tracks.filter(track =>
    (isOpen(duration) || track.duration >= duration.valueAsNumber)
    && (isOpen(speed) || track.speed >= speed.valueAsNumber)
    && (isOpen(range) || track.range <= range.valueAsNumber)
    && (isOpen(place) || track.places.has(place.value))
    && (!wanted.length || matches(track, wanted)),
  ).sort((a, b) => (a[key] == null) - (b[key] == null) || (a[key] != null && sign * order(a[key], b[key])) || a.order - b.order);
  for (const card of [...table.tBodies]) card.remove();
  for (const track of view.shown) table.append(track.card);
  const count = view.shown.length, all = counted(tracks.length, "track");
  byId("shown").textContent = count === tracks.length ? `${all}.` : `${count || "None"} of ${all} pass${count === 1 ? "es" : ""} the filters.`;
  for (const button of table.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort !== key ? null : sign > 0 ? "ascending" : "descending";
  }
  for (const tile of document.querySelectorAll("[data-place]")) tile.ariaPressed = tile.dataset.place === place.value;
  announce("layout");
}

function clearFilters() {
  for (const input of filters.querySelectorAll("input, select")) input.value = "";
  applyFilters();
}

function addAnswer(question, track, text, time) {
  if (!track) return;
  const tile = add(byId("answers"), "button", "tile");
  add(tile, "small", "", question);
  add(tile, "b", "", text(track));
  add(tile, "small", "", `Track ${track.name} at ${clock(track[time])}`);
  tile.onclick = () => choose(track, track[time]);
}

if (tracks.length) {
  const tile = add(byId("answers"), "div", "tile");
  add(tile, "small", "", "Found");
  add(tile, "b", "", counted(tracks.length, "track"));
  add(tile, "small", "", `the first at ${clock(tracks[0].start)}`);
}
addAnswer("Longest", best(tracks, track => track.duration), track => durationText(track.duration), "start");
addAnswer("Fastest", best(tracks, track => track.speed), track => speedText(track.speed), "speedAt");
addAnswer("Nearest", best(tracks, track => track.range == null ? null : -track.range), track => rangeText(track.range), "rangeAt");

document.body.classList.toggle("has-range", tracks.some(track => track.range != null));
document.body.classList.toggle("has-places", Boolean(byId("counts")));
document.querySelector(".speed-unit").textContent = speedUnit;
byId("pixel-help").hidden = hasMetres;
filters.oninput = applyFilters;
filters.onsubmit = event => event.preventDefault();
filters.onreset = clearFilters;
for (const tile of document.querySelectorAll("[data-place]")) tile.onclick = () => {
  filters.elements.place.value = tile.ariaPressed === "true" ? "" : tile.dataset.place;
  applyFilters();
};
for (const button of table.querySelectorAll("[data-sort]")) button.onclick = () => {
  const key = button.dataset.sort;
  Object.assign(sorting, {key, sign: key === sorting.key ? -sorting.sign : HIGHEST_FIRST.includes(key) ? -1 : 1});
  applyFilters();
};
on("chosen", showChosen);
on("time", showTimeInStory);

let laidOutAt = innerWidth;
addEventListener("resize", () => {
  // A phone changes the height as it scrolls, and that needs no new plots.
  if (laidOutAt === innerWidth) return;
  laidOutAt = innerWidth;
  announce("layout");
  if (marked?.card.isConnected) tellStory(marked, visibleColumns());
});
addEventListener("beforeprint", () => {
  const columns = 6 + ["has-range", "has-places"].filter(name => document.body.classList.contains(name)).length;
  byId("made").open = true;
  view.shown.forEach(showPicture);
  for (const track of view.shown) tellStory(track, columns, 260);
});
addEventListener("afterprint", () => {
  for (const track of view.shown) track.story?.remove();
  if (marked?.card.isConnected) tellStory(marked, visibleColumns());
});

tracks.forEach(addRow);
applyFilters();
announce("time");
