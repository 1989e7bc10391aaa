// A list that makes only the rows in view, since a film has thousands.

import { element } from "web/dom.js";

const ROW_HEIGHT = 24;

export class List {
  items = [];
  #rows = [];

  constructor(node, cellsOf, onPick) {
    Object.assign(this, { node, cellsOf });
    this.body = node.appendChild(element("div"));
    this.empty = node.appendChild(element("p", "soft", "Nothing to list."));
    node.addEventListener("scroll", () => this.draw());
    node.addEventListener("click", ({ target }) => {
      const row = target.closest("[role=option]");
      if (row) onPick(this.items[row.dataset.place]);
    });
    new ResizeObserver(() => this.draw()).observe(node);
  }

  show(items, selected) {
    Object.assign(this, { items, selected });
    this.body.style.height = `${items.length * ROW_HEIGHT}px`;
    this.empty.hidden = items.length > 0;
    this.draw();
  }

  reveal() {
    if (this.selected < 0) return;
    const { node } = this;
    const top = this.selected * ROW_HEIGHT;
    if (top < node.scrollTop || top + 2 * ROW_HEIGHT > node.scrollTop + node.clientHeight) node.scrollTop = top - node.clientHeight / 3;
  }

  draw() {
    const first = Math.floor(this.node.scrollTop / ROW_HEIGHT);
    const shown = this.items.slice(first, first + Math.ceil(this.node.clientHeight / ROW_HEIGHT) + 1);
    // Rows and cells are kept, so that a click is not lost when the list is drawn between press and release.
    while (this.#rows.length > shown.length) this.#rows.pop().remove();
    shown.forEach((item, at) => {
      const row = (this.#rows[at] ??= this.body.appendChild(element("div")));
      row.setAttribute("role", "option");
      row.setAttribute("aria-selected", first + at === this.selected);
      row.dataset.place = first + at;
      row.style.top = `${(first + at) * ROW_HEIGHT}px`;
      this.cellsOf(item).forEach(([text, className = "", colour], column) => {
        const cell = row.children[column] ?? row.appendChild(element("span"));
        Object.assign(cell, { textContent: text, title: text, className });
        cell.style.color = colour ? `var(--${colour})` : "";
      });
    });
  }
}
