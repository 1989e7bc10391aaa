"""Writing a report in every form."""

import base64
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2

from sbdkit import web
from sbdkit.core.errors import SbdkitError
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.version import __version__
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.reporting import quoted, table
from sbdkit.reporting.errors import review_data
from sbdkit.reporting.outline import outline
from sbdkit.reporting.spreadsheets import spreadsheets
from sbdkit.scoring import Score, stored_scores

PAGE = "report.html"
DOCUMENTS = (PAGE, "report.md", "report.tex")
FIGURES = "report_figures"
MARK = "Written by sbdkit report"
_CSV_MARK = "dataset,labels,protocol,run,"
_OUR_FIGURE = re.compile(r"[a-z0-9-]+-(precision-recall|reliability)\.(png|svg)")


class Report(NamedTuple):
    page: Path
    files: list[Path]
    scores: list[Score]


def write_report(
    scores: Iterable[Score] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    datasets: Collection[str] = (),
    pictures: bool = True,
    title: str = "Shot boundary scores",
    note: str = "",
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Report:
    """Report these scores, or all that have been filed in the workspace, into `output` or `reports/`.

    Args:
        datasets: Of the filed scores, only those on these datasets.
        pictures: False leaves out film strips and timelines: nothing of the videos or their labels then
            remains but counts, so that the report can be published.
        title: The heading.
        note: A paragraph under it.
        overwrite: Also replace a file that sbdkit did not write, or that somebody has changed.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        progress: Called with a step's name, the videos done and their total.
    """
    scores = list(stored_scores(workspace, datasets) if scores is None else scores)
    if not scores:
        raise SbdkitError("there is no score to report yet: run `sbdkit score --gt DATASET` first")
    folder = Workspace.find(workspace).reports if output is None else Path(output)
    sheets, chapters = spreadsheets(scores), outline(scores)
    sections = [section for chapter in chapters for section in chapter.sections]
    figures = {
        f"{FIGURES}/{plot.name}.{suffix}": picture
        for section in sections
        for plot in section.plots
        for suffix, picture in (("png", plot.png), ("svg", plot.svg))
    }
    written = Written(folder, "report")
    written.adopt(_earlier_report(folder, sheets))
    for name in (*DOCUMENTS, *filter(sheets.get, sheets), *figures):
        written.check(name, overwrite)

    review = review_data([section.board for section in sections] if pictures else [], progress)
    context = {"title": title, "note": note, "chapters": chapters, "review": review}
    templates = _templates()
    texts = {name: templates.get_template(f"{name}.j2").render(context) for name in DOCUMENTS} | sheets
    contents = {name: text.encode() for name, text in texts.items() if text} | figures
    written.write(contents)
    return Report(folder / PAGE, [folder / name for name in contents], scores)


def _earlier_report(folder: Path, sheets: Iterable[str]) -> Iterator[str]:
    """Reports are copied and committed, so their files also say whose they are."""
    for name, mark in (dict.fromkeys(DOCUMENTS, MARK) | dict.fromkeys(sheets, _CSV_MARK)).items():
        with suppress(OSError), (folder / name).open("rb") as file:
            if mark.encode() in file.read(200):
                yield name
    for path in (folder / FIGURES).glob("*"):
        if _OUR_FIGURE.fullmatch(path.name):
            yield f"{FIGURES}/{path.name}"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sbdkit.reporting"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(mark=MARK, version=__version__, figures=FIGURES, quoted_warning=quoted.WARNING)
    environment.globals.update(web_parts=web.embedded("parts.css"))
    environment.filters.update(
        markdown=table.markdown_text,
        markdown_table=table.markdown_table,
        latex=table.latex_text,
        latex_table=table.latex_table,
        base64=lambda data: base64.b64encode(data).decode(),
    )
    return environment
