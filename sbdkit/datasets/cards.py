"""Cards: what others have published about a dataset. Every figure on a card is quoted, not measured."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError
from sbdkit.core.ids import match_ids
from sbdkit.core.workspace import Workspace, WorkspaceLike, bundled
from sbdkit.datasets.text import read_text

FOLDER = "cards"


class Figures(NamedTuple):
    """One class of one row of a published table. What the table leaves out or undefined is None."""

    tp: int | None = None
    fp: int | None = None
    fn: int | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None


ByClass = Mapping[str, Figures]
"""Keyed by `sharp`, `gradual` or `all`."""


@dataclass(frozen=True, slots=True)
class PublishedScore:
    system: str
    source: str
    protocol: str | None = None  # our name for the rule that it was scored by, if known
    part: str | None = None
    average: str = "pooled"  # or "per-video"
    headline: bool = False  # a main result, rather than an ablation or a detail
    note: str | None = None
    subset: int | None = None  # scored on this many of the videos, which the source does not name
    total: ByClass = field(default_factory=dict)  # empty if only single videos were published
    videos: Mapping[str, ByClass] = field(default_factory=dict)  # by the card's ids


@dataclass(frozen=True, slots=True)
class CardVideo:
    id: str
    transitions: int | None = None
    sharp: int | None = None
    gradual: int | None = None
    file: str | None = None  # the video file's name, where it is not the id


@dataclass(frozen=True, slots=True)
class Part:
    """Videos that are counted and scored together. Most cards have one part, without a name."""

    source: str
    name: str | None = None
    split: str | None = None  # how to tell its videos where they are too many to list
    video_count: int | None = None
    transitions: int | None = None
    sharp: int | None = None
    gradual: int | None = None
    videos: tuple[CardVideo, ...] = ()  # those whose names are known


class Download(NamedTuple):
    url: str
    sha256: str


@dataclass(frozen=True, slots=True)
class Coverage:
    """How much of a card some videos make up. Parts with none of them are left out of `total`."""

    found: int
    total: int | None
    others: int  # videos that are not on the card
    parts: tuple[Part, ...]
    card_ids: Mapping[str, str]  # the card's id for each video that it lists

    @property
    def is_whole(self) -> bool:
        return self.found == self.total and not self.others

    def __str__(self) -> str:
        total = f"{self.total:,}" if self.total else "an unknown number of"
        names = ", ".join(part.name for part in self.parts if part.name)
        text = f"{self.found:,} of {total} videos" + (f" ({names})" if names else "")
        return text + (f", and {self.others} not on the card" if self.others else "")


@dataclass(frozen=True, slots=True)
class Card:
    name: str
    title: str
    credit: str
    terms: str
    where: str  # where to get the labels and the videos
    format: str
    aliases: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # what to get from there
    shortened_ids: bool = False  # the source gives only the end of each video's name
    downloads: tuple[Download, ...] = ()
    parts: tuple[Part, ...] = ()
    scores: tuple[PublishedScore, ...] = ()

    def card_ids(self, ids: Sequence[str]) -> dict[str, str]:
        """The card's id for each of these videos that it lists."""
        listed = [video.id for part in self.parts for video in part.videos]
        matches = match_ids(ids, listed)
        for short in set(listed) - set(matches.values()) if self.shortened_ids else ():
            if len(longer := [name for name in ids if name.casefold().endswith(short.casefold())]) == 1:
                matches.setdefault(longer[0], short)
        return matches

    def coverage(self, videos: Sequence[Video]) -> Coverage:
        """Pass the videos that were scored. `str()` of the result is, say, "1 of 17 videos"."""
        card_ids = self.card_ids([video.id for video in videos])
        found = {part: len(members(part, videos, card_ids)) for part in self.parts}
        parts = tuple(part for part in self.parts if found[part]) or self.parts
        counted = sum(min(found[part], part.video_count or found[part]) for part in parts)
        known = all(part.video_count for part in parts)
        total = sum(part.video_count or 0 for part in parts) if parts and known else None
        return Coverage(counted, total, len(videos) - counted, parts, card_ids)

    def scores_beside(self, videos: Sequence[Video]) -> list[PublishedScore]:
        """The published totals for exactly these videos: none, if they are only some of a part."""
        coverage = self.coverage(videos)
        if not coverage.is_whole or len(coverage.parts) != 1:
            return []
        name = coverage.parts[0].name
        return [score for score in self.scores if score.total and score.part == name and not score.subset]


