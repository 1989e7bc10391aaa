"""Writing a report in every form."""

import base64
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2

from sbdkit import web
from sbdkit.core.errors import UsageError
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.version import __version__
from sbdkit.core.workspace import Workspace, WorkspaceLike
from sbdkit.datasets.cards import all_cards
from sbdkit.reporting import latex, quoted, table
from sbdkit.reporting.errors import review_data
from sbdkit.reporting.outline import TERMS, Outline
from sbdkit.reporting.spreadsheets import spreadsheets
from sbdkit.scoring import Score, stored_scores
from sbdkit.scoring.reference import check_columns

PAGE = "report.html"
DOCUMENTS = (PAGE, "report.md", "report.tex")
FIGURES, TABLES = "report_figures", "report_tables"
MARK = "Written by sbdkit report"
_CSV_MARK = "dataset,labels,protocol,run,"
_PART = re.compile(rf"(?:{FIGURES}|{TABLES})/[a-z0-9-]+")
HOW_TO_MEASURE = (
    "Nothing has been scored in this workspace, so every figure here is quoted and none was measured. To add "
    "measured rows, run `sbdkit score --gt DATASET`, then `sbdkit report` again. DATASET is a folder of "
    "labelled videos, or a name such as trecvid2007, for which it says what to download."
)


class Report(NamedTuple):
    page: Path
    files: list[Path]
    scores: list[Score]


def write_report(
    scores: Iterable[Score] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    datasets: Collection[str] = (),
    by: Sequence[str] = (),
    pictures: bool = True,
    title: str = "Shot boundary scores",
    note: str = "",
    overwrite: bool = False,
    workspace: WorkspaceLike = None,
    progress: Progress = no_progress,
) -> Report:
    """Report these scores, or all that have been filed in the workspace, into `output` or `reports/`.

    Where there is none, it reports what the datasets' cards quote.

    Args:
        datasets: Of the filed scores, only those on these datasets.
        by: Columns of the videos table, such as `genre`, by which to break the scores down.
        pictures: False leaves out film strips and timelines: nothing of the videos or their labels then
            remains but counts, so that the report can be published.
        title: The heading.
        note: A paragraph under it.
        overwrite: Also replace a file that sbdkit did not write, or that somebody has changed.
        workspace: By default `SBDKIT_WORKSPACE`, or the current folder.
        progress: Called with a step's name, the videos done and their total.
    """
    scores = list(stored_scores(workspace, datasets) if scores is None else scores)
    folder = Workspace.find(workspace).reports if output is None else Path(output)
    by = [by] if isinstance(by, str) else by
    if scores:
        check_columns([score.reference for score in scores], by)
        outline = Outline.of_scores(scores, by)
    elif (folder / "leaderboard.csv").exists() and not overwrite:
        raise UsageError(
            f"there is no score to report, and {folder} holds a report of some: "
            "run `sbdkit score --gt DATASET` first, name their --workspace, or use --overwrite"
        )
    else:
        outline, note = Outline.of_cards(all_cards(workspace).values()), f"{HOW_TO_MEASURE} {note}".strip()
    sheets, sections = spreadsheets(scores, by), outline.sections
    tables = {
        f"{TABLES}/{name}.tex": f"% {MARK}. Needs booktabs and graphicx.\n"
        + latex.latex_table(content, f"tab:{name}", caption)
        for content, name, caption in outline.tables
    }
    figures = {
        f"{FIGURES}/{plot.name}.{suffix}": picture
        for section in sections
        for plot in section.plots
        for suffix, picture in plot.files.items()
    }
    written = Written(folder, "report")
    written.adopt(_earlier_report(folder, sheets))
    for name in (*DOCUMENTS, *filter(sheets.get, sheets), *tables, *figures):
        written.check(name, overwrite)

    review = review_data([section.board for section in sections] if pictures else [], progress)
    context = {"title": title, "note": note, "outline": outline, "review": review}
    templates = _templates()
    texts = (
        {name: templates.get_template(f"{name}.j2").render(context) for name in DOCUMENTS} | sheets | tables
    )
    contents = {name: text.encode() for name, text in texts.items() if text} | figures
    written.write(contents)
    return Report(folder / PAGE, [folder / name for name in contents], scores)


def _earlier_report(folder: Path, sheets: Iterable[str]) -> Iterator[str]:
    """Reports are copied and committed, so their files also say whose they are.

    Tables and figures count only if its documents take them in: a user's copy of one has the mark too.
    """
    for name, mark in (dict.fromkeys(DOCUMENTS, MARK) | dict.fromkeys(sheets, _CSV_MARK)).items():
        with suppress(OSError), (folder / name).open("rb") as file:
            if mark.encode() not in (head := file.read(200)):
                continue
            yield name
            if name in DOCUMENTS and name != PAGE:
                for part in set(_PART.findall((head + file.read()).decode(errors="replace"))):
                    yield from (f"{part}.{suffix}" for suffix in ("tex", "png", "svg", "pdf"))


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
    environment.globals.update(tables=TABLES, terms=TERMS, web_parts=web.embedded("parts.css"))
    environment.filters.update(
        markdown=table.markdown_text,
        markdown_table=table.markdown_table,
        latex=latex.latex_text,
        base64=lambda data: base64.b64encode(data).decode(),
    )
    return environment
