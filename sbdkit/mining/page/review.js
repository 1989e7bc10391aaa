const $ = (id) => document.getElementById(id);
const VERDICTS = { n: "none", s: "sharp", g: "gradual", u: "unsure" };

const { name, by, columns, candidates } = await (await fetch("candidates")).json();
let view = null; // the candidate on show: its place in the list, its sheet, and its ends as places in the strip
let paused = false;
let work = Promise.resolve();

function say(text, isProblem = false) {
  $("message").textContent = text;
  $("message").className = isProblem ? "problem" : "";
}

// Actions take turns, so that a quick key never lands on the candidate before.
function enqueue(action) {
  work = work.then(action).catch((error) => say(error.message, true));
}

async function send(route, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(route, options).catch(() => {
    throw new Error("Not saved: sbdkit review is no longer running.");
  });
  if (!response.ok) throw new Error(`Not saved: ${await response.text()}`);
  return response.json();
}

function loadSheet(candidate) {
  const sheet = new Image();
  sheet.src = `frames/${candidate.position}.jpg`;
  return sheet.decode().then(() => sheet, () => null);
}

function draw(canvas, tile, scale = 1) {
  const { sheet, candidate } = view;
  if (!sheet) return canvas.getContext("2d").reset();
  const width = sheet.width / columns;
  const height = sheet.height / Math.ceil(candidate.frames.length / columns);
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  const [left, top] = [(tile % columns) * width, Math.floor(tile / columns) * height];
  canvas.getContext("2d").drawImage(sheet, left, top, width, height, 0, 0, canvas.width, canvas.height);
}

// How much each frame of the strip differs from the next, where that is its neighbour in the video.
function measureChanges() {
  const { frames } = view.candidate;
  const pixels = frames.map((_, tile) => {
    const canvas = new OffscreenCanvas(1, 1);
    draw(canvas, tile, 0.2);
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  });
  return frames.map((frame, tile) =>
    frames[tile + 1] === frame + 1
      ? pixels[tile].reduce((sum, value, at) => sum + Math.abs(value - pixels[tile + 1][at]), 0)
      : -1,
  );
}

function likeliestCut() {
  const between = view.changes.slice(view.pre, view.post);
  return view.pre + between.indexOf(Math.max(...between));
}

function stripFrame(frame, tile) {
  const figure = document.createElement("figure");
  draw(figure.appendChild(document.createElement("canvas")), tile, 0.6);
  figure.appendChild(document.createElement("figcaption")).textContent = frame;
  figure.classList.toggle("neighbour", view.candidate.neighbours.some(([pre, post]) => pre <= frame && frame <= post));
  figure.onclick = () => (tile - view.pre <= view.post - tile ? setEnds(tile, view.post) : setEnds(view.pre, tile));
  return figure;
}

// An end that meets the other pushes it along.
function moveEnd(second, step) {
  if (second) setEnds(Math.min(view.pre, view.post + step - 1), view.post + step);
  else setEnds(view.pre + step, Math.max(view.post, view.pre + step + 1));
}

function setEnds(pre, post) {
  const { frames } = view.candidate;
  if (pre < 0 || post >= frames.length) return;
  Object.assign(view, { pre, post });
  draw($("pre"), pre);
  draw($("post"), post);
  $("pre-caption").textContent = `Last clean frame of the old shot: ${frames[pre]}`;
  $("post-caption").textContent = `First clean frame of the new shot: ${frames[post]}`;
  const cut = likeliestCut();
  [...$("strip").children].forEach((figure, tile) => {
    const marks = { pre: tile === pre, post: tile === post, inside: pre < tile && tile < post, cut: tile === cut };
    for (const [mark, applies] of Object.entries(marks)) figure.classList.toggle(mark, applies);
  });
}

async function show(place) {
  const candidate = candidates[place];
  if (!candidate) return;
  const { frames, answer, score } = candidate;
  view = { place, candidate, sheet: await loadSheet(candidate), tile: 0 };
  view.changes = measureChanges();
  $("strip").replaceChildren(...frames.map(stripFrame));
  const ends = answer ?? candidate;
  setEnds(frames.findLastIndex((frame) => frame <= ends.pre_frame), frames.findIndex((frame) => frame >= ends.post_frame));
  const answered = candidates.filter((each) => each.answer).length;
  Object.assign($("bar"), { value: answered, max: candidates.length });
  $("count").textContent = `${answered} of ${candidates.length} answered`;
  $("title").textContent = `${place + 1}. ${candidate.video}`;
  $("about").textContent = `proposed as ${candidate.kind}` + (score === null ? "" : `, score ${score.toFixed(2)}`);
  $("given").textContent = answer ? `${answer.verdict}, by ${answer.by}` : "";
  if (!view.sheet) say("The frames of this candidate are missing.", true);
  if (candidates[place + 1]) loadSheet(candidates[place + 1]);
}

function nextOpen(from) {
  const later = candidates.findIndex((each, place) => place >= from && !each.answer);
  return later >= 0 ? later : candidates.findIndex((each) => !each.answer);
}

async function answer(verdict) {
  const { candidate, place, sheet } = view;
  if (!sheet && verdict !== "unsure") throw new Error("Without its frames, a candidate can only be unsure.");
  const [pre, post] = verdict === "sharp" ? [likeliestCut(), likeliestCut() + 1] : [view.pre, view.post];
  const ends = [candidate.frames[pre], candidate.frames[post]];
  candidate.answer = (await send("answer", { position: candidate.position, verdict, ends })).answer;
  const next = nextOpen(place);
  if (verdict === "gradual" && ends[1] === ends[0] + 1) {
    say("Saved, but training needs a gradual's extent: move the ends apart and press G again.", true);
    return show(place);
  }
  say(`Saved ${place + 1} as ${verdict}.` + (next < 0 ? " All are answered: stop sbdkit review with Ctrl-C." : ""));
  await show(next < 0 ? place : next);
}

async function undo() {
  const { position, answer } = await send("undo", {});
  const place = candidates.findIndex((each) => each.position === position);
  if (place < 0) return say("Nothing to undo.");
  candidates[place].answer = answer;
  say(`Took back the answer to ${place + 1}.`);
  await show(place);
}

function actionFor(key, shift) {
  if (key in VERDICTS) return () => answer(VERDICTS[key]);
  return {
    z: undo,
    " ": () => (paused = !paused),
    arrowup: () => show(view.place - 1),
    arrowdown: () => show(view.place + 1),
    arrowleft: () => moveEnd(shift, -1),
    arrowright: () => moveEnd(shift, 1),
  }[key];
}

function play() {
  const { frames, rate } = view.candidate;
  if (!paused) {
    draw($("clip"), view.tile);
    $("clip-caption").textContent = `Frame ${frames[view.tile]}`;
    view.tile = (view.tile + 1) % frames.length;
  }
  // The rest at the end keeps the jump back to the start from looking like a cut.
  setTimeout(play, view.tile ? (1000 * (frames[view.tile] - frames[view.tile - 1])) / rate : 500);
}

$("name").textContent = name;
$("reviewer").textContent = `as ${by}`;
await show(Math.max(0, nextOpen(0)));
play();

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const action = actionFor(key, event.shiftKey);
  if (!action || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) enqueue(action);
});
for (const button of document.querySelectorAll("button")) {
  button.onclick = () => enqueue(actionFor(button.dataset.key, false));
}
