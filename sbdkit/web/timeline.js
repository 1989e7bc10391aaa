// A timeline that zooms from a whole film to single frames. Frame N fills the stretch from N to N + 1.
//
// It is a stack of lanes. Each has a `height`, may have a `name`, and holds one of:
//   ruler: a function from a frame to its label
//   pictures: a function from a frame, and how far off it may be, to an image or nothing; with `aspect`
//   spans: a list of { start, stop, colour, hollow, faint, text, item }, where `colour` names a CSS variable
//   scores: a byte for each frame; with `threshold`
//   overview: spans, drawn for the whole film under the part that is in view

import { clamp, element } from "web/dom.js";

const GAP = 2;
const MIN_FRAMES = 12;
const REACH = 6; // pixels within which the pointer finds a span or its edge

export const decodeScores = (base64) => Uint8Array.from(atob(base64), (sign) => sign.charCodeAt(0));

/** A transition as a span: its blended frames or, for a cut, the line between two frames. */
export const between = (pre, post) => ({ start: pre + 1, stop: post });

export class Timeline {
  lanes = [];
  cursor = null;
  selected = null; // an item
  range = null; // [start, stop]
  #dragged = null;
  #isDue = false;
  #isInView;

  /** Without `onSeek` it is only a picture. `onResize` takes the selected item with its new start and stop. */
  constructor({ onSeek, onSelect, onResize, onRange } = {}) {
    Object.assign(this, { onSeek, onSelect, onResize, onRange });
    this.node = element("canvas", "zoom-timeline");
    this.setFrames(0, 1);
    new ResizeObserver(() => this.draw()).observe(this.node);
    // A report has hundreds, of which few are on the screen.
    this.#isInView = Boolean(onSeek);
    new IntersectionObserver((changes) => (this.#isInView = changes.at(-1).isIntersecting) && this.draw()).observe(this.node);
    addEventListener("beforeprint", () => this.#paint());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    if (!onSeek) return;
    this.node.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.node.addEventListener("pointerdown", (event) => this.#press(event));
    this.node.addEventListener("pointermove", (event) => event.buttons || this.#hover(event));
  }

  setFrames(first, stop) {
    Object.assign(this, { first, stop });
    this.look(first, stop - first);
  }

  setLanes(lanes) {
    let top = 0;
    this.lanes = lanes.map((lane) => ({ ...lane, top: (top += lane.height + GAP) - lane.height - GAP }));
    this.node.style.height = `${top - GAP}px`;
    this.draw();
  }

  /** Show `count` frames from `start`. */
  look(start, count) {
    this.count = Math.min(Math.max(count, MIN_FRAMES), this.stop - this.first);
    this.start = clamp(start, this.first, this.stop - this.count);
    this.draw();
  }

  zoom(factor, around = this.cursor ?? this.start + this.count / 2) {
    const share = clamp((around - this.start) / this.count, 0, 1);
    const count = clamp(this.count / factor, MIN_FRAMES, this.stop - this.first);
    this.look(around - share * count, count);
  }

  /** Move the cursor, and the view if that has lost it. */
  moveTo(frame) {
    if (frame !== this.cursor && (frame < this.start || frame + 1 > this.start + this.count)) {
      this.look(frame - this.count / 2, this.count);
    }
    this.cursor = frame;
    this.draw();
  }

  draw() {
    if (this.#isDue || !this.#isInView) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#paint();
    });
  }

  x(frame) {
    return ((frame - this.start) / this.count) * this.width;
  }

  #paint() {
    const { node } = this;
    const [width, height] = [node.clientWidth, node.clientHeight];
    if (!width || !this.lanes.length) return;
    this.width = width;
    Object.assign(node, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = node.getContext("2d");
    const [style, colours] = [getComputedStyle(node), {}];
    const use = (name, alpha = 1) => {
      pen.fillStyle = pen.strokeStyle = colours[name] ??= style.getPropertyValue(`--${name}`);
      pen.globalAlpha = alpha;
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const lane of this.lanes) {
      pen.save();
      pen.translate(0, lane.top);
      use("panel");
      if (!lane.ruler) pen.fillRect(0, 0, width, lane.height);
      if (lane.ruler) this.#ruler(pen, use, lane);
      if (lane.pictures) this.#pictures(pen, use, lane);
      if (lane.spans) this.#spans(pen, use, lane);
      if (lane.scores) this.#curve(pen, use, lane);
      if (lane.overview) this.#overview(pen, use, lane);
      if (lane.name) {
        use("panel", 0.85);
        pen.fillRect(0, 0, pen.measureText(lane.name).width + 8, Math.min(14, lane.height));
        use("soft");
        pen.fillText(lane.name, 4, Math.min(14, lane.height) / 2 + 0.5);
      }
      pen.restore();
    }
    const bottom = this.lanes.find((lane) => lane.overview)?.top ?? height;
    if (this.range) {
      const [left, right] = this.range.map((frame) => this.x(frame));
      use("accent", 0.22);
      pen.fillRect(left, 0, right - left, bottom);
      use("accent");
      for (const x of [left, right - 1]) pen.fillRect(x, 0, 1, bottom);
    }
    if (this.cursor !== null) {
      const x = this.x(this.cursor);
      use("now", 0.18);
      pen.fillRect(x, 0, width / this.count, bottom);
      use("now");
      pen.fillRect(x - 0.75, 0, 1.5, bottom);
    }
  }

  #ruler(pen, use, { ruler, rate, height }) {
    const second = Math.max(1, Math.round(rate));
    const seconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
    const steps = [...[1, 2, 5, 10].filter((step) => step < second), ...seconds.map((step) => step * second)];
    const step = steps.find((each) => (each / this.count) * this.width >= 90) ?? steps.at(-1);
    use("soft");
    for (let frame = Math.floor(this.start / step) * step; frame < this.start + this.count; frame += step) {
      pen.fillRect(this.x(frame), 2, 1, height - 2);
      pen.fillText(ruler(frame), this.x(frame) + 4, height / 2);
    }
  }

  #pictures(pen, use, { pictures, aspect, height }) {
    // Slots of a power of two keep their frames while the view moves, so their pictures can be kept too.
    const natural = height * aspect;
    const step = 2 ** Math.max(0, Math.round(Math.log2((Math.max(natural, 48) * this.count) / this.width)));
    const room = (step / this.count) * this.width - 1;
    use("panel");
    for (let frame = Math.floor(this.start / step) * step; frame < this.start + this.count; frame += step) {
      const image = pictures(clamp(frame + (step >> 1), this.first, this.stop - 1), step >> 1);
      if (!image?.width) continue;
      const scale = Math.max(room / image.width, height / image.height);
      const [across, down] = [room / scale, height / scale];
      pen.drawImage(image, (image.width - across) / 2, (image.height - down) / 2, across, down, this.x(frame), 0, room, height);
    }
  }

  #edges(span) {
    const { start, stop } = this.#dragged?.item && this.#dragged.item === span.item ? this.#dragged : span;
    const [left, right] = [this.x(start), this.x(stop)];
    const spare = Math.max(0, (span.hollow ? 4 : 2) - (right - left)) / 2;
    return [left - spare, right + spare];
  }

  #spans(pen, use, { spans, height }) {
    let chosen;
    for (const span of spans) {
      const [left, right] = this.#edges(span);
      if (right < 0 || left > this.width) continue;
      const inset = span.faint ? height / 4 : 0;
      use(span.colour, span.faint ? 0.7 : 1);
      if (span.hollow) pen.strokeRect(left + 0.5, inset + 0.5, right - left - 1, height - 2 * inset - 1);
      else pen.fillRect(left, inset, right - left, height - 2 * inset);
      const textLeft = Math.max(left, 0) + 4;
      if (span.text && right - textLeft > 12 && right - textLeft > pen.measureText(span.text).width + 2) {
        use(span.hollow ? "soft" : (span.textColour ?? "paper"));
        pen.fillText(span.text, textLeft, height / 2 + 0.5);
      }
      if (span.item && span.item === this.selected) chosen = [left, right];
    }
    if (!chosen) return;
    use("ink");
    pen.lineWidth = 2;
    pen.strokeRect(chosen[0] - 3, 1, chosen[1] - chosen[0] + 6, height - 2);
  }

