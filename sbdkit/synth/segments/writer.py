"""Writing planned segments as MP4 files: resumably, and on every core."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.progress import Progress, no_progress
from sbdkit.parallel import map_items
from sbdkit.synth import job
from sbdkit.synth.builtin import copy_credits
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.plan import Rows
from sbdkit.synth.previews import MAX_EXAMPLES, Example, alpha_key, matte_key, shown_size, write_previews
from sbdkit.synth.segments.prefetching import Prefetcher
from sbdkit.synth.segments.rows import (
    LABEL_NAMES,
    NOTHING,
    SEGMENT_FRAMES,
    Label,
    Segments,
    frame_rows,
    segment_file,
)
from sbdkit.video import write_video

if TYPE_CHECKING:
    from sbdkit.synth.renderer import Renderer

_USUAL_PIXELS = 112 * 112  # the two counts below shrink as frames grow beyond this
_SEGMENTS_A_TASK = 50
_SEGMENTS_WORTH_A_WORKER = 250  # they take about as long as importing torch
_MANIFEST_BYTES_A_ROW = 50
_CLEAREST_SPAN = 10  # from pre_frame to post_frame: a strip shows every other frame


def write_segments(
    segments: Segments,
    folder: str | os.PathLike[str],
    *,
    plan_only: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Segments:
    """Write the manifest, an MP4 file for each row and the previews, keeping what an earlier call wrote.

    Rows that need an unreadable video get other sources, with a warning. The result has them as written.
    """
    from sbdkit.synth.segments.manifest import (
        MANIFEST,
        load_segments,
        write_manifest,
    )  # workers need no pyarrow

    folder = Path(folder)
    job.check_frame_size(segments.size)
    settings = [sha256(segments.rows.data).hexdigest(), segments.size, segments.seed]
    fingerprint = job.fingerprint(settings, segments.videos, segments.mattes())
    resumed = job.is_resumed(folder, fingerprint, overwrite)
    has_manifest = resumed and (folder / MANIFEST).exists()
    segments = replace(segments, rows=load_segments(folder).rows if has_manifest else segments.rows.copy())
    pending = np.zeros(0, int) if plan_only else _unwritten(segments.rows, folder if resumed else None)

    workers = job.worker_count(workers)
    prefetcher = Prefetcher(segments, workers, progress)
    rounds = list(prefetcher.rounds(pending))
    output_bytes = len(pending) * job.video_bytes(segments.size, SEGMENT_FRAMES)
    output_bytes += len(segments) * _MANIFEST_BYTES_A_ROW
    job.require_space(folder, output_bytes, prefetcher.cache, sum(map(prefetcher.bytes_needed, rounds)))
    if plan_only and not has_manifest:
        prefetcher.probe()
    job.claim(folder, fingerprint, resumed)
    copy_credits(segments.videos, folder)
    if not has_manifest:
        write_manifest(segments, folder)

    encoder, done = _Encoder(prefetcher.cache, segments.matte_folder, folder), len(segments) - len(pending)
    effort = max(1, segments.size.width * segments.size.height // _USUAL_PIXELS)
    for numbers in rounds:
        if prefetcher.fetch(numbers):
            write_manifest(segments, folder)
        worthwhile = min(workers or len(numbers), -(-len(numbers) * effort // _SEGMENTS_WORTH_A_WORKER))
        progress("Writing segments", done, len(segments))
        tasks = _tasks(segments.rows, numbers, max(1, _SEGMENTS_A_TASK // effort))
        for outcome in map_items(encoder, tasks, workers=worthwhile):
            done += outcome.result()
            progress("Writing segments", done, len(segments))
    if not plan_only:
        write_previews(folder, _examples(segments), segments.size)
    return segments


def _unwritten(rows: Rows, folder: Path | None) -> NDArray[np.intp]:
    if folder is None:
        return np.arange(len(rows))
    kinds = enumerate(zip(rows["test"].tolist(), rows["label"].tolist(), strict=True))
    return np.flatnonzero([not job.is_written(folder / segment_file(index, *kind)) for index, kind in kinds])


def _tasks(rows: Rows, numbers: NDArray[np.intp], each: int) -> Iterator[tuple[list[int], Rows]]:
    for start in range(0, len(numbers), each):
        part = numbers[start : start + each]
        yield part.tolist(), rows[part]


@dataclass
class _Encoder:
    footage: FootageCache
    matte_folder: Path | None
    folder: Path

    @cached_property
    def _renderer(self) -> "Renderer":
        from sbdkit.synth.renderer import Renderer  # only workers pay for importing torch

        return Renderer(self.footage, self.footage.size, load_mattes(self.matte_folder))

    def __call__(self, task: tuple[list[int], Rows]) -> int:
        numbers, rows = task
        for number, row, frames in zip(numbers, rows, frame_rows(rows).reshape(len(rows), -1), strict=True):
            path = self.folder / segment_file(number, row["test"], row["label"])
            write_video(path, self._renderer.frames(frames), job.RATE, options=job.QUICK_ENCODING)
        return len(rows)


def _examples(segments: Segments) -> list[Example]:
    """The labels take turns, as do families of mattes. Whole transitions of a middling length come first."""
    rows, mattes, size = segments.rows, segments.mattes(), shown_size(segments.size)
    pre, post = rows["pre_frame"], rows["post_frame"]
    is_cut_off = (pre < 0) | (post >= SEGMENT_FRAMES)
    order = np.lexsort([abs(post - pre - _CLEAREST_SPAN), is_cut_off])
    turns = []
    for label in Label:
        numbers = order[rows["label"][order] == label]
        if label == Label.WIPE:
            families = np.unique([matte.family for matte in mattes], return_inverse=True)[1]
            firsts = np.sort(np.unique(families[rows["matte"][numbers]], return_index=True)[1])
            numbers = np.r_[numbers[firsts], np.delete(numbers, firsts)]
        turns += [(turn, -label, int(number)) for turn, number in enumerate(numbers[:MAX_EXAMPLES])]

    examples = []
    for _, _, number in sorted(sorted(turns)[:MAX_EXAMPLES], key=lambda turn: -turn[1]):
        row = rows[number]
        title, key = LABEL_NAMES[row["label"]], alpha_key(row["alpha"], size)
        if row["matte"] != NOTHING:
            matte = mattes[row["matte"]]
            arrival = matte.draw(size)
            title = f"{matte.name}, reversed" if row["reverse"] else matte.name
            key = matte_key(1 - arrival if row["reverse"] else arrival)
        span = None if row["label"] == Label.NONE else (int(pre[number]), int(post[number]))
        file = segment_file(number, row["test"], row["label"])
        examples.append(Example(title, file, range(SEGMENT_FRAMES), span, key))
    return examples
