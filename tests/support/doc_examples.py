"""Running the examples of a page of the manual, in order, in the current folder.

- A `sh` block is run line by line: `sbdkit` in this process, anything else by the shell.
- A `text` block straight after it is what that must print, give or take scores at the ends of lines.
- `python` blocks share one namespace.
- Inline code in a table that starts with `sbdkit ` and has no CAPITALS for placeholders is run too.

A block after the line `<!-- not run -->` is left out.
"""

import re
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_EXAMPLE = re.compile(
    r"(?P<skip><!-- not run -->\s*)?^```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<prints>.*?)^```\n)?"
    r"|^(?P<row>\|[^\n]*)",
    re.MULTILINE | re.DOTALL,
)


def run_examples(page, cli):
    """Returns how many were run. `cli` is the fixture."""
    namespace, count = {"__name__": "example"}, 0
    for example in _EXAMPLE.finditer((ROOT / page).read_text(encoding="utf-8")):
        if example["row"]:
            commands = re.findall(r"`(sbdkit \w+ [^`A-Z]+)`", example["row"])
            count += len([_run_line(command, cli) for command in commands])
        elif example["language"] == "python" and not example["skip"]:
            exec(compile(example["code"], page, "exec"), namespace)
            count += 1
        elif example["language"] == "sh" and not example["skip"]:
            lines = example["code"].replace("\\\n", "").splitlines()
            printed = "".join(_run_line(line, cli) for line in lines)
            if example["prints"] is not None:
                assert _without_scores(printed) == _without_scores(example["prints"]), printed
            count += 1
    return count


def _run_line(line, cli):
    if line.startswith("sbdkit "):
        return cli(*shlex.split(line, comments=True)[1:]).stdout
    return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def _without_scores(text):
    return re.sub(r" [01]\.\d\d$", " SCORE", text, flags=re.MULTILINE)
