import ipaddress
import os
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sbdkit import UsageError
from sbdkit.datasets import load_run
from sbdkit.jobs.detecting import detect_videos
from sbdkit.mining import Review
from sbdkit.parallel import map_items, on_ray
from tests.support.grey_videos import CRASH, JumpDetector, write_cut

ray = pytest.importorskip("ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """It stays on loopback and contacts nothing.

    Ray has no public switches for that. If it renames what is patched here, nothing starts.
    """
    from ray._private import node, ray_constants

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # or Ray would keep one in the home folder
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Otherwise Ray swaps the loopback address for the machine's public one, and listens there.
        patch.setenv(ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0")
        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        # With dashboard and usage statistics both off, this server still probes cloud metadata addresses.
        patch.setattr(node.Node, "start_api_server", lambda *_, **__: None)
        try:
            ray.init(
                "local",
                num_cpus=2,
                num_gpus=0,
                resources={"TPU": 0},  # finding one would also ask a metadata server
                object_store_memory=512 << 20,
                include_dashboard=False,
                log_to_driver=False,
            )
            with on_ray():
                yield
        finally:
            ray.shutdown()


@pytest.fixture
def videos():
    write_cut("in/a.mp4", 30)
    write_cut("in/sub/a.mp4", 40)
    return "in"


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_tests_cluster_keeps_to_loopback_and_has_no_api_server():
    import psutil  # Ray brings it

    assert [outcome.result() for outcome in map_items(abs, [-1])] == [1]
    processes = [process for process in psutil.Process().children(recursive=True) if process.cmdline()]
    assert "raylet" in {process.name() for process in processes}
    assert not [part for process in processes for part in process.cmdline() if part.endswith("dashboard.py")]
    sockets = [socket for process in processes for socket in process.net_connections()]
    ends = {
        end.ip.removeprefix("::ffff:") for socket in sockets for end in (socket.laddr, socket.raddr) if end
    }
    assert ends and all(ipaddress.ip_address(ip).is_loopback for ip in ends)


@pytest.mark.parametrize(("option", "asked"), [([], ["auto"]), (["local"], [])])
def test_with_no_cluster_to_join_the_local_pool_is_used(cli, videos, monkeypatch, option, asked):
    addresses = []

    def find_none(address, **_):
        addresses.append(address)
        raise ConnectionError("Could not find any running Ray instance.")

    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", find_none)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    monkeypatch.setattr("sbdkit.parallel.pool.map_on_ray", None)
    done = cli("detect", videos, "-d", "histogram", "-o", "run.parquet", "--ray", *option)
    assert "no Ray cluster to join" in done.stderr and addresses == asked
    assert len(load_run("run.parquet").videos) == 2
    assert "no Ray cluster at 'head:1'" in cli("detect", videos, "--ray", "head:1", status=1).stderr


def test_killing_one_of_rays_workers_loses_nothing(tmp_path):
    driver = os.getpid()

    def square(number):
        if number == 2 and not (tmp_path / "killed").exists():
            assert os.getppid() != driver
            (tmp_path / "killed").touch()
            os.kill(os.getppid(), signal.SIGKILL)
            signal.pause()
        return number * number

    results = sorted((outcome.index, outcome.result()) for outcome in map_items(square, range(6)))
    assert results == [(number, number * number) for number in range(6)]
    assert (tmp_path / "killed").exists()


def test_detection_equals_the_local_pools_also_for_a_crash(videos):
    write_cut("in/crash.mp4", 4, CRASH)
    run, failures = detect_videos(videos, JumpDetector())
    with on_ray(False):
        local_run, local_failures = detect_videos(videos, JumpDetector())
    assert run == local_run and len(run.videos) == 2
    assert list(map(str, failures)) == list(map(str, local_failures)) != []
    with pytest.raises(UsageError, match="CPUs"):
        detect_videos(videos, device="cuda")


def test_detect_joins_a_cluster_by_address_and_reads_and_writes_uris(cli, videos):
    cli("detect", videos, "-d", "histogram", "-o", "local.parquet")
    source, output = (Path(name).absolute().as_uri() for name in (videos, "bucket/ray.parquet"))
    address = ray.get_runtime_context().gcs_address
    arguments = ["detect", source, "-d", "histogram", "-o", output, "--ray", address]
    subprocess.run([sys.executable, "-m", "sbdkit", *arguments], check=True)
    local, remote = (
        {video.id: video.rows for video in load_run(run).videos}
        for run in ("local.parquet", "bucket/ray.parquet")
    )
    assert local == remote and all(local.values())


def test_mining_equals_the_local_pools(cli, videos):
    cli("mine", videos, "-d", "histogram", "-o", "local")
    cli("mine", videos, "-d", "histogram", "-o", "remote", "--ray")
    assert contents("local") == contents("remote")
    assert Review("remote").counts()["open"] >= 2


def test_splitting_and_scoring_go_to_the_cluster(cli, videos, ffmpeg_binary, monkeypatch):
    monkeypatch.setattr("sbdkit.parallel.pool._map_locally", None)
    Path("in/transitions.csv").write_text(
        "video,kind,pre_frame,post_frame\na,sharp,30,31\nsub/a,sharp,40,41\n"
    )
    assert (
        '"fp": 0, "fn": 0, "precision": 1'
        in cli("score", "--gt", "in", "-d", "histogram", "--json", "--ray").stdout
    )
    assert len(cli("split", "runs/in/histogram/histogram.parquet", "--ray").stdout.splitlines()) == 4


def test_synthesis_equals_the_local_pools(cli):
    options = ["synth", "dissolves", "-n", 4, "--size", 32, "-j", 1]
    cli(*options, "-o", "local")
    cli(*options, "-o", Path("remote").absolute().as_uri(), "--ray")
    local, remote = (
        {name: data for name, data in contents(each).items() if name.suffix == ".mp4"}
        for each in ("local", "remote")
    )
    assert local == remote and len(local) == 4
