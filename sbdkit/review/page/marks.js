// What a mark means: a candidate, a label or an added transition, with what people have said about it.

export const KINDS = ["sharp", "dissolve", "fade", "wipe", "gradual"];
export const kindName = (kind) => (kind === "sharp" ? "cut" : kind);
export const colourOf = (kind) => (KINDS.includes(kind) ? kind : kind === "ignore" ? "soft" : "gradual");
export const idOf = (mark) => mark && `${mark.video}:${mark.key}`;
export const isTransition = (mark) => mark.verdict === "sharp" || mark.verdict === "gradual";
export const isOpen = (mark) => !mark.verdict && !mark.covered;

const reaches = (mark, threshold) => mark.score === null || threshold === null || mark.score >= threshold;

/** Whether the editor's result has it. The threshold decides only where no person has. */
export function stands(mark, threshold) {
  if (mark.verdict && (mark.verdict !== "unsure" || !mark.detection)) return Boolean(mark.stands);
  return Boolean(mark.detection) && !mark.covered && reaches(mark, threshold);
}

/** From 0 to 1: how near the threshold it is or, beside labels, how sure the detector is that they lack it. */
export function doubt(mark, threshold) {
  if (mark.fromLabels || mark.score === null) return 0;
  if (!mark.detection || threshold === null) return mark.detection ? 1 - mark.score : mark.score;
  const room = mark.score < threshold ? threshold : 1 - threshold;
  return room ? 1 - Math.abs(mark.score - threshold) / room : 1;
}

export const isDoubtful = (mark, threshold) => mark.disputed || (isOpen(mark) && doubt(mark, threshold) >= 0.25);

/** A few words for the list, and their class. */
export function standing(mark, threshold) {
  if (mark.disputed) return ["≠ disputed", "bad"];
  if (mark.fromLabels) return [mark.kind === "ignore" ? "ignored" : mark.verdict === "none" ? "not labelled" : "labelled", "soft"];
  if (mark.verdict === "none") return [`✕ ${mark.by}`, mark.implied ? "soft" : "bad"];
  if (mark.verdict === "unsure") return [`? ${mark.by}`, "doubt"];
  if (mark.verdict) return [`✓ ${mark.by}`, "good"];
  if (mark.covered) return ["replaced", "soft"];
  return [stands(mark, threshold) ? "detected" : "near miss", isDoubtful(mark, threshold) ? "doubt" : "soft"];
}

function said([verdict, kind, pre, post, by]) {
  return `${by} says ${{ none: "no transition", unsure: "unsure" }[verdict] ?? `${kindName(kind)} ${pre}–${post}`}`;
}

/** A headline, and a sentence on what it means. */
export function explain(mark, threshold, isForTruth) {
  const score = mark.score === null ? "" : `, score ${mark.score.toFixed(2)}`;
  const name = kindName(mark.kind);
  const blended = mark.post - mark.pre - 1;
  const what = `${name[0].toUpperCase()}${name.slice(1)}${blended > 0 && mark.kind !== "ignore" ? ` over ${blended} frames` : ""}${score}.`;
  const overruled = mark.overruled ? ` Overruled: ${mark.overruled.map(said).join("; ")}.` : "";
  if (mark.disputed) {
    return ["Reviewers disagree.", `${mark.opinions.map(said).join("; ")}. Ground truth leaves it out until you agree, or one of you settles it.`];
  }
  if (mark.covered && !mark.verdict) return [what, "It is replaced by a transition that lies over it."];
  if (mark.verdict) {
    const who = mark.opinions?.map((each) => each[4]).join(" and ") ?? mark.by;
    const done = { none: "No transition, says", unsure: mark.kind === "ignore" ? "Left out of ground truth by" : "Unsure, says" };
    const how = mark.fromLabels ? ", in the dataset's labels" : mark.implied ? ", who checked this stretch" : "";
    return [what, `${done[mark.verdict] ?? "Accepted by"} ${who}${how}.${overruled}`];
  }
  const fate = isForTruth ? "Untouched, it is no ground truth." : `Untouched, it ${stands(mark, threshold) ? "stands" : "does not count"}.`;
  const around = mark.mined ? "Your answer covers the strip too: add any transition in it that is not listed." : "";
  return [what, `Accept if the pictures are of different shots, No transition if they are of one. ${around || fate}`];
}
