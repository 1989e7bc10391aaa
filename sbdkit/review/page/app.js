// What a person can do, by key or mouse.

import { Clock } from "web/clock.js";
import { byId, element, keyName } from "web/dom.js";
import { get, post, review } from "./api.js";
import { showExport } from "./exporting.js";
import { idOf, isOpen, isTransition, stands } from "./marks.js";
import { adopt, isQueue, model, placeInList, relist, unchecked } from "./model.js";
import { isInSight, View } from "./view.js";
import { CONTEXT } from "./viewer.js";

const POLL_MS = 2000;
const SEEN_MS = 150; // a key that comes sooner after the pictures was pressed before anybody saw them
const STRETCH_SECONDS = 60; // of unchecked video, handed to one reviewer at a time

const view = new View({ select: (mark) => act(() => select(mark)), seek, resize, setRange, played, fail });
const { viewer, timeline } = view;
let isBusy = false;
let claimed = null;
let handed = null; // the stretch that Next unchecked led to
let seen = null; // the id of the last mark that was answered while in sight

function fail(error) {
  if (error.status === 410) {
    byId("stopped").querySelector("p").textContent = error.message;
    if (!byId("stopped").open) byId("stopped").showModal();
  }
  view.tell(error.message, true);
}

/** Whatever waits for the server runs alone. What is pressed meanwhile is dropped, not kept for what comes next. */
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = true;
  try {
    view.tell(null);
    await action();
  } catch (error) {
    fail(error);
  }
  isBusy = false;
  document.body.ariaBusy = false;
}

// Moving about

async function openVideo(video) {
  const [facts, { state, claims }] = await Promise.all([get("video", { video }), post("state", { video, by: model.by })]);
  const clock = new Clock(facts.clock);
  Object.assign(model, { video, facts, clock, claims, selected: null, range: null, isStepping: true, cursor: clock.inside(clock.first + 1) });
  adopt(state);
  view.openVideo();
}

async function select(mark) {
  viewer.stop();
  if (mark.video !== model.video) await openVideo(mark.video);
  const selected = model.state.marks.find((each) => idOf(each) === idOf(mark)) ?? null;
  Object.assign(model, { selected, isStepping: !selected, cursor: selected?.post ?? model.clock.inside(mark.post) });
  viewer.shownAt = seen = null;
  view.drawAll();
  view.list.reveal();
  if (!claimed || claimed[0] !== mark.video || claimed[1] > mark.pre || claimed[2] < mark.post) claimed = [mark.video, mark.pre, mark.post];
}

function seek(frame) {
  if (!model.state) return;
  viewer.stop();
  Object.assign(model, { cursor: model.clock.inside(frame), isStepping: true });
  view.drawPlace();
}

function step(frames) {
  const { selected, isStepping, cursor } = model;
  // From the two ends of a gradual, a step goes into it from the end on that side.
  const isApart = selected && !isStepping && selected.post - selected.pre > 1 && !viewer.playing;
  seek(isApart && frames < 0 ? selected.pre + 1 : cursor + frames);
}

function neighbour(direction) {
  const { listed, cursor } = model;
  const place = placeInList();
  if (byId("order").value === "time" && !isInSight()) {
    return direction > 0 ? listed.find((mark) => mark.post >= cursor) : listed.findLast((mark) => mark.post <= cursor);
  }
  return listed[place + direction];
}

/** Of these stretches, each `[video, first, last]`, the first that no other reviewer has. */
async function claim(options) {
  const { taken } = options.length ? await post("claim", { by: model.by, options: options.slice(0, 200) }) : { taken: null };
  if (taken !== null) claimed = options[taken];
  else if (options.length) view.tell("Others are working on all that is left.");
  return taken;
}

async function advance() {
  const place = placeInList();
  const isDue = byId("filter").value === "disputed" ? (mark) => mark.disputed : isOpen;
  const due = [...model.listed.slice(place + 1), ...model.listed.slice(0, Math.max(0, place))].filter(isDue);
  const taken = await claim(due.map((mark) => [mark.video, mark.pre, mark.post]));
  if (taken !== null) await select(due[taken]);
  return taken !== null;
}

