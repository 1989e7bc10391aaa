from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import (
    LocalPath,
    echo_json,
    exit_on,
    json_option,
    overwrite_option,
    progress_bars,
    workspace_option,
)
from sbdkit.cli.score import comparison_options, scored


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
    "--gt",
    multiple=True,
    metavar="DATASET",
    help="Score on this set first, as `score` does, and report only that. Repeats.",
)
@comparison_options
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
def command(
    gt: tuple[str, ...],
    detectors: tuple[str, ...],
    protocols: tuple[str, ...],
    speed: bool | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Report all that has been scored in the workspace.

    Writes one self-contained HTML page, Markdown, LaTeX, CSV, and plots as PNG, SVG and PDF. With nothing
    scored, it reports the figures that the datasets' cards quote.
    """
    from sbdkit.reporting import write_report
    from sbdkit.reporting.boards import summary
    from sbdkit.reporting.writer import HOW_TO_MEASURE

    if gt and options["datasets"]:
        raise click.UsageError("--dataset chooses among stored scores, and --gt makes new ones: give one")
    if not gt and (detectors or protocols or speed is not None):
        raise click.UsageError("-d, --protocol and --speed need --gt, the set to score on")
    by, workspace = options["by"], options["workspace"]
    made = (
        scored(gt, protocols, as_json, detectors=detectors, speed=speed, by=by, workspace=workspace)
        if gt
        else None
    )
    with progress_bars() as progress:
        report = write_report(made.scores if made else None, progress=progress, **options)
    if as_json:
        for score in report.scores:
            echo_json(score.to_dict(by))
    elif report.scores:
        click.echo(summary(report.scores, by=by))
        click.echo(f"\nWrote {report.page}, with Markdown, LaTeX, CSV and figures beside it.")
    else:
        click.echo(
            f"Wrote {report.page}: the published tables of the datasets, with Markdown and LaTeX beside it."
        )
        click.echo(HOW_TO_MEASURE)
    exit_on(made.failures if made else ())
