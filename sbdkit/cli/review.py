from contextlib import suppress
from pathlib import Path

import click

from sbdkit.cli.common import LocalPath, workspace_option
from sbdkit.cli.mine import describe_counts
from sbdkit.core.workspace import Workspace


@click.command()
@click.argument("candidates", type=LocalPath(file_okay=False, path_type=Path))
@click.option("--by", metavar="NAME", help="Who gives the answers.  [default: your login name]")
@click.option("--port", type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: any free one]")
@click.option("--save", metavar="NAME", help="Serve nothing, and save the answers as a dataset for recipes.")
@click.option("--videos", metavar="DATASET|DIR", help="For --save: where the videos are, if they have moved.")
@workspace_option
def command(
    candidates: Path,
    by: str | None,
    port: int | None,
    save: str | None,
    videos: str | None,
    workspace: Workspace,
) -> None:
    """Judge the candidates from `sbdkit mine` in a local web page. Every answer is saved at once."""
    from sbdkit.mining import Review, ReviewServer, save_bootstrapped

    if save is not None:
        dataset = save_bootstrapped(candidates, save, videos=videos, workspace=workspace)
        counts = describe_counts(Review(candidates).counts())
        click.echo(f"Saved {len(dataset.videos):,} videos as the dataset {save}: {counts}")
        return
    if videos:
        raise click.UsageError("--videos goes with --save")
    with ReviewServer(candidates, by=by, port=port or 0) as server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo(f"Open that address to answer as {server.by}. Ctrl-C stops.", err=True)
        server.serve_forever()
    click.echo(describe_counts(server.review.counts()))
