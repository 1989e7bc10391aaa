// Drawing the model.

import { byId, counted, element } from "web/dom.js";
import { between, decodeScores, Timeline } from "web/timeline.js";
import { address, Pictures, review } from "./api.js";
import { List } from "./list.js";
import { colourOf, explain, isTransition, kindName, KINDS, standing, stands } from "./marks.js";
import { claimOn, isQueue, model, placeInList, relist, workLeft } from "./model.js";
import { CONTEXT, Viewer } from "./viewer.js";

export const control = (name) => document.querySelector(`[data-do="${name}"]`);

/** Whether the selected mark is what the pictures or the strip show, so that it can be judged. */
export function isInSight() {
  const { selected, cursor } = model;
  return selected !== null && cursor >= selected.pre - CONTEXT && cursor <= selected.post + CONTEXT;
}

export class View {
  #note = null;
  #wantedThumbnails = [];
  #isCollecting = false;

  constructor({ select, seek, resize, setRange, played, fail }) {
    const onLoad = () => this.#loadThumbnails();
    this.viewer = new Viewer({ onPick: seek, onPlayed: played, onLoad, onProblem: fail });
    this.timeline = new Timeline({ onSeek: seek, onSelect: select, onResize: resize, onRange: setRange });
    this.list = new List(byId("list"), (mark) => this.#cells(mark), select);
    byId("timeline").append(this.timeline.node);
    for (const kind of KINDS) byId("legend").appendChild(element("b", "", ` ▮ ${kindName(kind)}`)).style.color = `var(--${kind})`;
    review.videos.forEach((id, at) => byId("videos").add(new Option(id, at)));
    byId("videos").hidden = review.videos.length < 2;
    byId("title").hidden = review.videos.length > 1;
  }

  openVideo() {
    const { video, facts, clock, state } = model;
    document.title = `${facts.id} · sbdkit review`;
    Object.assign(byId("title"), { textContent: facts.id, title: facts.id });
    byId("videos").value = video;
    this.viewer.open(video, clock, facts.hasVideo);
    this.scores = decodeScores(facts.scores);
    this.thumbnails?.want([]);
    const addressOf = (key) => address("thumbnail", { video, frame: key.split(" ")[0], slack: key.split(" ")[1] });
    this.thumbnails = new Pictures(400, addressOf, () => this.timeline.draw());
    this.timeline.setFrames(clock.first, clock.stop);
    // Start where single transitions can be told apart.
    this.timeline.look(clock.first, (clock.stop - clock.first) * Math.min(1, 100 / state.marks.length));
  }

  /** A note stays until the next action. Without one, the box says what to do next. */
  tell(text, isProblem = false) {
    this.#note = text ? { text, isProblem } : null;
    if (model.state) this.#drawMessage();
    else Object.assign(byId("message"), { className: "problem" }).firstChild.textContent = text;
  }

  drawAll() {
    const { state, threshold, isForTruth } = model;
    relist();
    this.left = workLeft();
    this.#drawProgress();
    this.#drawLanes();
    this.#drawMessage();
    control("forEdit").setAttribute("aria-pressed", !isForTruth);
    control("forTruth").setAttribute("aria-pressed", isForTruth);
    for (const name of ["check", "unchecked"]) control(name).hidden = !isForTruth;
    for (const name of ["undo", "redo"]) control(name).disabled = !state[name];
    Object.assign(byId("threshold"), { value: threshold ?? 0, disabled: state.marks.every((mark) => mark.score === null) });
    byId("threshold-value").value = threshold?.toFixed(2) ?? "none";
    state.progress.forEach((share, at) => {
      const text = `${review.videos[at]}${share ? ` · ${Math.floor(100 * share)}% checked` : ""}`;
      if (byId("videos").options[at].text !== text) byId("videos").options[at].text = text;
    });
    this.drawSelection();
  }

  drawSelection() {
    const { selected, threshold, isForTruth } = model;
    this.list.show(model.listed, placeInList());
    this.timeline.selected = selected;
    byId("verdicts").disabled = !selected;
    byId("kind").value = selected?.kind ?? "";
    for (const end of ["pre", "post"]) if (document.activeElement !== byId(end)) byId(end).value = selected?.[end] ?? "";
    const idle = ["Nothing is selected.", "Step to a missed cut, so that it lies between the two pictures, and add it with + Cut."];
    const [headline, text] = selected ? explain(selected, threshold, isForTruth) : idle;
    byId("about").replaceChildren(element("b", "", headline), ` ${text}`);
    control("settle").hidden = !selected?.disputed || !selected.opinions.some((opinion) => opinion[4] === model.by);
    this.drawPlace();
  }

  drawPlace() {
    const { selected, cursor, isStepping, range } = model;
    const { playing } = this.viewer;
    control("play").firstChild.textContent = playing && !playing.isLoop ? "Pause" : "Play";
    control("loop").setAttribute("aria-pressed", Boolean(playing?.isLoop));
    control("check").firstChild.textContent = range ? "Checked" : "Checked to here";
    control("uncheck").hidden = !range || !model.isForTruth;
    this.timeline.range = range && [range[0], range[1] + 1];
    this.timeline.moveTo(playing?.frame ?? cursor);
    if (playing) return;
    const ends = selected && !isStepping ? [selected.pre, selected.post] : [cursor - 1, cursor];
    const isRange = selected?.kind === "ignore";
    const roles = [
      ends[0] !== selected?.pre ? "The frame before" : isRange ? "First ignored frame" : "Last frame of the old shot",
      ends[1] !== selected?.post ? "The current frame" : isRange ? "Last ignored frame" : "First frame of the new shot",
    ];
    const isLongAndLeft = isStepping && selected?.post - selected?.pre > 1;
    const span = isInSight() && !isLongAndLeft ? [selected.pre, selected.post] : [cursor - 1, cursor];
    const coming = model.listed[this.list.selected + 1];
    const steps = [1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6].map((step) => cursor + step);
    const likely = isStepping ? steps : coming?.video === model.video ? [coming.pre, coming.post] : [];
    this.viewer.show(ends, roles, span, selected && [selected.pre, selected.post], likely);
  }

  #cells(mark) {
    const claim = !mark.verdict && claimOn(mark);
    const { threshold, clock } = model;
    const status = claim ? [`with ${claim.by}`, "soft"] : isQueue() && !mark.verdict ? ["open", "doubt"] : standing(mark, threshold);
    return [
      [isQueue() ? review.videos[mark.video] : clock.timecode(mark.post)],
      [kindName(mark.kind), "", colourOf(mark.kind)],
      [mark.score?.toFixed(2) ?? "", "soft"],
      status,
    ];
  }

