from pathlib import Path

import click

from sbdkit.cli.common import LocalPath, progress_bars, workspace_option
from sbdkit.core.workspace import Workspace

_FOLDER = LocalPath(file_okay=False, path_type=Path)


@click.command()
@click.argument("videos", metavar="[VIDEO]...", nargs=-1, type=LocalPath(path_type=Path))
@click.option("--footage", type=_FOLDER, help="Clips to synthesise from.  [default: the built-in footage]")
@click.option("-s", "--suite", "suites", multiple=True, help="Run only this suite; repeat for more.")
@click.option("--quick", is_flag=True, help="Small inputs and one run each, to try it out.")
@click.option("--repeats", default=7, type=click.IntRange(min=1), help="The most runs of each command.")
@click.option("--inputs", type=_FOLDER, help="Keep loops and encodes here for later runs.")
@click.option("--prepare-only", is_flag=True, help="Fill the --inputs folder and time nothing.")
@click.option(
    "-o", "--output", type=_FOLDER, help="Folder of the report.  [default: the workspace's reports]"
)
@workspace_option
def command(
    videos: tuple[Path, ...],
    footage: Path | None,
    suites: tuple[str, ...],
    quick: bool,
    repeats: int,
    inputs: Path | None,
    prepare_only: bool,
    output: Path | None,
    workspace: Workspace,
) -> None:
    """Time sbdkit side by side with the peers that are installed."""
    from sbdkit.bench import run_bench
    from sbdkit.bench.report import markdown_table

    folder = output or workspace.reports
    with progress_bars() as progress:
        sections = run_bench(
            videos,
            folder,
            suites=suites,
            footage=footage,
            inputs=inputs,
            repeats=repeats,
            quick=quick,
            prepare_only=prepare_only,
            progress=progress,
        )
    if prepare_only:
        click.echo(f"The inputs are ready in {inputs}")
        return
    for section in sections:
        click.echo(f"{section.title}\n{markdown_table(section.rows) or section.method}\n")
    click.echo(f"Wrote {folder / 'speed.md'}")