def members(part: Part, videos: Sequence[Video], card_ids: Mapping[str, str]) -> list[Video]:
    """The videos that belong to a part: by split, by name, or by their number where names cannot tell."""
    if part.split:
        return [video for video in videos if video.split == part.split]
    listed = {video.id for video in part.videos}
    named = [video for video in videos if card_ids.get(video.id) in listed]
    unnamed = [video for video in videos if video.id not in card_ids]
    if part.video_count is None or len(unnamed) <= part.video_count - len(listed):
        return named + unnamed
    return list(videos) if _are_renamed(part, videos) else named


def _are_renamed(part: Part, videos: Sequence[Video]) -> bool:
    """Copies name their files differently, such as `1_gt` for `RAI-1`, but keep the published counts."""
    counts = [len(video.rows) for video in videos]
    if len(videos) == part.video_count:
        return sum(counts) == part.transitions
    # Where a card has several parts, a few counts could fit more than one of them.
    return not part.name and Counter(counts) <= Counter(video.transitions for video in part.videos)


def all_cards(workspace: WorkspaceLike = None) -> dict[str, Card]:
    return {name: _read(file) for name, file in sorted(_files(workspace).items())}


def load_card(name: str, workspace: WorkspaceLike = None) -> Card | None:
    """The card of this name or alias, if there is one."""
    if file := _files(workspace).get(name.lower()):
        return _read(file)
    return next((card for card in all_cards(workspace).values() if name.lower() in card.aliases), None)


def card_for(dataset: Dataset, workspace: WorkspaceLike = None) -> Card | None:
    """The dataset's card by its name, or else the one card that lists every one of its videos."""
    if card := load_card(dataset.name, workspace):
        return card
    ids = [video.id for video in dataset.videos]
    fitting = [
        card
        for card in all_cards(workspace).values()
        if len(ids) <= sum(len(part.videos) for part in card.parts) and len(card.card_ids(ids)) == len(ids)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _files(workspace: WorkspaceLike) -> dict[str, Path]:
    """The workspace's own cards replace those that ship with sbdkit."""
    folders = (bundled(f"manifests/{FOLDER}"), Workspace.find(workspace).manifests / FOLDER)
    return {file.stem.lower(): file for folder in folders for file in folder.glob("[!.]*.toml")}


def _read(file: Path) -> Card:
    try:
        fields = tomllib.loads(read_text(file))
        nested: dict[str, Any] = {
            "aliases": tuple(fields.get("aliases", ())),
            "notes": tuple(fields.get("notes", ())),
            "files": tuple(fields.get("files", ())),
            "downloads": tuple(Download(**each) for each in fields.get("downloads", ())),
            "parts": tuple(map(_part, fields.get("parts", ()))),
            "scores": tuple(map(_score, fields.get("scores", ()))),
        }
        return Card(name=file.stem.lower(), **fields | nested)
    except (tomllib.TOMLDecodeError, TypeError, AttributeError) as error:
        raise InputError(file, f"not a valid card ({error})") from error


def _part(fields: dict[str, Any]) -> Part:
    videos = tuple(CardVideo(**video) for video in fields.pop("videos", ()))
    return Part(**fields, videos=videos)


def _score(fields: dict[str, Any]) -> PublishedScore:
    total = _by_class(fields.pop("total", {}))
    videos = {video: _by_class(row) for video, row in fields.pop("videos", {}).items()}
    return PublishedScore(**fields, total=total, videos=videos)


def _by_class(row: Mapping[str, dict[str, Any]]) -> ByClass:
    return {name: Figures(**figures) for name, figures in row.items()}
