"""A short check of an installed sbdkit: run it with that environment's Python, from an empty folder.

With `light`, it also checks the install's size, and that all else says what to install.
"""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

import sbdkit

MAX_LIGHT_BYTES = 600e6
COMMAND = [sys.executable, "-m", "sbdkit"]
NEED_MORE = [
    "demo",
    "report",
    "train fast",
    "mine .",
    "synth sharp",
    "bench -s detect",
    "experiment speed",
    "detect a.mov -d deepsbd",
    "detect a.mov --ray",
]


def run(line: str) -> str:
    done = subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), (line, done.stderr)
    return done.stdout


def check_detecting() -> None:
    """The picture has heavy borders and 59.94 drop-frame timecode, which each take a path of their own."""
    takes = [f"{name}=s=160x90:r=60000/1001,trim=end_frame=90" for name in ("testsrc2", "mandelbrot")]
    graph = f"{takes[0]}[a];{takes[1]}[b];[a][b]concat,pad=320:180:80:44"
    make = ["-filter_complex", graph, "-r", "60000/1001", "-timecode", "01:00:59;00", "a.mov"]
    subprocess.run(["ffmpeg", "-v", "error", *make], check=True)
    run("detect a.mov -o a.json -o a.parquet -o a.html -o a.csv")
    assert [row["post_frame"] for row in json.loads(Path("a.json").read_text())["transitions"]] == [90]
    if sys.version_info < (3, 14):
        run("detect a.parquet -o a.edl -o a.xml -o a.otio")
        assert "01:00:59;00 01:01:00;34" in Path("a.edl").read_text()
    run("split a.mov")
    assert [sbdkit.detect(clip).frames for clip in sorted(Path("clips").glob("*.mp4"))] == [90, 90]
    run("detect clips -o clips.parquet")
    Path("labels.csv").write_text("video,kind,pre_frame,post_frame\na,sharp,89,90\n")
    assert "1.000" in run("score --gt labels.csv a.parquet")
    assert "trecvid2005" in run("datasets")


def check_review() -> None:
    with subprocess.Popen([*COMMAND, "review", "a.mov", "--by", "ci"], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            assert (
                b"<html" in urlopen(url).read()
                and b"class Timeline" in urlopen(f"{url}web/timeline.js").read()
            )
            api = f"{url}api/{json.load(urlopen(f'{url}api/review'))['epoch']}"
            assert urlopen(f"{api}/frame?video=0&frame=90").read(2) == b"\xff\xd8"
            assert len(urlopen(Request(f"{api}/media?video=0", headers={"Range": "bytes=4-9"})).read()) == 6
            edit = {"candidate": ["a", 9, 10], "verdict": "sharp", "pre_frame": 9, "post_frame": 10}
            body = json.dumps({"video": 0, "by": "ci", "token": "0-", "edit": edit}).encode()
            urlopen(Request(f"{api}/edit", body, {"Content-Type": "application/json"}))
        finally:
            server.terminate()
    assert "3 shots" in run("review a.mov -o corrected.csv --save checked")


def check_light() -> None:
    files = (path for path in Path(sys.prefix).rglob("*") if path.is_file() and not path.is_symlink())
    size = sum(path.stat().st_size for path in files)
    sys.stdout.write(f"The light install takes {size / 1e6:.0f} MB\n")
    assert size < MAX_LIGHT_BYTES and not find_spec("torch")
    for line in NEED_MORE:
        done = subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True)
        assert re.fullmatch(r"Error: this needs .*: pip install .*\n", done.stderr), (line, done.stderr)


def check_other_libraries() -> None:
    assert sbdkit.detect("a.mov", "histogram").to_pandas()["post_frame"].tolist() == [90]
    run("report")
    for module in ("onnx", "pooch", "rich.progress", "safetensors.numpy", "sklearn.svm"):
        __import__(module)


if __name__ == "__main__":
    assert Path(sbdkit.__file__).is_relative_to(sys.prefix), "this is a checkout, not an install"
    check_detecting()
    check_review()
    check_light() if sys.argv[1:] == ["light"] else check_other_libraries()
