from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import (
    detector_option,
    echo_json,
    exit_on,
    job_options,
    overwrite_option,
    progress_bars,
    threshold_option,
)


@click.command()
@click.argument("source", metavar="DATASET|DIR|RUN")
@detector_option
@threshold_option
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="DIR",
    help="The candidates folder.  [default: candidates/NAME in the workspace]",
)
@click.option(
    "-n", "--limit", default=500, type=click.IntRange(0), help="The most candidates left to review."
)
@click.option("--min-score", type=click.FloatRange(0, 1), help="[default: a quarter of the threshold]")
@overwrite_option
@job_options
def command(source: str, folder: str | None, ray: bool | str, as_json: bool, **options: Any) -> None:
    """Collect a detector's candidates, the most useful for training first.

    Labels sort them into none, sharp and gradual where there are any. `sbdkit review` is for the rest.
    """
    import shlex

    from sbdkit.mining import mine
    from sbdkit.parallel import on_ray

    with on_ray(ray), progress_bars() as progress:
        mined = mine(source, folder, progress=progress, **options)
    counts = mined.counts
    if as_json:
        echo_json({"folder": str(mined.folder), **counts, "failed": [each.video for each in mined.failures]})
    else:
        click.echo(f"{sum(counts.values()):,} candidates in {mined.folder}: {describe_counts(counts)}")
        if isinstance(mined.folder, Path) and any(counts.values()):
            saving = "" if counts["open"] else " --save NAME"
            click.echo(f"Next: sbdkit review {shlex.quote(str(mined.folder))}{saving}", err=True)
    exit_on(mined.failures)


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
