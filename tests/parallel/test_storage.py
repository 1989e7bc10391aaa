import sys
from pathlib import Path

import pytest

from sbdkit import InputError
from sbdkit.jobs.detecting import detect_videos
from sbdkit.mining import Review, mine
from sbdkit.parallel.storage import mirrored, staged
from tests.support.grey_videos import JumpDetector, write_cut


def uri(name):
    return Path(name).absolute().as_uri()


def test_a_tree_behind_a_uri_gives_what_the_folder_does():
    for name in ("a.mp4", "a.mkv", "sub/100% é?#.mp4", ".hidden/a.mp4"):
        write_cut(f"in/{name}", 4)
    Path("in/bad.mp4").write_text("text")
    (local, _), (remote, failures) = (
        detect_videos(each, JumpDetector(), workers=1) for each in ("in", uri("in"))
    )
    assert [(video.id, video.rows) for video in remote.videos] == [
        (video.id, video.rows) for video in local.videos
    ]
    assert len(remote.videos) == 3
    assert [failure.error.path for failure in failures] == [uri("in/bad.mp4")]
    with pytest.raises(InputError, match="no such file"):
        detect_videos(uri("absent"), JumpDetector())


def test_mining_to_a_uri_never_mixes_with_what_is_there():
    write_cut("in/a.mp4", 20)
    assert mine(uri("in"), uri("bucket/out"), JumpDetector()).folder == uri("bucket/out")
    assert Review("bucket/out").counts()["open"] == len(list(Path("bucket/out/frames").iterdir())) == 1
    assert sorted(path.name for path in Path().iterdir()) == ["bucket", "in"]
    with pytest.raises(InputError, match="already holds files"):
        mine(uri("in"), uri("bucket/out"), JumpDetector())


def test_staged_work_waits_for_the_next_try_and_is_uploaded_only_when_whole():
    with pytest.raises(KeyboardInterrupt), staged(uri("out/run.csv"), Path()) as local:
        local.write_text("half")
        raise KeyboardInterrupt
    assert not Path("out").exists()
    with staged(uri("out/run.csv"), Path()) as local:
        local.write_text(local.read_text() + " and half")
    assert Path("out/run.csv").read_text() == "half and half"


def test_detect_uploads_its_outputs_and_replaces_none_unasked(cli):
    write_cut("in/sub/a.mp4", 30)
    outputs = ["-o", uri("bucket/run.csv"), "-o", uri("bucket/each") + "/{video}.vtt"]
    cli("detect", uri("in"), "-d", "histogram", *outputs)
    assert sorted(map(str, Path("bucket").rglob("*.*"))) == ["bucket/each/sub/a.vtt", "bucket/run.csv"]
    assert "already holds" in cli("detect", uri("in"), "-d", "histogram", *outputs, status=1).stderr


def test_a_mirror_follows_its_source_and_fetches_only_changes():
    Path("in/sub").mkdir(parents=True)
    for name in ("same", "sub/changed", "gone"):
        Path("in", name).write_text("old")
    root = Path(mirrored(uri("in"), Path()))
    kept = (root / "same").stat()
    Path("in/gone").unlink()
    Path("in/sub/changed").write_text("newer")
    assert mirrored(uri("in"), Path()) == str(root)
    assert {path.name: path.read_text() for path in root.rglob("*") if path.is_file()} == {
        "same": "old",
        "changed": "newer",
    }
    assert (root / "same").stat().st_ctime_ns == kept.st_ctime_ns


def test_a_uri_may_be_typed_with_accents_and_spaces(cli):
    write_cut("été 1/é.mp4", 4)
    root = f"file://{Path().absolute()}"
    cli("detect", f"{root}/été 1", "-d", "histogram", "-o", f"{root}/là/{{video}}.csv?unused=1")
    assert [path.name for path in Path("là").iterdir()] == ["é.csv"]


def test_a_stores_key_is_in_no_message(cli, monkeypatch):
    class Refusing:
        def from_uri(uri):  # noqa: N805 (it stands for a static method)
            raise OSError(f"Cannot parse URI: '{uri}'")

    monkeypatch.setattr("pyarrow.fs.FileSystem", Refusing)
    write_cut("a.mp4", 4)
    store = "s3://key:a/SECRET@bucket/x.csv?token=SECRET"
    for call in (["detect", store], ["detect", "a.mp4", "-o", store], ["mine", ".", "-o", store]):
        said = cli(*call, status=1).output
        assert "s3://bucket/x.csv" in said and "SECRET" not in said


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_unicode_is_spelt_out_or_refused(cli):
    write_cut("in/a.mp4", 4).rename("in/\udcff.mp4")
    cli("detect", "in", "-d", "histogram", "-o", uri("out") + "/{video}.csv")
    assert [path.name for path in Path("out").iterdir()] == ["\\udcff.csv"]
    assert "can't decode" in cli("detect", uri("in"), "-d", "histogram", status=1).stderr
