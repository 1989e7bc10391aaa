from pathlib import Path

import click

from sbdkit.cli.common import (
    device_option,
    echo_json,
    json_option,
    progress_bars,
    ray_option,
    workers_option,
    workspace_option,
)
from sbdkit.core.workspace import Workspace


@click.command()
@click.argument("source", metavar="DATASET|DIR")
@click.option("-d", "--detector", default="fast", help="A detector's name, or a trained model's folder.")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="The candidates folder.  [default: candidates/NAME in the workspace]",
)
@click.option(
    "-n", "--limit", default=500, type=click.IntRange(0), help="The most candidates left to review."
)
@click.option(
    "--min-score", type=click.FloatRange(0, 1), help="[default: a quarter of the detector's threshold]"
)
@device_option
@workers_option
@ray_option
@json_option
@workspace_option
def command(
    source: str,
    detector: str,
    output: str | None,
    limit: int,
    min_score: float | None,
    device: str,
    workers: int | None,
    ray: bool | str,
    as_json: bool,
    workspace: Workspace,
) -> None:
    """Collect a detector's candidates, the most useful for training first.

    Labels sort them into none, sharp and gradual where there are any. `sbdkit review` is for the rest.
    """
    import shlex

    from sbdkit.mining import mine
    from sbdkit.parallel import on_ray

    with on_ray(ray), progress_bars() as progress:
        mined = mine(
            source,
            output,
            detector,
            limit=limit,
            min_score=min_score,
            device=device,
            workspace=workspace,
            workers=workers,
            progress=progress,
        )
    counts = mined.counts
    if as_json:
        echo_json({"folder": str(mined.folder), **counts, "failed": [each.video for each in mined.failures]})
    else:
        click.echo(f"{sum(counts.values()):,} candidates in {mined.folder}: {describe_counts(counts)}")
        if isinstance(mined.folder, Path) and any(counts.values()):
            saving = "" if counts["open"] else " --save NAME"
            click.echo(f"Next: sbdkit review {shlex.quote(str(mined.folder))}{saving}", err=True)
    for failure in mined.failures:
        click.echo(f"Error: {failure}", err=True)
    if mined.failures:
        raise SystemExit(1)


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
