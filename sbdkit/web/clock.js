// From frame numbers to times, to timecode, and to the clock of a browser's player.

import { clamp, lastAtMost } from "web/dom.js";

export class Clock {
  constructor({ first, durations, repeats, timeBase, rate, timecode }) {
    this.first = first;
    this.stop = repeats.reduce((sum, count) => sum + count, 0);
    this.rate = rate;
    this.times = new Float64Array(this.stop + 1);
    let [frame, tick] = [0, 0];
    durations.forEach((duration, run) => {
      for (let left = repeats[run]; left > 0; left--) this.times[++frame] = (tick += duration) * timeBase;
    });

    this.base = Math.max(1, Math.round(rate));
    this.dropped = timecode?.includes(";") && this.base % 30 === 0 ? this.base / 15 : 0;
    const [hours, minutes, seconds, frames] = timecode?.match(/^(\d+):(\d+):(\d+)[:;.](\d+)$/)?.slice(1).map(Number) ?? [0, 0, 0, 0];
    const wholeMinutes = 60 * hours + minutes;
    this.startCount = (60 * wholeMinutes + seconds) * this.base + frames - this.dropped * (wholeMinutes - Math.floor(wholeMinutes / 10));
  }

  inside(frame) {
    return clamp(frame, this.first, this.stop - 1);
  }

  /** Seconds to the middle of a frame, since a player that seeks to its very start may show the one before. */
  middle(frame) {
    return (this.times[frame] + this.times[frame + 1]) / 2;
  }

  /** Players round their times, so a frame counts from a millisecond before its start. */
  frameAt(seconds) {
    return Math.max(0, lastAtMost(this.stop, (frame) => this.times[frame], seconds + 0.001));
  }

  /** The source's timecode, counted at its own rate, and from zero if it has none. */
  timecode(frame) {
    const { base, dropped } = this;
    let count = this.startCount + Math.round(this.times[clamp(frame, 0, this.stop)] * this.rate);
    if (dropped) {
      const tenMinutes = 600 * base - 9 * dropped;
      const laterMinutes = Math.max(0, Math.floor(((count % tenMinutes) - dropped) / (60 * base - dropped)));
      count += dropped * (9 * Math.floor(count / tenMinutes) + laterMinutes);
    }
    const seconds = Math.floor(count / base);
    const [hh, mm, ss, ff] = [Math.floor(seconds / 3600) % 24, Math.floor(seconds / 60) % 60, seconds % 60, count % base].map((part) =>
      String(part).padStart(2, "0"),
    );
    return `${hh}:${mm}:${ss}${dropped ? ";" : ":"}${ff}`;
  }
}

/**
 * Load a video, and give the time of its first frame on the player's clock, or null if it cannot be played.
 * Browsers and containers differ in where that clock starts, so it is measured.
 */
export function loadVideo(video, source) {
  return new Promise((resolve) => {
    video.addEventListener("error", () => resolve(null), { once: true });
    video.addEventListener("loadedmetadata", () => video.videoWidth || resolve(null), { once: true });
    video.src = source;
    video.requestVideoFrameCallback((_, { mediaTime }) => resolve(mediaTime));
  });
}