async function nextUnchecked() {
  const size = Math.ceil(STRETCH_SECONDS * model.clock.rate);
  const parts = unchecked().flatMap(([first, last]) => {
    const starts = Array.from({ length: Math.ceil((last - first + 1) / size) }, (_, at) => first + at * size);
    return starts.map((start) => [model.video, start, Math.min(last, start + size - 1)]);
  });
  const taken = await claim(parts);
  if (taken === null) return;
  handed = parts[taken];
  model.range = null;
  seek(parts[taken][1]);
}

async function begin(video) {
  await openVideo(video);
  relist();
  if (await advance()) return;
  const first = model.listed.find((mark) => mark.video === video);
  if (first) await select(first);
  else view.drawAll();
}

function played(frame, playing) {
  if (!playing.isLoop) Object.assign(model, { cursor: frame, isStepping: true });
  view.drawPlace();
}

function play(isLoop) {
  const { selected, cursor, clock, facts } = model;
  const wasOn = viewer.playing?.isLoop === isLoop || (viewer.playing && !isLoop);
  const reach = facts.hasVideo ? Math.round(clock.rate) : CONTEXT;
  const [pre, after] = isInSight() ? [selected.pre, selected.post] : [cursor - 1, cursor];
  const ends = isLoop ? [pre - reach, after + reach] : [cursor < clock.stop - 1 ? cursor : clock.first, clock.stop];
  if (wasOn) viewer.stop();
  else viewer.play(...ends.map((frame) => clock.inside(frame)), Number(byId("speed").value), isLoop);
  view.drawPlace();
}

function setRange(first, last) {
  model.range = first === null ? null : [first, last].map((frame) => model.clock.inside(frame));
  view.drawPlace();
}

const shownEnds = () => (model.selected && !model.isStepping ? [model.selected.pre, model.selected.post] : [model.cursor - 1, model.cursor]);

// Editing

async function save(edit) {
  const { video, by, state } = model;
  byId("saved").textContent = "Saving…";
  try {
    adopt(await post("edit", { video, by, token: state.token, edit }));
    byId("saved").textContent = "Saved";
  } catch (error) {
    byId("saved").textContent = "Not saved";
    model.threshold = state.threshold;
    if (error.status === 409) adopt((await post("state", { video, by })).state);
    throw error;
  } finally {
    view.drawAll();
  }
}

function mustHaveSeen() {
  if (viewer.playing && !viewer.playing.isLoop) {
    seek(model.cursor);
    throw new Error("Paused. Look at the pictures, and press again.");
  }
  if (seen && seen === idOf(model.selected) && !model.isStepping) return;
  if (!viewer.playing && (viewer.shownAt === null || (!model.isStepping && performance.now() - viewer.shownAt < SEEN_MS))) {
    throw new Error("That came before the pictures did, so it was not taken. Look, and press again.");
  }
}

/** Record a verdict on a mark. Without one, the ends say whether it is a cut. */
async function judge(mark, { verdict, kind = mark.kind, pre = mark.pre, post: end = mark.post, ...more } = {}) {
  const { clock } = model;
  if (!Number.isInteger(pre + end) || pre < clock.first || end >= clock.stop) {
    view.drawSelection();
    throw new Error(`The ends must lie within frames ${clock.first} to ${clock.stop - 1}.`);
  }
  verdict ??= kind === "ignore" ? "unsure" : end - pre === 1 ? "sharp" : "gradual";
  if (verdict === "sharp") kind = "sharp";
  else if (verdict === "gradual" && ["sharp", "unknown"].includes(kind)) kind = "gradual";
  const candidate = [model.facts.id, ...mark.key.slice(0, 2)];
  await save({ candidate, twin: mark.key[2], verdict, kind, pre_frame: pre, post_frame: end, ...more });
}