  #drawProgress() {
    const { state, threshold, clock, isForTruth } = model;
    const { left } = this;
    const shots = 1 + state.marks.filter((mark) => stands(mark, threshold)).length;
    const share = Math.floor(100 * (1 - left.frames / (clock.stop - clock.first)));
    let parts = [counted(shots, "shot"), `${left.marks.toLocaleString("en")} doubtful left`];
    if (isForTruth) parts = [`${share}% checked`, `${counted(left.frames, "frame")} left`];
    if (isQueue()) parts = [`${state.queue.length - left.marks} of ${state.queue.length} answered`];
    if (left.disputes) parts.push(`${left.disputes} disputed`);
    byId("progress").textContent = parts.join(" · ");
  }

  #drawMessage() {
    const { isForTruth, facts, state, video } = model;
    const { left } = this;
    const isFinished = !left.disputes && !(isForTruth && !isQueue() ? left.frames : left.marks);
    const isWanted = (share, at) => (isForTruth ? share < 1 && at !== video : at > video);
    this.nextVideo = isQueue() ? -1 : state.progress.findIndex(isWanted);
    let text = isForTruth
      ? "Watch a stretch, correct what is wrong, then press Checked to here. Only what is answered or checked counts."
      : "Detections that nobody touches stand. Sort by Most doubtful first, and answer those. Each answer is saved at once.";
    if (byId("order").value === "doubt" && !isForTruth) text = "Answer the doubtful ones, in yellow. Detections that nobody touches stand. Each answer is saved at once.";
    if (isQueue()) text = `Answer each candidate; it is saved at once.${facts.hasVideo ? "" : " The video is not here, so only frames near candidates show."}`;
    if (left.disputes) text = `Reviewers disagree in ${counted(left.disputes, "place")}. Choose Disagreements above to see them.`;
    if (isFinished) {
      const done = isQueue() ? "All are answered." : isForTruth ? "This video is all checked." : "Nothing doubtful is left.";
      const next = isQueue() || isForTruth ? "save a dataset to score or train on" : "export a timeline or split the video";
      text = `${done} Next, ${this.nextVideo < 0 ? next : "go on to another video"}.`;
    }
    const box = byId("message");
    box.firstChild.textContent = this.#note?.text ?? [text, ...facts.warnings].join(" ");
    box.className = this.#note ? (this.#note.isProblem ? "problem" : "") : isFinished ? "finished" : "";
    Object.assign(control("onward"), { hidden: !isFinished || Boolean(this.#note), textContent: this.nextVideo < 0 ? "Export…" : "Next video" });
  }

  #drawLanes() {
    const { state, threshold, clock, facts, claims, video } = model;
    const spanOf = (mark) => {
      const isRange = mark.kind === "ignore";
      const isRejected = mark.verdict === "none" || mark.covered;
      return {
        ...(isRange ? { start: mark.pre, stop: mark.post + 1 } : between(mark.pre, mark.post)),
        colour: mark.disputed ? "bad" : isRejected ? "soft" : mark.verdict === "unsure" && !isRange ? "doubt" : colourOf(mark.kind),
        hollow: !isRejected && !stands(mark, threshold) && !mark.disputed,
        faint: isRejected && !mark.disputed,
        text: isRejected ? "" : `${isTransition(mark) ? "✓ " : ""}${kindName(mark.kind)}`,
        item: mark,
      };
    };
    const isShown = (mark) => byId("filter").value === "all" || mark === model.selected || stands(mark, threshold) || (mark.score ?? 1) >= threshold / 4 || (mark.verdict && !mark.implied);
    const spans = state.marks.filter(isShown).map(spanOf);
    const text = `checked by ${[state.labelledBy, ...state.checkers].filter(Boolean).join(", ")}`;
    const checked = state.checked.map(([first, last]) => ({ start: first, stop: last + 1, colour: "good", text }));
    const others = claims.filter((claim) => claim.video === video).map(({ by, first, last }) => ({ start: first, stop: last + 1, colour: "doubt", text: `${by} is here` }));
    this.timeline.setLanes([
      { height: 16, ruler: (frame) => clock.timecode(frame), rate: clock.rate },
      { height: 38, aspect: facts.aspect, pictures: (frame, slack) => this.#thumbnail(`${frame} ${slack}`) },
      { height: 22, spans },
      { height: 36, scores: this.scores, threshold, name: "score" },
      { height: 14, spans: [...checked, ...others], picksRange: true, name: checked.length ? "" : "drag here for a range", hint: "Drag here to mark a range" },
      { height: 12, overview: model.isForTruth ? checked : spans.filter((span) => !span.hollow && !span.faint), hint: "The whole video" },
    ]);
  }

  #thumbnail(key) {
    if (!this.#isCollecting) {
      this.#isCollecting = true;
      this.#wantedThumbnails = [];
      queueMicrotask(() => {
        this.#isCollecting = false;
        this.#loadThumbnails();
      });
    }
    this.#wantedThumbnails.push(key);
    return this.thumbnails.get(key);
  }

  /** They share the decoder with the large pictures, which come first. */
  #loadThumbnails() {
    this.thumbnails?.want(this.viewer.isIdle ? this.#wantedThumbnails : []);
  }
}
