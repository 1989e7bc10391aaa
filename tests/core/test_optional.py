import sys
from importlib import metadata

import pytest

import sbdkit
from sbdkit.core.optional import optional_imports, require
from sbdkit.parallel import map_items
from tests.support.grey_videos import write_cut


def hide(monkeypatch, library, *importers):
    monkeypatch.setitem(sys.modules, library, None)
    for name in importers:
        monkeypatch.delitem(sys.modules, name, raising=False)


def test_the_light_install_is_never_told_to_install_the_full_one_over_itself(monkeypatch):
    def requires(name):
        if name != "sbdkit-lite":
            raise metadata.PackageNotFoundError(name)
        return ["torch<3,>=2.6; extra == 'full'"]

    monkeypatch.setattr(metadata, "requires", requires)
    hide(monkeypatch, "torch")
    with pytest.raises(sbdkit.SbdkitError) as caught:
        require("numpy", "torch")
    assert str(caught.value) == (
        'this needs torch: pip install "torch<3,>=2.6", '
        'or for the whole toolkit: pip install "sbdkit-lite[full]"'
    )


def test_python_says_what_to_install(monkeypatch):
    hide(monkeypatch, "cv2", "sbdkit.detectors.histogram.detector")
    with pytest.raises(sbdkit.SbdkitError, match=r"pip install .opencv-python-headless"):
        sbdkit.load_detector("histogram")
    hide(monkeypatch, "pandas")
    with pytest.raises(ImportError, match=r"pip install .pandas"):
        sbdkit.Run("empty", ()).to_pandas()


def test_a_worker_says_what_to_install():
    def work(_):
        raise ModuleNotFoundError(name="torch")

    (outcome,) = map_items(work, [0])
    assert str(outcome.error).startswith("this needs torch: pip install")


def test_a_format_that_lacks_its_library_stops_the_job_before_any_output(cli, monkeypatch, tmp_path):
    write_cut("a.mp4", 4)
    hide(monkeypatch, "opentimelineio", "sbdkit.writers.otio")
    said = cli("detect", "a.mp4", "-o", "a.vtt", "-o", "a.otio", status=1).stderr
    assert said.count("\n") == 1 and 'pip install "opentimelineio' in said
    assert not (tmp_path / "a.vtt").exists()


def test_other_failed_imports_stay_as_they_are():
    with pytest.raises(ModuleNotFoundError), optional_imports():
        __import__("sbdkit.absent")
