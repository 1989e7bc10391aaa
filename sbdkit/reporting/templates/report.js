"use strict";

const PAGE_SIZE = 40;
const SVG = "http://www.w3.org/2000/svg";
const data = JSON.parse(document.getElementById("review-data").textContent);

// Names from users' files only ever enter the page as text nodes.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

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
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${frames} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  for (const type of ["ignored", "reference", "hit", "miss", "false-alarm"]) {
    if (!spansByType[type]?.length) continue;
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("class", type);
    path.setAttribute("d", spansByType[type].map(([pre, post]) => `M${pre} 0H${post}V1H${pre}Z`).join(""));
  }
  return [element("span", "", label), svg];
}

function timeline(video, runs) {
  const tracks = video.runs.flatMap((marks, at) => track(runs[at], video.frames, marks));
  const title = element("b", "", video.video, " ", element("span", "", `${video.frames} frames`));
  return element("button", "timeline", title, ...track("reference", video.frames, video), ...tracks);
}

function filmStrip(error) {
  if (error.strip === null) return element("p", "note", "No picture of this one is in the page.");
  const [pre, post] = error.span;
  const image = element("img");
  image.src = data.strips[error.strip];
  image.alt = `Frames ${error.frames.join(", ")}`;
  const numbers = error.frames.map((frame) => element("li", frame >= pre && frame <= post ? "within" : "", frame));
  return element("div", "strip", image, element("ol", "", ...numbers));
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
