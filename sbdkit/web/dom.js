// Small helpers for pages. Names from users' files only ever enter a page as text nodes.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const SIGNS = { BracketLeft: "[", BracketRight: "]", Comma: ",", Period: "." };
const SHIFTED_SIGNS = { Comma: "<", Period: ">" };

/** The key's own sign in lower case or, on a layout that is not Latin, the sign at its place on a US one. */
export function keyName({ key, code, shiftKey }) {
  if (key.length > 1) return key;
  if (key <= "~") return key.toLowerCase();
  return (shiftKey && SHIFTED_SIGNS[code]) || SIGNS[code] || code.replace(/^Key|^Digit/, "").toLowerCase();
}

/** The last of `count` rising values that is at most `value`, or -1. */
export function lastAtMost(count, valueAt, value) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