async function answer(verdict, fields) {
  const { selected, cursor, isStepping, listed } = model;
  const isAt = (mark) => mark.video === model.video && mark.pre < cursor && cursor <= mark.post;
  const other = isStepping && !(selected && isAt(selected)) && listed.find(isAt);
  if (other || (selected && !isInSight())) {
    await select(other || selected);
    return view.tell("This is the selected transition. Press again to answer it.");
  }
  if (!selected) return;
  mustHaveSeen();
  await judge(selected, { verdict, ...fields });
  if (!model.selected.disputed) await advance();
}

async function reshape(fields) {
  if (!model.selected) return;
  mustHaveSeen();
  await judge(model.selected, fields);
  await select(model.selected);
  seen = idOf(model.selected);
}

/** An end that is moved past the other pushes it along. */
function moveEnd(end, frame) {
  const { pre, post: after } = model.selected;
  return reshape(end === "pre" ? { pre: frame, post: Math.max(after, frame + 1) } : { pre: Math.min(pre, frame - 1), post: frame });
}

function resize(mark, start, stop) {
  const isRange = mark.kind === "ignore";
  act(async () => {
    await judge(mark, isRange ? { pre: Math.min(start, stop - 1), post: stop - 1 } : { pre: start - 1, post: stop });
    await select(mark);
  });
}

async function makeCut() {
  const { selected, isStepping, cursor, video } = model;
  if (!selected) return;
  if (isStepping) return reshape({ kind: "sharp", pre: cursor - 1, post: cursor });
  if (selected.post - selected.pre === 1) return answer("sharp");
  seek((await get("cut", { video, pre: selected.pre, post: selected.post })).frame);
  view.drawSelection();
  view.tell("This is its largest change. Step if need be, then press Cut here.");
}

function setKind(kind) {
  if (kind === "sharp") return makeCut();
  if (model.selected?.post - model.selected?.pre !== 1) return reshape({ kind });
  view.drawSelection();
  throw new Error("A gradual transition needs blended frames. First move Start and End apart.");
}

async function add(kind, pre, end) {
  const { state, threshold, video } = model;
  const meets = (mark) => mark.kind !== "ignore" && mark.pre < end && pre < mark.post;
  const isSame = (mark) => meets(mark) && mark.pre === pre && mark.post === end;
  // Over a transition that somebody has accepted, it is an opinion on that one, so that a difference shows.
  let mark = kind !== "ignore" && (state.marks.find((each) => meets(each) && isTransition(each)) ?? state.marks.find(isSame));
  if (mark && !isSame(mark) && kind === "sharp" && stands(mark, threshold)) {
    await select(mark);
    throw new Error("That lies within this transition. Move its ends, or reject it, first.");
  }
  const added = !mark;
  const twins = state.marks.filter(({ key }) => key[0] === pre && key[1] === end);
  mark ||= { video, key: [pre, end, Math.max(-1, ...twins.map(({ key }) => key[2])) + 1], pre, post: end };
  await judge(mark, { kind, pre, post: end, added });
  model.range = null;
  await select(mark);
  seen = idOf(mark);
}

function markedRange() {
  if (model.range) return model.range;
  throw new Error("First mark a range: press In and Out, or drag along the thin lane of the timeline.");
}

async function check() {
  const { range, cursor, state, threshold, facts } = model;
  const gap = unchecked().find(([first, last]) => first <= cursor && cursor <= last);
  if (!range && !gap) throw new Error("This frame is checked already. Press Next unchecked.");
  // Never further back than the stretch that this reviewer was handed.
  const own = handed?.[0] === model.video && handed[1] <= cursor ? handed[1] : 0;
  const [first, last] = range ?? [Math.max(gap[0], own), cursor];
  const confirmed = state.marks.filter((mark) => isOpen(mark) && stands(mark, threshold) && first <= mark.post && mark.post <= last);
  await save({ video: facts.id, verdict: "checked", pre_frame: first, post_frame: last, standing: confirmed.map((mark) => [mark.kind, mark.pre, mark.post]) });
  setRange(null);
  if (view.left.frames) view.tell(`Frames ${first} to ${last} are now checked, with all that stands in them. Undo takes it back.`);
}

