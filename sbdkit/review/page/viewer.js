// The two large pictures, the film strip and playback, for one video.

import { loadVideo } from "web/clock.js";
import { byId } from "web/dom.js";
import { FilmStrip } from "web/strip.js";
import { address, Pictures } from "./api.js";

export const CONTEXT = 12; // frames on either side, which an answer to a mined candidate also covers
const BLENDED_SAMPLE = 8;
const count = (first, length) => Array.from({ length }, (_, at) => first + at);

export class Viewer {
  shownAt = null; // when both pictures had been drawn
  playing = null;
  #panes = [byId("left"), byId("right")];
  #video = document.querySelector("video");
  #ends = [];

  constructor({ onPick, onPlayed, onLoad, onProblem }) {
    Object.assign(this, { onPlayed, onLoad, onProblem });
    this.strip = new FilmStrip(onPick);
    byId("strip").append(this.strip.node);
  }

  open(video, clock, hasVideo) {
    this.stop();
    this.pictures?.want([]);
    const pictures = new Pictures(120, (frame) => address("frame", { video, frame }), () => pictures === this.pictures && this.#paint());
    Object.assign(this, { clock, pictures, source: hasVideo && address("media", { video }), origin: undefined });
    this.#video.removeAttribute("src");
    this.#video.load();
    this.#ends = [];
    this.strip.show([]);
    for (const pane of this.#panes) delete pane.dataset.frame;
  }

  /** Show two frames large, and the strip around `span` with the `marked` ends. Then fetch what is `likely` to be asked for next. */
  show(ends, roles, span, marked, likely) {
    if (String(ends) !== String(this.#ends)) this.shownAt = null;
    this.#ends = ends;
    ends.forEach((frame, at) => this.#caption(at, frame, roles[at]));
    const [pre, post] = span;
    const inner = Math.max(0, post - pre - 1);
    const sample = Math.min(inner, BLENDED_SAMPLE);
    const blended = count(0, sample).map((at) => pre + 1 + Math.floor(((at + 0.5) * inner) / sample));
    const frames = [...count(pre - CONTEXT, CONTEXT + 1), ...blended, ...count(post, CONTEXT + 1)].map((frame) => this.#known(frame));
    const role = (frame) => (marked?.includes(frame) ? "within" : frame > marked?.[0] && frame < marked?.[1] ? "blended" : "");
    this.strip.show(frames, { columns: Math.ceil(frames.length / 2), classOf: (frame) => `${role(frame)} ${ends.includes(frame) ? "now" : ""}` });
    // Forwards first, where the decoder already is.
    const wanted = [...ends, ...frames.filter((frame) => frame > pre), ...frames.toReversed(), ...likely];
    this.pictures.want(wanted.filter((frame) => this.#known(frame) !== null));
    this.#paint();
  }

  #known(frame) {
    return frame !== null && frame >= 0 && frame < this.clock.stop ? frame : null;
  }

  #caption(at, frame, role) {
    const side = this.#panes[at].id;
    const isThere = this.#known(frame) !== null;
    byId(`${side}-role`).textContent = isThere ? role : "The video starts here";
    byId(`${side}-frame`).textContent = isThere ? frame : "";
    byId(`${side}-time`).textContent = isThere ? this.clock.timecode(frame) : "";
  }

  #paint() {
    if (this.playing) return;
    const drawn = this.#ends.map((frame, at) => this.#draw(this.#panes[at], frame));
    if (drawn.every(Boolean)) this.shownAt ??= performance.now();
    for (const frame of this.strip.frames) {
      const image = this.pictures.get(frame);
      if (image?.width) this.strip.paint(frame, image);
    }
    this.onLoad();
  }

  /** A pane names the frame that it holds. While that is not the one wanted, it is dimmed. */
  #draw(pane, frame) {
    if (pane.dataset.frame !== String(frame)) {
      const image = this.pictures.get(frame);
      if (image?.width) {
        if (pane.width !== image.width || pane.height !== image.height) Object.assign(pane, { width: image.width, height: image.height });
        pane.getContext("2d").drawImage(image, 0, 0);
        pane.dataset.frame = frame;
      } else if (image || this.#known(frame) === null) {
        pane.getContext("2d").clearRect(0, 0, pane.width, pane.height);
        pane.dataset.frame = image ? "" : frame;
        if (image) this.onProblem(image);
      }
    }
    return !pane.classList.toggle("waiting", pane.dataset.frame !== String(frame));
  }

  get isIdle() {
    return !this.playing && this.#ends.length > 0 && this.strip.frames.every((frame) => frame === null || this.pictures.get(frame));
  }

  /** Play from `first` to `last`: with the browser's player and sound if it can, and else from our own frames. */
  async play(first, last, speed, isLoop) {
    this.stop();
    const playing = (this.playing = { first, last, speed, isLoop, frame: first });
    this.pictures.want([]);
    if (this.source && (this.origin === undefined || this.#video.error)) this.origin = loadVideo(this.#video, this.source);
    const origin = this.source ? await this.origin : null;
    if (playing !== this.playing) return;
    if (origin === null) this.#playFrames(playing);
    else this.#playVideo(playing, origin);
  }

  stop() {
    this.playing = null;
    this.#video.pause();
    delete byId("viewer").dataset.playing;
  }

  #reach(playing, frame, role) {
    playing.frame = frame;
    this.#caption(1, frame, role);
    if (frame >= playing.last && !playing.isLoop) this.stop();
    this.onPlayed(frame, playing);
  }

  #playVideo(playing, origin) {
    const video = this.#video;
    const rewind = () => {
      video.currentTime = origin + this.clock.middle(playing.first);
      video.play().catch(() => {}); // a pause may come first
    };
    const follow = (_, { mediaTime }) => {
      if (playing !== this.playing || video.error) return;
      video.requestVideoFrameCallback(follow);
      if (video.seeking) return;
      byId("viewer").dataset.playing = "video";
      const frame = this.clock.inside(this.clock.frameAt(mediaTime - origin));
      this.#reach(playing, frame, "Playing");
      if (playing.isLoop && frame >= playing.last) rewind();
    };
    video.onended = () => playing === this.playing && (playing.isLoop ? rewind() : this.#reach(playing, playing.last, ""));
    video.onerror = () => playing === this.playing && this.#playFrames(playing); // as at some keyframes of an open GOP
    video.playbackRate = playing.speed;
    rewind();
    video.requestVideoFrameCallback(follow);
  }

  async #playFrames(playing) {
    const { clock } = this;
    byId("viewer").dataset.playing = "frames";
    let due = performance.now();
    for (let frame = playing.frame; playing === this.playing; ) {
      const image = await this.pictures.load(frame);
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      if (playing !== this.playing) return;
      if (image.width) this.#draw(this.#panes[1], frame);
      else if (!playing.isLoop) playing.last = frame;
      this.#reach(playing, frame, "Playing without sound");
      // When the decoder falls behind it plays slower, since a frame that is left out could hide a transition.
      due = Math.max(due + (1000 * (clock.times[frame + 1] - clock.times[frame])) / playing.speed, performance.now());
      frame = frame < playing.last ? frame + 1 : playing.first;
    }
  }
}
