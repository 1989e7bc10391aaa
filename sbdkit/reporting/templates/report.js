import { element } from "web/dom.js";
import { FilmStrip } from "web/strip.js";
import { Timeline } from "web/timeline.js";

const PAGE_SIZE = 40;
const data = JSON.parse(document.getElementById("review-data").textContent);

function addTabs(article) {
  const boards = [...article.querySelectorAll(".board")];
  if (boards.length < 2) return;
  const buttons = boards.map((board) => element("button", "", board.dataset.protocol));
  const show = (chosen) =>
    boards.forEach((board, at) => {
      board.hidden = at !== chosen;
      buttons[at].setAttribute("aria-pressed", at === chosen);
    });
  buttons.forEach((button, at) => button.addEventListener("click", () => show(at)));
  boards[0].before(element("div", "tabs", ...buttons));
  show(0);
}

function track(label, frames, spansByType) {
  const types = ["ignored", "reference", "hit", "miss", "false-alarm"];
  const spans = types.flatMap((colour) => (spansByType[colour] ?? []).map(([start, stop]) => ({ start, stop, colour })));
  const line = new Timeline();
  line.setFrames(0, frames);
  line.setLanes([{ height: 14, spans }]);
  return [element("span", "", label), line.node];
}

function timeline(video, runs) {
  const tracks = video.runs.flatMap((marks, at) => track(runs[at], video.frames, marks));
  const title = element("b", "", video.video, " ", element("span", "", `${video.frames} frames`));
  return element("button", "timeline", title, ...track("reference", video.frames, video), ...tracks);
}

function filmStrip(error) {
  if (error.strip === null) return element("p", "note", "No picture of this one is in the page.");
  const [pre, post] = error.span;
  const strip = new FilmStrip().show(error.frames, { classOf: (frame) => (frame >= pre && frame <= post ? "within" : "") });
  strip.paintSheet(data.strips[error.strip]);
  return strip.node;
}

function errorCard(error, review) {
  const isMiss = error.type === "miss";
  const facts = [error.kind, review.timelines[error.video].video, `frames ${error.span.join(" to ")}`];
  if (error.score !== null) facts.push(`${isMiss ? "best candidate nearby" : "score"} ${error.score}`);
  const caption = element("figcaption", "", element("b", "", isMiss ? "Miss" : "False alarm"), ` · ${facts.join(" · ")}`);
  return element("figure", `card error ${error.type}`, caption, filmStrip(error));
}

function addReview(board, review) {
  board.append(document.getElementById("review").content.cloneNode(true));
  const [form, gallery, more] = [".filters", ".gallery", ".more"].map((name) => board.querySelector(name));
  const filters = form.elements;
  review.runs.forEach((run, at) => filters.run.add(new Option(run, at)));
  review.timelines.forEach((video, at) => filters.video.add(new Option(video.video, at)));
  new Set(review.errors.map((error) => error.kind).sort()).forEach((kind) => filters.kind.add(new Option(kind)));

  let chosen = [];
  const showMore = () => {
    const next = chosen.slice(gallery.childElementCount, gallery.childElementCount + PAGE_SIZE);
    gallery.append(...next.map((error) => errorCard(error, review)));
    more.hidden = gallery.childElementCount === chosen.length;
  };
  const refresh = () => {
    const active = [...form.querySelectorAll("select")].filter((select) => select.value !== "");
    chosen = review.errors.filter((error) => active.every(({ name, value }) => String(error[name]) === value));
    form.querySelector("output").value = `${chosen.length} ${chosen.length === 1 ? "error" : "errors"}`;
    gallery.replaceChildren();
    showMore();
  };
  form.addEventListener("change", refresh);
  more.addEventListener("click", showMore);
  refresh();
  const jump = element("button", "jump", "See the errors ↓");
  jump.addEventListener("click", () => board.querySelector(".legend").scrollIntoView());
  board.prepend(jump);

  review.timelines.forEach((video, at) => {
    board.querySelector(".timelines").appendChild(timeline(video, review.runs)).addEventListener("click", () => {
      filters.video.value = at;
      refresh();
      form.scrollIntoView();
    });
  });
  if (review.videos_left_out) {
    board.querySelector(".left-out").append(`${review.videos_left_out} more, with fewer errors, are left out.`);
  }
}

document.querySelectorAll("article").forEach(addTabs);
document.querySelectorAll(".board").forEach((board, at) => data.boards[at] && addReview(board, data.boards[at]));