async function retrace(verdict) {
  const edit = model.state[verdict];
  if (!edit) return;
  await save({ verdict });
  if (edit.key) await select({ video: edit.video, key: edit.key, pre: edit.frame - 1, post: edit.frame });
  else if (edit.video !== null && edit.video !== model.video) await begin(edit.video);
}

function setPurpose(isForTruth) {
  model.isForTruth = isForTruth;
  sessionStorage.setItem("purpose", isForTruth ? "truth" : "edit");
  view.drawAll();
}

// These need no server, so they work at any moment, and repeat while their key is held.
const moves = {
  back: ({ shiftKey }) => step(shiftKey ? -10 : -1),
  forward: ({ shiftKey }) => step(shiftKey ? 10 : 1),
  previous: () => neighbour(-1) && act(() => select(neighbour(-1))),
  next: () => neighbour(1) && act(() => select(neighbour(1))),
  zoomIn: () => timeline.zoom(2),
  zoomOut: () => timeline.zoom(0.5),
  zoomAll: () => timeline.zoom(0),
  start: () => seek(0),
  end: () => seek(Infinity),
};
const nudge = (end, frames) => () => model.selected && moveEnd(end, model.selected[end] + frames);
const actions = {
  accept: () => answer(),
  reject: () => answer("none"),
  unsure: () => answer("unsure"),
  sharp: makeCut,
  gradual: () => (model.selected?.post - model.selected?.pre === 1 ? setKind("gradual") : answer("gradual", model.selected?.kind === "ignore" && { kind: "gradual" })),
  ...Object.fromEntries(["dissolve", "fade", "wipe"].map((kind) => [kind, () => setKind(kind)])),
  settle() {
    const [verdict, kind, pre, end] = model.selected.opinions.find((opinion) => opinion[4] === model.by);
    return judge(model.selected, { verdict, kind, pre, post: end, settles: true });
  },
  startHere: () => model.selected && moveEnd("pre", shownEnds()[0]),
  endHere: () => model.selected && moveEnd("post", shownEnds()[1]),
  startEarlier: nudge("pre", -1),
  startLater: nudge("pre", 1),
  endEarlier: nudge("post", -1),
  endLater: nudge("post", 1),
  addCut() {
    const [left, right] = shownEnds();
    if (right - left > 1) throw new Error("Step until the cut lies between the two pictures, and press again.");
    mustHaveSeen();
    return add("sharp", model.cursor - 1, model.cursor);
  },
  rangeIn: () => setRange(shownEnds()[0], Math.max(model.range?.[1] ?? 0, shownEnds()[1])),
  rangeOut: () => setRange(Math.min(model.range?.[0] ?? Infinity, shownEnds()[0]), shownEnds()[1]),
  dropRange: () => setRange(null),
  addGradual: () => add("dissolve", ...markedRange()),
  ignore: () => add("ignore", ...markedRange()),
  check: () => model.isForTruth && check(),
  async uncheck() {
    await save({ video: model.facts.id, verdict: "unchecked", pre_frame: markedRange()[0], post_frame: markedRange()[1] });
    setRange(null);
  },
  unchecked: () => model.isForTruth && nextUnchecked(),
  undo: () => retrace("undo"),
  redo: () => retrace("redo"),
  play: () => play(false),
  loop: () => play(true),
  forEdit: () => setPurpose(false),
  forTruth: () => setPurpose(true),
  help: () => byId("help").showModal(),
  export: () => showExport(model.video),
  onward: () => (view.nextVideo < 0 ? showExport(model.video) : begin(view.nextVideo)),
};
const keys = {
  g: "gradual", d: "dissolve", f: "fade", w: "wipe", ",": "startEarlier", ".": "startLater", "<": "endEarlier", ">": "endLater",
  Escape: "dropRange", Home: "start", End: "end",
};

