// The robot's way and the movers from above, with the same metres on both axes.
const hasMap = run.robot.length > 0 || tracks.some(track => track.way.length);
const robotWay = run.robot.length ? run.robot : [[run.start, 0, 0]];
const MOST_LABELS = 40, CLICK_REACH = 24, LEAST_STEP = 4; // The last two are in pixels.
let map = null, markers = null;

const groundPoints = way => way.map(place => place.slice(1));

/** Points that lie closer together change nothing in the picture, and take long to draw. */
function spaced(points, least) {
  let last = null;
  return points.filter((point, at) => {
    const isKept = !last || at === points.length - 1 || Math.hypot(point[0] - last[0], point[1] - last[1]) >= least;
    if (isKept) last = point;
    return isKept;
  });
}

function placeAt(way, time) {
  const at = Math.max(indexAt(way, time), 0), [from, to] = [way[at], way[at + 1] || way[at]];
  const share = Math.max(time - from[0], 0) / (to[0] - from[0] || 1);
  return [1, 2].map(axis => from[axis] + share * (to[axis] - from[axis]));
}

function drawMap() {
  const holder = byId("map"), width = holder.clientWidth || 560, chosen = view.chosen?.way.length ? view.chosen : null;
  const height = Math.round(Math.min(Math.max(0.32 * innerHeight, 240), width));
  const placed = view.shown.filter(track => track.way.length);
  const framed = byId("zoom").checked && chosen
    ? [...groundPoints(chosen.way), ...[chosen.start, chosen.end].map(time => placeAt(robotWay, time))]
    : groundPoints([robotWay, ...placed.map(track => track.way)].flat());
  const bounds = [0, 1].map(axis => [-1, 1].map(sign => best(framed, point => sign * point[axis])[axis]));
  const room = [width - PLOT.left - PLOT.right, height - PLOT.top - PLOT.bottom];
  const metresPerPixel = 1.15 * Math.max(...bounds.map(([low, high], axis) => Math.max(high - low, 2) / room[axis]));
  const [xs, ys] = bounds.map(([low, high], axis) => [-1, 1].map(sign => (low + high + sign * room[axis] * metresPerPixel) / 2));
  holder.replaceChildren();
  map = new Axes(holder, width, height, xs, ys);
  const step = roundStep(40 * metresPerPixel);
  map.rule(run.robot.length ? `x and y in ${run.world_frame} (m)` : "Right and ahead of the camera (m)", step, step);
  const wayOf = track => followedPieces(track, track.way).map(piece => spaced(groundPoints(piece), LEAST_STEP * metresPerPixel));
  map.curve(placed.flatMap(wayOf));
  map.curve([groundPoints(robotWay)], "robot");
  if (chosen) map.curve(wayOf(chosen), "picked");
  for (const track of placed.length <= MOST_LABELS ? placed : chosen ? [chosen] : []) {
    const [, x, y] = track.way.at(-1);
    draw(map.svg, "text", {class: "title", x: map.x(x) + 6, y: map.y(y) - 4}, track.name);
  }
  map.svg.addEventListener("click", event => {
    const [x, y] = map.at(event), nearness = ([, place]) => -Math.hypot(place[1] - x, place[2] - y);
    const candidates = [...placed.flatMap(track => track.way.map(place => [track, place])), ...run.robot.map(place => [null, place])];
    const found = best(candidates, nearness);
    if (!found || -nearness(found) > CLICK_REACH * metresPerPixel) return;
    if (found[0]) choose(found[0], found[1][0]);
    else seek(found[1][0]);
  });
  markers = draw(holder, "svg", {class: "markers", viewBox: `0 0 ${width} ${height}`});
  showPlaces();
}

function showPlaces() {
  markers.replaceChildren();
  const mark = (way, className) => {
    const [x, y] = placeAt(way, view.time);
    draw(markers, "circle", {class: className, cx: map.x(x), cy: map.y(y), r: 5});
  };
  mark(robotWay, "");
  for (const track of view.shown) if (track.way.length && isFollowed(track, view.time)) mark(track.way, stateAt(track, view.time));
}

if (hasMap) {
  byId("above").hidden = false;
  document.body.classList.add("has-map");
  byId("map-help").textContent = `Black: ${run.robot.length ? "the robot's way" : "the camera, whose own way is unknown without poses"}. `
    + "Blue: the movers, named where they end. Pink: the chosen one. Dots: where they are now.";
  byId("zoom").onchange = drawMap;
  on("layout", drawMap);
  on("chosen", drawMap);
  on("time", showPlaces);
}
