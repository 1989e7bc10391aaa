"""Other people's detectors, and the identity of any."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sbdkit
from sbdkit.detectors import Findings
from sbdkit.detectors.base import identity
from sbdkit.detectors.fast.detector import SHIPPED_MODEL
from sbdkit.scoring import stored_scores
from tests.support.grey_videos import write_cut, write_greys
from tests.support.labels import write_csv

SOURCE = """
from pathlib import Path

import numpy as np
from plugged_gain import GAIN

Path("imported").touch()


class Steps:
    def scan(self, batches):
        levels = np.concatenate([batch.pixels.mean((1, 2, 3)) for batch in batches])
        yield np.abs(np.diff(levels, append=levels[-1])) * GAIN
"""


@pytest.fixture
def plugged(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("plugged.py").write_text(SOURCE)
    Path("plugged_gain.py").write_text("GAIN = 0.009")
    write_cut("in/a.mp4", 9)
    write_csv(Path("in/transitions.csv"), a=[(9, 10)])
    yield
    for name in ("plugged", "plugged_gain"):
        sys.modules.pop(name, None)


def test_a_file_is_a_detector_in_every_command(cli, plugged, ffmpeg_binary):
    detector = ["-d", "plugged.py:Steps"]
    assert cli("detect", "in/a.mp4", *detector).stdout.startswith("a: 2 shots")
    assert len(cli("split", "in", *detector).stdout.splitlines()) == 2
    assert json.loads(cli("mine", "in", *detector, "--json").stdout)["sharp"] == 1
    assert json.loads(cli("score", "--gt", "in", *detector, "--json").stdout)["total"]["all"]["f1"] == 1

    Path("imported").unlink()
    assert "code that only -d can name" in cli("score", "--gt", "in").stderr
    assert [each.f1 for each in stored_scores()] == [1]
    assert not Path("imported").exists()


def test_a_module_or_an_entry_point_names_one(plugged):
    assert len(sbdkit.detect("in/a.mp4", "plugged:Steps").shots) == 2
    Path("plug-1.dist-info").mkdir()
    Path("plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1\n")
    Path("plug-1.dist-info/entry_points.txt").write_text("[sbdkit.detectors]\nsteps = plugged:Steps\n")
    assert len(sbdkit.detect("in/a.mp4", "steps").shots) == 2
    for name, message in [
        ("nothing", "use steps, fast"),
        ("plugged:Nothing", "defines no 'Nothing'"),
        ("plugged:GAIN", "is no detector"),
        ("absent:Steps", "cannot be imported"),
        ("absent.py:Steps", "no such file"),
    ]:
        with pytest.raises(sbdkit.UsageError, match=message):
            sbdkit.detect("in/a.mp4", name)


class Fixed:
    def __init__(self, scores, wrap=lambda scores: scores):
        self.scores, self.wrap = np.float32(scores), wrap

    def scan(self, batches):
        self.shape = next(iter(batches)).pixels.shape
        yield self.wrap(self.scores)


@pytest.mark.parametrize("wrap", [np.array, lambda scores: Findings([], scores)])
def test_frame_scores_alone_are_decided_as_those_of_an_npz_file(wrap):
    scores, path = [0.9, 0, 0.9, 0.3, 0.9, 0, 0.2, 0], write_greys("a.mp4", [60] * 8)
    np.savez("peer.npz", a=np.float32(scores))
    sbdkit.write_outputs(sbdkit.detect(path, detector := Fixed(scores, wrap)), "a.json")
    for threshold, spans in [(0.5, [(2, 3), (4, 5)]), (0.25, [(2, 5)])]:
        ours, theirs = (sbdkit.load_run(run, threshold=threshold).videos[0] for run in ("a.json", "peer.npz"))
        assert [row[:4] for row in ours.candidates] == [row[:4] for row in theirs.candidates]
        assert [row[1:3] for row in ours.transitions] == spans
    assert detector.shape == (8, 36, 64, 3)
    assert [row.pre_frame for row in sbdkit.iter_transitions(path, detector)] == [2, 4]
    later = sbdkit.detect(path, Fixed(scores[:6], wrap), start="2f")
    assert [row.pre_frame for row in later.transitions] == [4, 6]
    detector.gives_candidates = True
    assert not sbdkit.detect(path, detector).candidates


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (Fixed([0, 0]), "2 scores for 3 frames"),
        (Fixed([0, np.nan, 0]), "finite"),
        (Fixed([], lambda none: Findings([sbdkit.Transition("sharp", 2, 3)], none)), "not two frames"),
    ],
)
def test_impossible_findings_name_the_detector(detector, message):
    with pytest.raises(sbdkit.SbdkitError, match=f"the detector Fixed .*{message}"):
        sbdkit.detect(np.zeros((3, 8, 8, 3), np.uint8), detector)


def test_identity_follows_a_users_code_its_helpers_and_its_state(plugged):
    def loaded():
        return sbdkit.load_detector("plugged.py:Steps").weights_hash

    seen = [loaded(), loaded()]
    for file in ("plugged.py", "plugged_gain.py"):
        Path(file).write_text(Path(file).read_text().replace("1, 2, 3", "3, 2, 1").replace("0.009", "0.008"))
        seen.append(loaded())
    assert seen[0] == seen[1] and len(set(seen)) == 3
    frames = np.zeros((1, 8, 8, 3), np.uint8)
    hashes = [sbdkit.detect(frames, Fixed([score], np.array)).weights_hash for score in (0, 0, 1)]
    assert hashes[0] == hashes[1] != hashes[2]


def test_identity_follows_the_code_of_what_a_detector_holds():
    seen = set()
    for body in ("1", "2"):
        Path("held.py").write_text(f"def scan(batches): yield [{body}]")
        seen.add(identity(SimpleNamespace(weights_hash="same", scan=runpy.run_path("held.py")["scan"])))
    assert len(seen) == 2


def test_identity_follows_every_file_of_a_model():
    shutil.copytree(SHIPPED_MODEL, "mine")
    seen = [sbdkit.load_detector("mine").weights_hash]
    for file in sorted(Path("mine").iterdir()):
        # To an ONNX model, these two bytes are a field that it does not know.
        file.write_bytes(file.read_bytes() + (b"\x78\x01" if file.suffix == ".onnx" else b" "))
        seen.append(sbdkit.load_detector("mine").weights_hash)
    assert len(set(seen)) == len(seen) > 4


def test_identity_follows_the_code_that_decides_and_decodes():
    package = Path(sbdkit.__file__).parent
    shutil.copytree(package, "sbdkit", ignore=shutil.ignore_patterns("__pycache__", "deepsbd"))
    code = (
        "import sbdkit, sbdkit.detectors.base as base\n"
        "for name in ('', 'detectors/fast/decisions.py', 'video/scaling.py', 'core/media.py'):\n"
        "    name and open(f'sbdkit/{name}', 'a').write('#')\n"
        "    base._own_code_hash.cache_clear()\n"
        "    print(sbdkit.load_detector().weights_hash)"
    )
    assert len(set(subprocess.check_output([sys.executable, "-c", code]).split())) == 4


def test_identity_is_the_same_in_another_place_with_other_line_ends():
    shutil.copytree(Path(sbdkit.__file__).parent, "sbdkit", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(SHIPPED_MODEL, "model")
    for file in (*Path("sbdkit").rglob("*.py"), Path("model/model.json")):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    Path("sbdkit/video/.#decoder.py").write_text("an editor's lock")
    code = "import sbdkit; print(sbdkit.__file__, sbdkit.load_detector('model').weights_hash, sep='\\n')"
    file, found = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert Path(file).resolve().is_relative_to(Path.cwd())
    assert found == sbdkit.load_detector(SHIPPED_MODEL).weights_hash
