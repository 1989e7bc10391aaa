"""The options that `detect` and `split` share. Each is named as the keyword that it sets."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import LocalPath, device_option, json_option, workspace_option


def _parse_crop(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,9}(\s*,\s*\d{1,9}){3}", text.strip()):
        raise click.BadParameter(f"'{text}' is not X,Y,WIDTH,HEIGHT in pixels, such as 0,140,1920,800")
    return tuple(map(int, text.split(",")))


_OPTIONS = (
    click.option(
        "-d", "--detector", default="fast", help="fast, deepsbd, histogram, liu, or a trained model's folder."
    ),
    click.option(
        "-t",
        "--threshold",
        type=click.FloatRange(0, 1),
        help="Lowest score that counts as a transition.  [default: the detector's or the run's]",
    ),
    click.option(
        "--run",
        type=LocalPath(path_type=Path),
        help="Take the transitions from this run or label file instead of detecting them.",
    ),
    click.option(
        "--gapless/--clean", help="Split each gradual in its middle, or leave its blended frames out."
    ),
    click.option("--min-length", metavar="TIME", help="A shorter shot loses the weaker of its boundaries."),
    click.option("--max-length", metavar="TIME", help="A longer shot is divided into equal parts."),
    click.option("--start", metavar="TIME", help="Leave out what comes before."),
    click.option("--end", metavar="TIME", help="Leave out the rest."),
    click.option(
        "--crop", metavar="X,Y,W,H", callback=_parse_crop, help="Look for transitions in this rectangle only."
    ),
    click.option("--rate", metavar="FPS", help="Of image folders, and streams without timestamps."),
    click.option("--exact", is_flag=True, help="Use one plain decoder: slower, with the same result."),
    click.option("--overwrite", is_flag=True, help="Also replace files that were edited or made elsewhere."),
    json_option,
    device_option,
    workspace_option,
)
TIME_HELP = "TIME is seconds (1.5), a clock time (00:01:30.5) or frames (15f)."


def shot_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
