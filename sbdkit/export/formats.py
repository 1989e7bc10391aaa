"""The output formats, and which of them a file name asks for."""

import os
from importlib import import_module
from typing import Any, NamedTuple

from sbdkit.core.errors import UsageError
from sbdkit.core.optional import optional_imports


class Format(NamedTuple):
    name: str
    endings: tuple[str, ...]
    writer: str  # module.function under `writers`
    per_video: bool = False  # or else one file holds any number of videos
    gapless: bool = False  # it describes the whole video, so no frame may be left out
    is_text: bool = True  # its writer returns text and needs no path, so it can be printed

    def load(self) -> Any:
        module, function = self.writer.split(".")
        with optional_imports():
            return getattr(import_module(f"sbdkit.export.writers.{module}"), function)


FORMATS = {
    each.name: each
    for each in (
        Format("table", (".txt",), "tables.readable_table"),
        Format("json", (".json",), "records.json_document"),
        Format("jsonl", (".jsonl", ".ndjson"), "records.json_lines"),
        Format("csv", (".csv",), "tables.transitions_csv"),
        Format("shots", ("shots.csv",), "tables.shots_csv"),
        Format("parquet", (".parquet",), "records.write_parquet", is_text=False),
        Format("trecvid", (".trecvid", ".trecvid.xml"), "trecvid.submission"),
        Format("pyscenedetect", ("scenes.csv",), "tables.scene_csv", per_video=True, gapless=True),
        Format("otio", (".otio",), "timelines.otio", per_video=True, gapless=True),
        Format("edl", (".edl",), "timelines.edl", per_video=True, gapless=True),
        Format("fcp", (".xml",), "timelines.final_cut_xml", per_video=True, gapless=True),
        Format("ffmetadata", (".ffmeta", ".ffmetadata"), "chapters.ffmetadata", per_video=True, gapless=True),
        Format("vtt", (".vtt",), "chapters.webvtt", per_video=True, gapless=True),
        Format("qp", (".qp", ".qpfile"), "chapters.qp_file", per_video=True, gapless=True),
        Format("html", (".html", ".htm"), "page.page", per_video=True, is_text=False),
        Format("thumbnails", ("/",), "thumbnails.write_thumbnails", per_video=True, is_text=False),
    )
}
_BY_ENDING = {ending: each for each in FORMATS.values() for ending in each.endings}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise UsageError(f"no output format '{name}': use {', '.join(FORMATS)}")
    return FORMATS[name]


def format_of(file_name: str) -> Format:
    """The longest ending decides, so that `a-Scenes.csv` is not just any CSV."""
    endings = [ending for ending in _BY_ENDING if file_name.lower().replace(os.sep, "/").endswith(ending)]
    if not endings:
        suffixes = " ".join(each.endings[0] for each in FORMATS.values() if each.endings[0][0] == ".")
        raise UsageError(f"{file_name}: no format has this extension; use one of {suffixes}, or FORMAT:FILE")
    return _BY_ENDING[max(endings, key=len)]
