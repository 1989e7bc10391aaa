// The dialog with the ways out.

import { byId, element } from "web/dom.js";
import { address, post, review } from "./api.js";

const NAMES = {
  edl: "EDL", fcp: "Final Cut 7 XML", fcpxml: "FCPXML", otio: "OpenTimelineIO", csv: "CSV of transitions",
  shots: "CSV of shots", html: "A page with a player", thumbnails: "A picture of each shot", vtt: "WebVTT chapters",
  sheet: "A contact sheet", chaptered: "A copy with chapters",
};
const quoted = (text) => (/^[\w./][\w./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
let video;

function showCommands() {
  const [command, name] = [`sbdkit review ${quoted(review.folder)}`, quoted(byId("dataset").value || "NAME")];
  const lines = [`${command} -o '{video}.edl'`, `${command} --split clips`, `${command} --save ${name}`, `sbdkit score --gt ${name} -d fast`];
  byId("commands").replaceChildren(...lines.map((line) => element("code", "", line)));
}

async function send(button, fields, next = "") {
  const note = Object.assign(byId("exported"), { hidden: false, textContent: "Working…" });
  button.disabled = true;
  try {
    const { message, file } = await post("export", { video, ...fields });
    note.textContent = `${message} ${next}`;
    if (Number.isInteger(file)) note.append(Object.assign(element("a", "", "Download"), { href: address("file", { number: file }), download: "" }));
  } catch (error) {
    note.textContent = `Not written: ${error.message}`;
  }
  button.disabled = false;
}

export function showExport(place) {
  video = place;
  byId("exported").hidden = true;
  showCommands();
  byId("export").showModal();
}

for (const name of new Set([...Object.keys(NAMES), ...Object.keys(review.formats)])) {
  byId("format").add(new Option(`${NAMES[name] ?? name} (${review.formats[name]})`, name));
}
byId("dataset").value = `${review.name}-checked`;
byId("dataset").addEventListener("input", showCommands);
byId("write").addEventListener("click", ({ target }) => send(target, { to: byId("format").value }));
byId("split").addEventListener("click", ({ target }) => send(target, { to: "clips" }));
byId("save").addEventListener("click", ({ target }) =>
  send(target, { to: "dataset", name: byId("dataset").value }, "Next, score a detector on it with the last command below, or name it in a recipe."),
);
