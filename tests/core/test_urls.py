import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.urls import Url, without_secrets
from sbdkit.parallel.storage import _escaped

CASES = {
    "https://me:SECRET@host:8443/a.mp4?sig=SECRET#SECRET": "https://host:8443/a.mp4",
    "https://SECRET@host/a.mp4": "https://host/a.mp4",
    "rtsp://me:p@SECRET@camera/live": "rtsp://camera/live",
    "https://me:a/SECRET@host/a.mp4": "https://host/a.mp4",
    "s3://key:a/SECRET+b@bucket/a.mp4": "s3://bucket/a.mp4",
    "s3://key:12/SECRET@bucket/a.mp4": "s3://bucket/a.mp4",
    "abfs://box@account.example/a.mp4?sig=SECRET": "abfs://box@account.example/a.mp4",
    "http://host:80/@channel/a@2x.mp4": "http://host:80/@channel/a@2x.mp4",
    "http://[::1]:80/a@2x.mp4?to=me@SECRET": "http://[::1]:80/a@2x.mp4",
    "file:///C:/a@2x.mp4": "file:///C:/a@2x.mp4",
}


@pytest.mark.parametrize(("full", "public"), CASES.items())
def test_a_url_shows_no_secret_and_keeps_it_for_opening(full, public):
    url = pickle.loads(pickle.dumps(Url(Url(full))))
    assert (url, url.full) == (public, full)
    assert str(UsageError(f"'{full}': not {full}, though")) == f"'{public}': not {public}, though"
    assert "SECRET" not in repr([url, InputError(full, full), InputError(Path(full), "a URL as a path")])


@given(st.text("abcXYZ019/+=", min_size=1))
def test_any_key_of_an_object_store_is_hidden(key):
    assert Url(f"s3://name:{key}@bucket/a.mp4") == "s3://bucket/a.mp4"


def test_paths_are_left_alone():
    for text in ("C:/why?.mp4", "notes/me@home #2?.mp4", "ratio 1:2/3"):
        assert without_secrets(text) == text


def test_typed_storage_uris_are_escaped_once():
    assert _escaped(Url("s3://k:a/b+@box/é 100%/%C3%A9?region=x")) == (
        "s3://k:a%2Fb%2B@box/%C3%A9%20100%25/%C3%A9?region=x"
    )
