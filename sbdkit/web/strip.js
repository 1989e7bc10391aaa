// A film strip: numbered frames in rows.

import { element } from "web/dom.js";

export class FilmStrip {
  /** `onPick`, if given, is called with the number of a frame that is clicked. */
  constructor(onPick) {
    this.node = element("div", "film-strip");
    this.onPick = onPick;
    this.frames = [];
  }

  /** Lay out a tile for each frame; null leaves a gap. Tiles of frames that were shown before keep their picture. */
  show(frames, { columns = frames.length, classOf = () => "", caption = String } = {}) {
    const old = new Map(this.frames.map((frame, at) => [frame, this.node.children[at]]));
    const tiles = frames.map((frame) => {
      if (frame === null) return element("span");
      const tile = old.get(frame) ?? this.#tile(frame);
      old.delete(frame);
      tile.className = classOf(frame);
      tile.lastChild.textContent = caption(frame);
      return tile;
    });
    this.frames = frames;
    this.node.style.setProperty("--columns", columns);
    if (tiles.length !== this.node.children.length || tiles.some((tile, at) => tile !== this.node.children[at])) {
      this.node.replaceChildren(...tiles);
    }
    return this;
  }

  /** Give a frame its picture, unless it has one, at most `side` pixels wide. */
  paint(frame, image, side = 200) {
    const scale = Math.min(1, side / image.width);
    this.frames.forEach((each, at) => {
      if (each === frame) this.#draw(at, image, [0, 0, image.width, image.height], scale);
    });
  }

  /** Take the pictures from one image, which has them side by side. */
  async paintSheet(source) {
    const image = Object.assign(new Image(), { src: source });
    await image.decode();
    const width = image.width / this.frames.length;
    this.frames.forEach((_, at) => this.#draw(at, image, [at * width, 0, width, image.height], 1));
  }

  #draw(at, image, box, scale) {
    const canvas = this.node.children[at].firstChild;
    if ("painted" in canvas.dataset) return;
    [canvas.width, canvas.height] = box.slice(2).map((side) => Math.max(1, Math.round(side * scale)));
    canvas.getContext("2d").drawImage(image, ...box, 0, 0, canvas.width, canvas.height);
    canvas.dataset.painted = "";
  }

  #tile(frame) {
    const tile = element("figure", "", Object.assign(element("canvas"), { width: 160, height: 90 }), element("figcaption"));
    tile.dataset.frame = frame;
    if (this.onPick) tile.addEventListener("click", () => this.onPick(frame));
    return tile;
  }
}
