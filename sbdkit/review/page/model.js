// What the page knows, and what follows from it.

import { byId } from "web/dom.js";
import { review } from "./api.js";
import { doubt, idOf, isDoubtful, isOpen } from "./marks.js";

export const model = {
  by: sessionStorage.getItem("by") ?? review.by,
  isForTruth: (sessionStorage.getItem("purpose") ?? (review.isMined && "truth")) === "truth",
  video: null, // its place in the review
  facts: null, // what does not change about it
  clock: null,
  state: null, // as the server last gave it
  threshold: null, // the slider's, which runs ahead of the state's
  claims: [], // where the others are
  selected: null, // a mark
  cursor: 0, // the frame of the right picture
  isStepping: false, // the pictures are the cursor's and the one before, not the selected mark's ends
  range: null, // its first and last frame
  listed: [],
};

export function adopt(state) {
  for (const mark of state.marks) mark.video = state.video;
  const id = idOf(model.selected);
  Object.assign(model, { state, threshold: state.threshold, selected: state.marks.find((mark) => idOf(mark) === id) ?? null });
  if (model.selected && !model.isStepping) model.cursor = model.selected.post;
}

export const isQueue = () => byId("order").value === "mined";

export function relist() {
  const { state, threshold, selected } = model;
  const keep = {
    likely: (mark) => isQueue() || mark.disputed || (mark.verdict ? !mark.implied || mark.stands || mark.score >= threshold / 4 : !mark.covered && (mark.score ?? 1) >= threshold / 4),
    all: () => true,
    open: isOpen,
    disputed: (mark) => mark.disputed,
  }[byId("filter").value];
  const id = idOf(selected);
  const listed = (isQueue() ? state.queue : state.marks).filter((mark) => keep(mark) || idOf(mark) === id);
  if (byId("order").value === "doubt") listed.sort((a, b) => doubt(b, threshold) - doubt(a, threshold));
  if (byId("order").value === "time") listed.sort((a, b) => a.pre - b.pre);
  model.listed = listed;
}

export function placeInList() {
  const id = idOf(model.selected);
  return id ? model.listed.findIndex((mark) => idOf(mark) === id) : -1;
}

/** The stretches that nobody has checked, each as its first and last frame. */
export function unchecked() {
  const gaps = [];
  let first = model.clock.first;
  for (const [start, last] of [...model.state.checked, [model.clock.stop, Infinity]]) {
    if (start > first) gaps.push([first, Math.min(start, model.clock.stop) - 1]);
    first = Math.max(first, last + 1);
  }
  return gaps.filter(([start, last]) => start <= last);
}

export function workLeft() {
  const { state, threshold } = model;
  const marks = isQueue() ? state.queue : state.marks;
  return {
    disputes: marks.filter((mark) => mark.disputed).length,
    marks: marks.filter((mark) => (isQueue() ? isOpen(mark) : !mark.disputed && isDoubtful(mark, threshold))).length,
    frames: unchecked().reduce((sum, [first, last]) => sum + last - first + 1, 0),
  };
}

export const claimOn = (mark) => model.claims.find(({ video, first, last }) => video === mark.video && first < mark.post && mark.pre < last);
