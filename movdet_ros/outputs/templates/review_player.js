// The video, the strip of activity under it, and the one playhead that the whole page follows.
const video = document.querySelector("video"), slider = byId("slider");
// Times are rounded to milliseconds, so seeking to one exactly may show the frame before it.
const NUDGE = 0.001;
const SAME_DURATION = 0.00005;
let activity = null, sought = null;

function videoTime(time) {
  const cuts = run.video.cuts, at = Math.max(indexAt(cuts, time + NUDGE), 0), [from, shown] = cuts[at];
  return Math.min(shown + Math.max(time + NUDGE - from, 0), (cuts[at + 1]?.[1] ?? run.video.duration) - NUDGE);
}

function recordingTime(shownAt) {
  const [from, shown] = run.video.cuts[Math.max(indexAt(run.video.cuts, shownAt, 1), 0)];
  return Math.min(Math.round(1000 * (from + shownAt - shown)) / 1000, run.end);
}

function seek(time) {
  view.time = time;
  if (video && !video.error) video.currentTime = sought = videoTime(time);
  announce("time");
}

function followVideo() {
  // Until the video moves on, the playhead stays on the very time that was asked for.
  if (sought !== null && Math.abs(video.currentTime - sought) < NUDGE) return;
  [view.time, sought] = [recordingTime(video.currentTime), null];
  announce("time");
}

function checkVideo() {
  byId("video-missing").hidden = !video.error;
  video.hidden = byId("controls").hidden = Boolean(video.error);
  // The run gave its video a duration that is its own, to a tenth of a millisecond.
  byId("video-foreign").hidden = !(Math.abs(video.duration - run.video.duration) > SAME_DURATION);
}

/** The browser's own controls would cover the movers' feet, and show another time than the page. */
function connectControls() {
  const play = byId("play"), step = frames => {
    video.pause();
    seek(Math.min(Math.max(view.time + frames / run.rate, run.start), run.end));
  };
  play.onclick = video.onclick = () => video.controls || (video.paused ? video.play() : video.pause());
  video.onplay = video.onpause = () => { play.textContent = video.paused ? "Play" : "Pause"; };
  byId("back").onclick = () => step(-1);
  byId("on").onclick = () => step(1);
  byId("pace").onchange = event => { video.playbackRate = Number(event.target.value); };
  byId("enlarge").hidden = !video.requestFullscreen;
  byId("enlarge").onclick = () => video.requestFullscreen();
  video.onfullscreenchange = () => { video.controls = document.fullscreenElement === video; };
}

function drawActivity() {
  const holder = byId("activity"), width = holder.clientWidth || 560, counts = new Array(Math.ceil(width / 2)).fill(0);
  const bin = time => Math.min(Math.floor(counts.length * (time - run.start) / runLength), counts.length - 1);
  const steps = view.shown.flatMap(spansOf).filter(span => span[2] !== "lost")
    .flatMap(([from, to]) => [[from, 1], [Math.max(to, from + 1e-4), -1]]).sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let present = 0;
  steps.forEach(([time, step], at) => {
    present += step;
    for (let each = bin(time); present && each <= bin(steps[at + 1][0]); each++) counts[each] = Math.max(counts[each], present);
  });
  activity?.svg.remove();
  const title = view.shown.length < tracks.length ? "Listed tracks in view at once" : "Tracks in view at once";
  activity = new TimePlot(holder, width, 68, title, run.start, run.end, Math.max(...counts));
  const edge = at => activity.x(run.start + runLength * at / counts.length).toFixed(1);
  const outline = counts.map((count, at) => `V${activity.y(count).toFixed(1)}H${edge(at + 1)}`).join("");
  draw(activity.svg, "path", {class: "area", d: `M${edge(0)} ${activity.floor}${outline}V${activity.floor}z`});
  holder.append(slider);
  Object.assign(slider.style, {left: 100 * PLOT.left / width + "%", width: 100 * (width - PLOT.left - PLOT.right) / width + "%"});
}

function showMoment() {
  const present = tracks.filter(track => isFollowed(track, view.time)), holder = byId("in-view");
  byId("now").textContent = slider.ariaValueText = clock(view.time);
  slider.value = view.time;
  activity.showTime();
  // Buttons that are made anew would lose the focus, and a click that has begun.
  const names = present.map(track => track.order).join();
  if (holder.dataset.names !== names) {
    holder.dataset.names = names;
    holder.textContent = present.length ? "In view:" : "No track in view";
    for (const track of present) add(holder, "button", "", track.name).onclick = () => choose(track, view.time);
  }
  present.forEach((track, at) => holder.children[at].className = stateAt(track, view.time));
}

Object.assign(slider, {min: run.start, max: run.end, oninput: () => seek(slider.valueAsNumber)});
if (video) {
  for (const name of ["error", "loadedmetadata", "durationchange"]) video.addEventListener(name, checkVideo);
  video.addEventListener("timeupdate", followVideo);
  connectControls();
  checkVideo();
}
new ResizeObserver(([entry]) => document.body.style.setProperty("--player-height", entry.contentRect.height + 6 + "px")).observe(byId("player"));
on("time", showMoment);
on("layout", drawActivity);
