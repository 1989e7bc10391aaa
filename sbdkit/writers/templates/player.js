import { Clock, loadVideo } from "web/clock.js";
import { byId, element, keyName, lastAtMost } from "web/dom.js";
import { FilmStrip } from "web/strip.js";
import { between, decodeScores, Timeline } from "web/timeline.js";

const MAX_DETOUR_SECONDS = 32;
const data = JSON.parse(byId("data").textContent);
const { shots } = data;
const clock = new Clock(data.clock);
const [video, still] = [document.querySelector("video"), byId("still")];
const timeline = new Timeline({ onSeek: seek });
const pair = new FilmStrip(seek);
const images = new Map();
const shotAt = (frame) => Math.max(0, lastAtMost(shots.length, (at) => shots[at].first, frame));
const sourceOf = (frame) => `data:image/jpeg;base64,${data.pictures[frame]}`;
let origin = null; // the player's time of frame 0, once it has proved able to play
let cursor = clock.first;
let current = -1;
let wanted = null; // the frame that the player is on its way to
let presented = 0;
let detour = 0; // the seconds before that frame from which it is running up
let isPlaying = false;
let isPainting = false; // the frame of the last seek
let isSeekWaiting = false;

function imageOf(frame) {
  if (!images.has(frame)) images.set(frame, Object.assign(new Image(), { src: sourceOf(frame), onload: () => timeline.draw() }));
  return images.get(frame);
}

const cards = shots.map(({ first, last, middle, opening }, at) => {
  const picture = Object.assign(element("img"), { loading: "lazy", alt: "", src: sourceOf(middle) });
  picture.style.aspectRatio = data.aspect;
  const facts = [`${(clock.times[last + 1] - clock.times[first]).toFixed(2)} s`];
  if (opening) facts.push(`${opening[0]} ${opening[3]?.toFixed(2) ?? ""}`);
  const heading = element("span", "", element("b", "", at + 1), ` · ${clock.timecode(first)}`);
  const card = element("button", "shot", picture, heading, element("span", "soft", `frames ${first}–${last}`), element("span", "soft", facts.join(" · ")));
  card.addEventListener("click", () => seek(first));
  return card;
});

function show(frame) {
  cursor = frame;
  byId("frame").textContent = frame;
  byId("timecode").textContent = clock.timecode(frame);
  timeline.moveTo(frame);
  if (current === shotAt(frame)) return;
  cards[current]?.removeAttribute("aria-current");
  current = shotAt(frame);
  cards[current].setAttribute("aria-current", "true");
  if (innerWidth > 800) cards[current].scrollIntoView({ block: "nearest" });
  // The transition into this shot; for the first, the one out of it.
  const [kind, pre, post] = shots[current].opening ?? (current ? [] : (shots[1]?.opening ?? []));
  const ends = (kind ? [pre, post] : [shots[current].first]).filter((end) => end in data.pictures);
  const role = (end) => (!kind ? "First frame" : `${end === pre ? "Before" : "After"} the ${kind === "sharp" ? "cut" : kind}`);
  pair.show(ends, { caption: (end) => `${role(end)}: ${end} · ${clock.timecode(end)}` });
  for (const end of ends) imageOf(end).decode().then(() => pair.paint(end, imageOf(end), Infinity));
}

/** Until the player presents the very frame, the page's own picture of it stands in, or else the old one is dimmed. */
function cover() {
  const isAway = wanted !== null;
  still.hidden = !(isAway && wanted in data.pictures);
  if (!still.hidden) still.src = sourceOf(wanted);
  video.style.filter = isAway && detour ? "brightness(0.3)" : "";
  byId("screen").dataset.frame = isAway ? (still.hidden ? "" : wanted) : presented;
}

function setPlaying(isOn) {
  isPlaying = isOn;
  byId("play").textContent = isOn ? "Pause" : "Play";
  if (wanted !== null) return;
  if (isOn) video.play().catch(() => {});
  else video.pause();
}

function seek(frame) {
  frame = clock.inside(frame);
  setPlaying(false);
  show(frame);
  if (origin === null) return;
  const isThere = frame === presented && wanted === null;
  Object.assign(video, { playbackRate: 1, muted: false }).pause();
  [wanted, detour] = [isThere ? null : frame, 0];
  if (video.error) video.load();
  isSeekWaiting = video.seeking || isPainting;
  if (!isSeekWaiting) video.currentTime = origin + clock.middle(frame);
  cover();
}

