"""Windows' rules, tried without Windows."""

import ntpath
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest

from sbdkit.bench.timing import _STOPWATCH
from sbdkit.core.files import common_folder, portable_path
from sbdkit.core.ids import name_below
from sbdkit.core.overwriting import relative_path
from sbdkit.synth.footage import FootageCache
from sbdkit.video import Size
from sbdkit.video.paths import path_of_file_url
from sbdkit.writers.formats import format_of
from tests.support.grey_videos import write_cut


@pytest.mark.parametrize(
    ("path", "stored"),
    [(r"c:\films\a.mp4", "../films/a.mp4"), (r"D:\a.mp4", "D:/a.mp4"), (r"\\nas\x\a.mp4", "//nas/x/a.mp4")],
)
def test_a_stored_path_leads_back_to_the_file(path, stored):
    folder = PureWindowsPath(r"C:\runs")
    assert portable_path(PureWindowsPath(path), folder, ntpath) == stored
    assert PureWindowsPath(ntpath.normpath(folder / stored)) == PureWindowsPath(path)


def test_files_of_one_name_on_several_drives_get_ids_of_their_own():
    paths = [PureWindowsPath(each) for each in (r"C:\x\a.mp4", r"D:\x\a.mp4", r"\\nas\x\a.mp4")]
    assert common_folder([paths[0], PureWindowsPath(r"C:\x\y\a.mp4")], ntpath) == r"C:\x"
    assert common_folder(paths, ntpath) is None
    assert [name_below(path, None, ntpath) for path in paths] == ["C/x/a.mp4", "D/x/a.mp4", "nas/x/a.mp4"]


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file:///C:/my%20films/%C3%A9.mp4", r"C:\my films\é.mp4"),
        ("file://C:/a.mp4", r"C:\a.mp4"),
        ("file://localhost/C:/a.mp4", r"C:\a.mp4"),
        ("file://nas/x/a.mp4", r"\\nas\x\a.mp4"),
    ],
)
def test_file_urls(url, path):
    assert PureWindowsPath(path_of_file_url(url, is_windows=True)) == PureWindowsPath(path)


def test_a_backslash_ends_a_folder_and_no_id_leaves_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "sep", "\\")
        chosen = format_of("pictures\\")
        inside = relative_path(r"D:\..\a")
    assert PureWindowsPath("C:/out") / inside == PureWindowsPath("C:/out/D_/__/a")
    assert chosen.name == "thumbnails"


def test_the_stopwatch_does_without_resource():
    prelude = "import subprocess, sys; sys.platform = 'win32'; sys.modules['resource'] = None"
    command = [sys.executable, "-c", prelude + _STOPWATCH, sys.executable, "-c", ""]
    assert subprocess.check_output(command, text=True).endswith("null, null]\n")


def test_footage_is_read_while_its_chunks_cannot_be_replaced_or_removed(monkeypatch):
    write_cut("a.mp4", 4)
    cache, frames = FootageCache([Path("a.mp4")], Size(8, 8), Path("cache")), np.array([0, 5])
    expected = FootageCache([Path("a.mp4")], Size(8, 8), Path("other")).read(0, frames)
    cache.prefetch(0, frames[:1])

    def refusing(method):
        def call(path, *arguments, **options):
            if not (arguments[0] if arguments else path).name.startswith("."):
                raise PermissionError
            return method(path, *arguments, **options)

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    cache.limit_bytes = 1
    assert np.array_equal(cache.read(0, frames), expected)
    assert len(list(Path("cache").iterdir())) == 1
