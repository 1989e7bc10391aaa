"""The output formats, and which of them a file name asks for."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from sbdkit.core.errors import UsageError
from sbdkit.core.optional import optional_imports

THUMBNAIL_SIDE = 480
MAX_THUMBNAILS_PER_SHOT = 99


class OutputFormat(NamedTuple):
    name: str
    endings: tuple[str, ...]
    writer: str  # as module:function
    per_video: bool = False  # or else one file holds any number of videos
    is_text: bool = True  # its writer gives text and needs no path, so it can be printed
    needs_video: bool = False  # it reads the video a second time
    is_media: bool = False  # a picture or a video, whose extension must be one of its endings'

    @property
    def suffixes(self) -> list[str]:
        return [f".{ending.rpartition('.')[2]}" for ending in self.endings]

    def load(self) -> Any:
        with optional_imports():
            return resolve_name(f"sbdkit.{self.writer}")


def _media(name: str, stem: str, suffixes: str, writer: str, per_video: bool) -> OutputFormat:
    endings = tuple(f"{stem}.{suffix}" for suffix in suffixes.split())
    return OutputFormat(name, endings, writer, per_video, is_text=False, needs_video=per_video, is_media=True)


FORMATS = {
    each.name: each
    for each in (
        OutputFormat("table", (".txt",), "writers.tables:readable_table"),
        OutputFormat("json", (".json",), "datasets.records:json_document"),
        OutputFormat("jsonl", (".jsonl", ".ndjson"), "datasets.records:json_lines"),
        OutputFormat("csv", (".csv",), "writers.tables:transitions_csv"),
        OutputFormat("shots", ("shots.csv",), "writers.tables:shots_csv"),
        OutputFormat("parquet", (".parquet",), "datasets.readers.parquet:write_detections", is_text=False),
        OutputFormat("trecvid", (".trecvid", ".trecvid.xml"), "writers.trecvid:submission"),
        OutputFormat("pyscenedetect", ("scenes.csv",), "writers.tables:scene_csv", per_video=True),
        OutputFormat("otio", (".otio",), "writers.otio:otio", per_video=True),
        OutputFormat("edl", (".edl",), "writers.timelines:edl", per_video=True),
        OutputFormat("fcp", (".xml",), "writers.timelines:final_cut_xml", per_video=True),
        OutputFormat("fcpxml", (".fcpxml",), "writers.timelines:fcpxml", per_video=True),
        OutputFormat("ffmetadata", (".ffmeta", ".ffmetadata"), "writers.chapters:ffmetadata", per_video=True),
        OutputFormat("vtt", (".vtt",), "writers.chapters:webvtt", per_video=True),
        OutputFormat("qp", (".qp", ".qpfile"), "writers.chapters:qp_file", per_video=True),
        OutputFormat("html", (".html", ".htm"), "writers.page:page", True, is_text=False, needs_video=True),
        OutputFormat(
            "thumbnails", ("/",), "writers.thumbnails:write_thumbnails", True, is_text=False, needs_video=True
        ),
        _media("sheet", "sheet", "jpg jpeg png", "writers.sheet:write_sheet", per_video=True),
        _media("chaptered", "chapters", "mkv mp4 mov", "writers.chaptered:write_chaptered", per_video=True),
        OutputFormat("stats", ("stats.txt",), "writers.statistics:statistics_table"),
        OutputFormat("stats-csv", ("stats.csv",), "writers.statistics:statistics_csv"),
        _media("plot", "plot", "png svg pdf", "writers.plot:write_plot", per_video=False),
    )
}
_BY_ENDING = {ending: each for each in FORMATS.values() for ending in each.endings}


def format_named(name: str) -> OutputFormat:
    if name not in FORMATS:
        raise UsageError(f"no output format '{name}': use {', '.join(FORMATS)}")
    return FORMATS[name]


def format_of(file_name: str) -> OutputFormat:
    """The longest ending decides, so that `a-Scenes.csv` is not just any CSV."""
    endings = [ending for ending in _BY_ENDING if file_name.lower().replace(os.sep, "/").endswith(ending)]
    if not endings:
        suffixes = " ".join(each.endings[0] for each in FORMATS.values() if each.endings[0][0] == ".")
        suffix = Path(file_name).suffix.lower()
        named = " or ".join(f"{each.name}:FILE" for each in FORMATS.values() if suffix in each.suffixes)
        advice = f"write {named}" if named else f"use one of {suffixes}, or FORMAT:FILE"
        raise UsageError(f"{file_name}: no format has this extension{' alone' * bool(named)}; {advice}")
    return _BY_ENDING[max(endings, key=len)]
