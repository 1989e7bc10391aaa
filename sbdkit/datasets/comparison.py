"""Checking what was read against a dataset's card and against its videos."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import warn
from sbdkit.core.progress import Progress
from sbdkit.core.wording import a_few, counted
from sbdkit.datasets.cards import Card, CardVideo, Part, members
from sbdkit.datasets.summary import LabelCounts
from sbdkit.datasets.validation import flag_past_end, without_past_end_flags


def differences(dataset: Dataset, card: Card) -> Iterator[str]:
    """Where counts differ from the card's: for each video that it lists, or else for each whole part."""
    card_ids = card.card_ids([video.id for video in dataset.videos])
    for part in card.parts:
        found = members(part, dataset.videos, card_ids)
        listed = {video.id: video for video in part.videos}
        named = [(video, listed[card_ids[video.id]]) for video in found if card_ids.get(video.id) in listed]
        for video, published in named:
            yield from _difference(video.id, [video], published, part.source)
        if len(found) == part.video_count and len(named) < len(found):
            yield from _difference(part.name or dataset.name, found, part, part.source)


def _difference(
    name: str, videos: Sequence[Video], published: CardVideo | Part, source: str
) -> Iterator[str]:
    counts = LabelCounts.of(videos)
    # Publishers count their broken rows too.
    found = {
        "sharp": counts.sharp,
        "gradual": counts.gradual,
        "transitions": counts.transitions + counts.flagged,
    }
    differing = [
        f"{count} {what}, not {expected}"
        for what, count in found.items()
        if (expected := getattr(published, what)) not in (None, count)
    ]
    if differing:
        yield f"{name} differs from the card ({source}): {'; '.join(differing)}"


def measured(dataset: Dataset, workers: int | None, progress: Progress) -> Dataset:
    """Decode every video at hand, record its true length, rate and size, and flag rows past its end."""
    from sbdkit.parallel import map_items

    present = [video for video in dataset.videos if video.path and video.path.exists()]
    decoded: dict[str, Video] = {}
    damaged: set[str] = set()
    progress("Decoding", 0, len(present))
    with closing(
        map_items(_measure, [replace(video, rows=()) for video in present], workers=workers)
    ) as outcomes:
        for outcome in outcomes:
            decoded[present[outcome.index].id] = outcome.result()
            damaged |= {present[outcome.index].id} if outcome.warnings else set()
            progress("Decoding", len(decoded), len(present))
    unequal = [
        f"{video.id} ({decoded[video.id].frames} frames, not {video.frames})"
        for video in present
        if video.frames not in (None, decoded[video.id].frames)
    ]
    if unequal:
        how_many = counted(len(unequal), "video")
        warn(f"the decoded length of {how_many} is not what the labels state: {a_few(unequal, 20)}")
    videos = (
        _updated(video, decoded[video.id], video.id in damaged) if video.id in decoded else video
        for video in dataset.videos
    )
    return replace(dataset, videos=tuple(videos))


def _measure(video: Video) -> Video:
    from sbdkit.video import Size, VideoReader

    with VideoReader(Path(video.path or "")) as reader:
        frames = sum(len(batch.pixels) for batch in reader.batches(Size(16, 16)))
        for message in reader.warnings():
            warn(message)
        return replace(
            video, frames=frames, rate=reader.rate, width=reader.size.width, height=reader.size.height
        )


def _updated(video: Video, decoded: Video, is_damaged: bool) -> Video:
    """Rows past the end of a damaged file stay sound: then it is the file that is short."""
    decoded = replace(decoded, rows=video.rows)
    if is_damaged or video.frames == decoded.frames:
        return decoded
    return flag_past_end(without_past_end_flags(decoded))
