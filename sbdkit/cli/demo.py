from pathlib import Path

import click

from sbdkit.cli.common import LocalPath, overwrite_option, progress_bars, workspace_option
from sbdkit.core.workspace import Workspace


@click.command("demo")
@click.option(
    "-o",
    "--output",
    type=LocalPath(file_okay=False, path_type=Path),
    help="[default: sbdkit-demo/ in the workspace]",
)
@overwrite_option
@workspace_option
def command(output: Path | None, overwrite: bool, workspace: Workspace) -> None:
    """Try the whole loop on built-in, synthetic footage, ending in an HTML report."""
    from sbdkit.demo import NOTE, run_demo
    from sbdkit.reporting.boards import summary

    click.echo("Editing synthetic videos, then finding and scoring their transitions.")
    with progress_bars() as progress:
        report = run_demo(output or workspace.root / "sbdkit-demo", overwrite=overwrite, progress=progress)
    click.echo(f"{summary(report.scores, per_video=False)}\n\n{NOTE}\nOpen {report.page} in a browser.")
