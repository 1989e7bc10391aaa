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
      board.classList.toggle("unchosen", at !== chosen);
      buttons[at].setAttribute("aria-pressed", at === chosen);
    });
  buttons.forEach((button, at) => button.addEventListener("click", () => show(at)));
  boards[0].before(element("div", "tabs", ...buttons));
  show(0);
}

/** By a click on a heading: names from A and numbers from the highest, then the other way. */
function makeSortable(table) {
  const [headings, body] = [[...table.tHead.lastElementChild.cells], table.tBodies[0]];
  if (!body || body.rows.length < 2) return;
  const names = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    const text = (row) => row.cells[column].textContent.trim();
    const number = (row) => (column ? parseFloat(text(row).replace(/^</, "")) : NaN);
    const button = element("button", "sort", heading.textContent);
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const isRising = heading.ariaSort ? heading.ariaSort === "descending" : !column;
      const rows = [...body.rows].sort(
        (one, other) =>
          (text(one) === "-") - (text(other) === "-") ||
          (isRising ? 1 : -1) * (number(one) - number(other) || names.compare(text(one), text(other))),
      );
      body.append(...rows);
      headings.forEach((each) => (each.ariaSort = null));
      heading.ariaSort = isRising ? "ascending" : "descending";
    });
  });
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

function filmStrip(error, video) {
  if (video.is_gone) return element("p", "note", "No picture: the video is no longer where it was.");
  if (error.strip === null) return element("p", "note", "No picture of this one is in the page.");
  const [pre, post] = error.span;
  const strip = new FilmStrip().show(error.frames, { classOf: (frame) => (frame >= pre && frame <= post ? "within" : "") });
  strip.paintSheet(data.strips[error.strip]);
  return strip.node;
}

function errorCard(error, review) {
  const isMiss = error.type === "miss";
  const facts = [error.kind, review.timelines[error.video].video, `frames ${error.span.join(" to ")}`];
  if (error.is_repeat) facts.unshift("a second detection of a transition that was found");
  if (error.score !== null) facts.push(`${isMiss ? "best candidate nearby" : "score"} ${error.score}`);
  const caption = element("figcaption", "", element("b", "", isMiss ? "Miss" : "False alarm"), ` · ${facts.join(" · ")}`);
  return element("figure", `card error ${error.type}`, caption, filmStrip(error, review.timelines[error.video]));
}

function addReview(board, review) {
  board.append(document.getElementById("review").content.cloneNode(true));
  const [views, list, gallery, more, count] = [".review", ".timelines", ".gallery", ".more", "output"].map((name) => board.querySelector(name));
  const filters = Object.fromEntries([...views.querySelectorAll("select")].map((select) => [select.name, select]));
  const lines = review.timelines.map((video) => timeline(video, review.runs));
  review.runs.forEach((run, at) => filters.run.add(new Option(run, at)));
  review.timelines.forEach((video, at) => filters.video.add(new Option(video.video, at)));
  new Set(review.errors.map((error) => error.kind).sort()).forEach((kind) => filters.kind.add(new Option(kind)));

  let chosen = [];
  const showMore = () => {
    const next = chosen.slice(gallery.childElementCount, gallery.childElementCount + PAGE_SIZE);
    gallery.append(...next.map((error) => errorCard(error, review)));
    more.hidden = gallery.childElementCount === chosen.length;
    const total = `${chosen.length} ${chosen.length === 1 ? "error" : "errors"} of ${review.runs[filters.run.value]}`;
    count.value = more.hidden ? total : `The first ${gallery.childElementCount} of ${total}`;
  };
  const refresh = () => {
    const active = Object.values(filters).filter((select) => select.value !== "");
    chosen = review.errors.filter((error) => active.every(({ name, value }) => String(error[name]) === value));
    const errors = review.timelines.map(({ runs }) => runs[filters.run.value]).map((run) => run.miss.length + run["false-alarm"].length);
    const mostFirst = (one, other) => errors[other] - errors[one] || one - other;
    chosen.sort((one, other) => mostFirst(one.video, other.video));
    list.append(...[...lines.keys()].sort(mostFirst).map((at) => lines[at]));
    gallery.replaceChildren();
    showMore();
  };
  views.addEventListener("change", refresh);
  more.addEventListener("click", showMore);
  refresh();
  const jump = element("button", "jump", "See the errors ↓");
  jump.addEventListener("click", () => views.scrollIntoView());
  board.prepend(jump);

  lines.forEach((line, at) => {
    line.addEventListener("click", () => {
      filters.video.value = at;
      refresh();
      filters.video.form.scrollIntoView();
    });
  });
  if (review.videos_left_out) {
    board.querySelector(".left-out").append(`${review.videos_left_out} more, with fewer errors, are left out.`);
  }
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  folded.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
document.querySelectorAll("table").forEach(makeSortable);
document.querySelectorAll("article").forEach(addTabs);
document.querySelectorAll(".board").forEach((board, at) => data.boards[at] && addReview(board, data.boards[at]));