  #curve(pen, use, { scores, threshold, height }) {
    // Each column is the highest score of its frames, so that no peak is lost.
    const step = this.count / this.width;
    use("accent", 0.8);
    for (let x = 0; x < this.width; x++) {
      const first = Math.floor(this.start + x * step);
      let peak = scores[first];
      for (let frame = first + 1; frame < Math.floor(this.start + (x + 1) * step); frame++) peak = Math.max(peak, scores[frame]);
      if (peak) pen.fillRect(x, height, 1, (-peak / 255) * height);
    }
    if (threshold === null) return;
    use("ink", 0.7);
    for (let x = 0; x < this.width; x += 8) pen.fillRect(x, Math.round((1 - threshold) * (height - 1)), 4, 1);
  }

  #overview(pen, use, { overview, height }) {
    const x = (frame) => ((frame - this.first) / (this.stop - this.first)) * this.width;
    for (const { start, stop, colour } of overview) {
      use(colour, 0.6);
      pen.fillRect(x(start), 3, Math.max(1, x(stop) - x(start)), height - 6);
    }
    use("ink");
    pen.strokeRect(x(this.start) + 0.5, 0.5, Math.max(4, x(this.start + this.count) - x(this.start) - 1), height - 1);
    use("now");
    if (this.cursor !== null) pen.fillRect(x(this.cursor), 0, 1.5, height);
  }

  #place({ clientX, clientY }) {
    const box = this.node.getBoundingClientRect();
    const [x, y] = [clamp(clientX - box.left, 0, box.width), clientY - box.top];
    const lane = this.lanes.findLast(({ top }) => top <= y) ?? {};
    return { x, lane, share: x / box.width, frame: this.start + (x / box.width) * this.count };
  }

  /** The span nearest the pointer, the narrowest of those under it, and which of its edges can be dragged there. */
  #find({ x, lane }) {
    let best = {};
    for (const span of lane.spans?.filter(({ item }) => item) ?? []) {
      const [left, right] = this.#edges(span);
      const distance = Math.max(left - x, x - right, 0);
      const cost = distance + Math.min(REACH, (right - left) / 8);
      if (distance > REACH || cost >= best.cost) continue;
      const [toLeft, toRight] = [Math.abs(x - left), Math.abs(x - right)];
      const edge = span.start === span.stop ? "both" : toLeft < toRight ? "start" : "stop";
      const canDrag = this.onResize && span.item === this.selected && Math.min(toLeft, toRight) <= REACH;
      best = { span, cost, edge: canDrag && edge };
    }
    return best;
  }

  #hover(event) {
    const place = this.#place(event);
    const { span, edge } = this.#find(place);
    this.node.style.cursor = edge ? "ew-resize" : span ? "pointer" : place.lane.overview ? "grab" : "crosshair";
    this.node.title = span?.text ?? place.lane.hint ?? "";
  }

  #wheel(event) {
    event.preventDefault();
    const { deltaX, deltaY, shiftKey } = event;
    if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      this.look(this.start + ((deltaX || deltaY) / this.width) * this.count, this.count);
    } else this.zoom(2 ** (-clamp(deltaY, -240, 240) / 200), this.#place(event).frame);
  }

  #press(event) {
    if (event.button) return;
    const pressed = this.#place(event);
    const { span, edge } = this.#find(pressed);
    const whole = (frame) => clamp(Math.floor(frame), this.first, this.stop - 1);
    let move = ({ frame }) => this.onSeek(whole(frame));
    if (pressed.lane.overview) {
      move = ({ share }) => this.look(this.first + share * (this.stop - this.first) - this.count / 2, this.count);
    } else if (this.onRange && (event.shiftKey || pressed.lane.picksRange)) {
      move = ({ frame }) => this.onRange(...[whole(pressed.frame), whole(frame)].sort((a, b) => a - b));
    } else if (edge) {
      move = ({ frame, x }) => {
        if (!this.#dragged && Math.abs(x - pressed.x) < 4) return; // a shaky click moves nothing
        const to = clamp(Math.round(frame), this.first + 1, this.stop - 1);
        const start = edge === "stop" ? Math.min(span.start, to) : to;
        this.#dragged = { item: span.item, start, stop: edge === "start" ? Math.max(span.stop, to) : to };
        this.onSeek(to);
      };
    }
    if (span && !event.shiftKey) {
      this.onSelect(span.item);
      if (!edge) return;
    }
    move(pressed);
    const listening = new AbortController();
    const listen = (type, listener) => this.node.addEventListener(type, listener, { signal: listening.signal });
    this.node.setPointerCapture(event.pointerId);
    listen("pointermove", (moved) => move(this.#place(moved)));
    listen("pointerup", () => this.#dragged && this.onResize(this.#dragged.item, this.#dragged.start, this.#dragged.stop));
    listen("lostpointercapture", () => {
      listening.abort();
      this.#dragged = null;
      this.draw();
    });
  }
}