function run(name, event) {
  if (!model.state) return;
  if (moves[name]) moves[name](event);
  // The second click of a double click, or a held key, would land on the next candidate.
  else if (!event.repeat && (!(event.detail > 1) || name === "undo" || name === "redo")) act(actions[name]);
}

for (const button of document.querySelectorAll("[data-do]")) {
  const own = button.dataset.keys?.split(" ") ?? [];
  for (const key of own) keys[key === "Space" ? " " : key] = button.dataset.do;
  if (own.length && !button.ariaLabel) button.append(element("kbd", "", own[0].length > 1 ? own[0] : own[0].toUpperCase()));
  button.addEventListener("mousedown", (event) => event.preventDefault()); // or Space would press it again
  button.addEventListener("click", (event) => run(button.dataset.do, event));
}

document.addEventListener("keydown", (event) => {
  const key = keyName(event);
  const isForControl = event.target.matches("input, select") || (event.target.matches("button") && [" ", "Enter"].includes(key));
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(key));
  const isTyped = event.getModifierState("AltGraph"); // as [ and ] are on many layouts
  if (isForControl || (isShortcut && !isTyped) || document.querySelector("dialog[open]") || !keys[key]) return;
  event.preventDefault();
  run(key === "z" && event.shiftKey ? "redo" : keys[key], event);
});

function onChange(id, action) {
  byId(id).addEventListener("change", ({ target }) => {
    const { value } = target;
    target.blur();
    act(() => action(value));
  });
}

onChange("videos", (value) => {
  if (isQueue()) byId("order").value = "time";
  return begin(Number(value));
});
onChange("kind", setKind);
onChange("pre", (value) => moveEnd("pre", value ? Number(value) : NaN));
onChange("post", (value) => moveEnd("post", value ? Number(value) : NaN));
onChange("threshold", (value) => save({ verdict: "threshold", threshold: Number(value) }));
onChange("filter", () => view.drawAll());
onChange("order", async () => {
  model.selected = null;
  view.drawAll();
  if (!(await advance()) && model.listed.length) await select(model.listed[0]);
});
onChange("speed", (value) => {
  const { playing } = viewer;
  if (playing) viewer.play(playing.isLoop ? playing.first : playing.frame, playing.last, Number(value), playing.isLoop);
});
onChange("by", async (value) => {
  byId("by").value = model.by = value.trim() || model.by;
  sessionStorage.setItem("by", model.by);
  await begin(model.video);
});
byId("threshold").addEventListener("input", ({ target }) => {
  model.threshold = Number(target.value);
  view.drawAll();
});
byId("reload").addEventListener("click", () => location.reload());
byId("stopped").addEventListener("cancel", (event) => event.preventDefault());

// Seeing the others

let isCutOff = false;

async function poll() {
  const { video, by, state } = model;
  try {
    if (claimed) await post("claim", { by, options: [claimed] });
    const news = await post("state", { video, by, token: state.token });
    if (isBusy || model.state !== state || model.threshold !== state.threshold) return;
    const hasChanged = isCutOff || news.state || JSON.stringify(news.claims) !== JSON.stringify(model.claims);
    const before = JSON.stringify(model.selected);
    model.claims = news.claims;
    if (news.state) adopt(news.state);
    if (before !== JSON.stringify(model.selected)) viewer.shownAt = seen = null;
    if (isCutOff) view.tell(null);
    if (isCutOff) viewer.pictures.forgetFailures();
    isCutOff = false;
    if (hasChanged) view.drawAll();
  } catch (error) {
    isCutOff = true;
    fail(error);
  }
}

byId("by").value = model.by;
if (review.isMined) Object.assign(byId("order"), { value: "mined" }).selectedOptions[0].hidden = false;
await act(() => begin(review.first));
setInterval(() => model.state && !isBusy && poll(), POLL_MS);