// Of two seeks in quick succession, Chromium can report the second's frame and leave the first's on the screen.
async function afterSeek() {
  isPainting = true;
  for (let paints = 0; paints < 3; paints++) await new Promise(requestAnimationFrame);
  isPainting = false;
  if (isSeekWaiting && wanted !== null && !detour) video.currentTime = origin + clock.middle(wanted);
  isSeekWaiting = false;
}

// Browsers fail on seeking to some keyframes of an open GOP. Start earlier, and run up to the frame.
function takeDetour() {
  if (origin === null) return;
  wanted ??= cursor;
  detour = 2 * detour || 1;
  if (detour > MAX_DETOUR_SECONDS) return withoutPlayer();
  video.load();
  video.currentTime = origin + Math.max(0, clock.times[wanted] - detour);
  Object.assign(video, { muted: true, playbackRate: 1 }).play().catch(() => {});
  cover();
}

function follow(_, { mediaTime }) {
  video.requestVideoFrameCallback(follow);
  if (origin === null) return;
  presented = clock.frameAt(mediaTime - origin);
  if (wanted === null) show(clock.inside(presented));
  else if (detour && presented < wanted) {
    // Slow enough at the end for the pause to come within the frame.
    video.playbackRate = Math.min(8, Math.max(0.125, 4 * (clock.times[wanted] - clock.times[presented])));
  } else if (presented === wanted || detour) {
    [wanted, detour] = [null, 0];
    Object.assign(video, { playbackRate: 1, muted: false });
    show(clock.inside(presented));
    setPlaying(isPlaying);
  }
  if (isPlaying && presented >= clock.stop - 1) setPlaying(false);
  cover();
}

function withoutPlayer() {
  origin = null;
  byId("screen").hidden = true;
  byId("unplayable").hidden = false;
  for (const button of document.querySelectorAll(".needs-video")) button.disabled = true;
}

const actions = {
  previous: () => seek(shots[Math.max(0, current - 1)].first),
  next: () => seek(shots[Math.min(shots.length - 1, current + 1)].first),
  back: ({ shiftKey }) => seek(cursor - (shiftKey ? 10 : 1)),
  forward: ({ shiftKey }) => seek(cursor + (shiftKey ? 10 : 1)),
  play: () => origin !== null && setPlaying(!isPlaying),
  zoomIn: () => timeline.zoom(2),
  zoomOut: () => timeline.zoom(0.5),
  zoomAll: () => timeline.zoom(0),
};
const keys = {
  p: "previous", n: "next", ArrowUp: "previous", ArrowDown: "next", ArrowLeft: "back", ArrowRight: "forward", " ": "play",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "zoomAll",
};
for (const [name, action] of Object.entries(actions)) byId(name).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  const action = actions[keys[keyName(event)]];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  document.activeElement.blur(); // or Space would also press the last button
  action(event);
});

const bands = shots.map(({ first, last }, at) => ({ start: first, stop: last + 1, colour: at % 2 ? "next-shot" : "shot", text: `${at + 1}`, textColour: "ink" }));
const graduals = shots.flatMap(({ opening }) => (opening && opening[0] !== "sharp" ? [opening] : []));
const blends = graduals.map(([kind, pre, post]) => ({ ...between(pre, post), colour: ["dissolve", "fade", "wipe"].includes(kind) ? kind : "gradual", text: kind }));
byId("shots").append(...cards);
byId("pair").append(pair.node);
byId("timeline").append(timeline.node);
timeline.setFrames(clock.first, clock.stop);
timeline.look(clock.first, (clock.stop - clock.first) * Math.min(1, 50 / shots.length)); // where shots can be told apart
timeline.setLanes([
  { height: 16, ruler: (frame) => clock.timecode(frame), rate: clock.rate },
  { height: 34, aspect: data.aspect, pictures: (frame) => imageOf(frame in data.pictures ? frame : shots[shotAt(frame)].middle) },
  { height: 18, spans: [...bands, ...blends] },
  { height: 36, scores: decodeScores(data.scores), threshold: data.threshold, name: "score" },
  { height: 12, overview: shots.map(({ first }) => ({ start: first, stop: first, colour: "accent" })), hint: "The whole video" },
]);
show(cursor);

origin = data.source && (await loadVideo(video, data.source));
if (origin === null) withoutPlayer();
else {
  video.addEventListener("error", takeDetour);
  video.addEventListener("seeked", afterSeek);
  video.addEventListener("ended", () => setPlaying(false));
  video.requestVideoFrameCallback(follow);
  seek(cursor);
}
