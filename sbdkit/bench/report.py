"""The speed report: Markdown tables, a plot, and the same figures as JSON."""

import json
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from sbdkit.bench.suite import Row, Section
from sbdkit.core.files import atomic_file, write_text
from sbdkit.core.progress import usable_cores

_COLUMNS = ["Case", "Program", "Seconds", "Frames/s", "CPU seconds", "Peak MB", "Runs", "sbdkit is"]
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]


def write_report(sections: Sequence[Section], folder: Path) -> None:
    compared = [
        row for section in sections for row in section.rows if row.speedup and row.timing.peak_megabytes
    ]
    parts = [
        "# Speed",
        f"Written by `sbdkit bench` on {_machine()}. Rows with a peak memory are whole processes, start-up "
        "included. Each time is the median of its runs, which take turns with the peers'. "
        "No result is cached.",
    ]
    if compared:
        _plot(compared, folder / "speed.png")
        parts.append("![Each peer's time as a multiple of sbdkit's](speed.png)")
    for section in sections:
        parts += [f"## {section.title}", section.method, markdown_table(section.rows)]
    figures = [
        {"section": section.title, **row._asdict(), "timing": row.timing._asdict()}
        for section in sections
        for row in section.rows
    ]
    write_text(folder / "speed.json", json.dumps({"machine": _machine(), "rows": figures}, indent=1) + "\n")
    write_text(folder / "speed.md", "\n\n".join(filter(None, parts)) + "\n")


def markdown_table(rows: Sequence[Row]) -> str:
    """Columns without a value are left out, and the rest are padded so that it reads in a terminal too."""
    columns = [column for column in zip(_COLUMNS, *map(_cells, rows), strict=True) if any(column[1:])]
    padded = []
    for position, (name, *cells) in enumerate(columns):
        width = max(map(len, [name, *cells]))
        pad, rule = (str.ljust, "-" * width) if position < 2 else (str.rjust, ":".rjust(width, "-"))
        padded.append([pad(text, width) for text in (name, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def _cells(row: Row) -> list[str]:
    seconds, cpu_seconds, peak = row.timing
    return [
        "" if row.speedup else row.case.replace("|", "\\|"),
        row.program,
        f"{seconds:.2f}" if peak else f"{seconds:.3f}",
        f"{row.frames / seconds:,.0f}" if row.frames else "",
        f"{cpu_seconds:.2f}" if cpu_seconds else "",
        f"{peak:.0f}" if peak else "",
        str(row.runs),
        f"{row.speedup:.2f}× as fast" if row.speedup else "",
    ]


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        names = (line.partition(":")[2] for line in info.read_text().splitlines() if "model name" in line)
        processor = next(names, processor).strip()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("sbdkit", "av", "onnxruntime"))
    return f"{usable_cores()} cores of {processor}, with Python {platform.python_version()}, {libraries}"


def _plot(rows: Sequence[Row], file: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    cases = list(dict.fromkeys(row.case for row in rows))
    figure = Figure(figsize=(8, 1.6 + 0.3 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for number, peer in enumerate(dict.fromkeys(row.program for row in rows)):
        points = [(row.speedup, cases.index(row.case)) for row in rows if row.program == peer]
        axes.plot(*zip(*points, strict=True), "osD^v"[number % 5], color=_COLOURS[number % 6], label=peer)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(cases)), cases, parse_math=False)
    axes.set_ylim(len(cases) - 0.5, -0.5)
    axes.set_xlabel("The peer's time divided by sbdkit's (right of the line, sbdkit is faster)")
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with atomic_file(file) as scratch:
        figure.savefig(scratch, dpi=120)
