from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import (
    LocalPath,
    echo_json,
    json_option,
    overwrite_option,
    progress_bars,
    workspace_option,
)


@click.command("report")
@click.option(
    "-o",
    "--output",
    type=LocalPath(file_okay=False, path_type=Path),
    help="[default: the workspace's reports/]",
)
@click.option(
    "--dataset", "datasets", multiple=True, metavar="NAME", help="Report only this dataset. Repeats."
)
@click.option(
    "--pictures/--no-pictures",
    default=True,
    help="Film strips and timelines, where the videos are present. Leave them out to publish the report.",
)
@click.option("--title", default="Shot boundary scores", help="The heading.")
@click.option("--note", default="", show_default=False, help="A paragraph under the heading.")
@overwrite_option
@json_option
@workspace_option
def command(as_json: bool, **options: Any) -> None:
    """Report all that has been scored in the workspace.

    Writes one self-contained HTML page, Markdown, LaTeX, CSV, and curves as PNG and SVG.
    """
    from sbdkit.reporting import write_report
    from sbdkit.reporting.boards import summary

    with progress_bars() as progress:
        report = write_report(progress=progress, **options)
    if as_json:
        for score in report.scores:
            echo_json(score.to_dict())
        return
    click.echo(summary(report.scores))
    click.echo(f"\nWrote {report.page}, with Markdown, LaTeX, CSV and figures beside it.")
