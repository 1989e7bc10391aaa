import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import cloudpickle
import pytest

from sbdkit.core.errors import InputError, SbdkitWarning, UsageError, warn
from sbdkit.core.progress import heartbeat
from sbdkit.parallel import WorkerError, map_items
from sbdkit.parallel.child import hand_to_parent
from tests.support.processes import has_ended, wait_until

cloudpickle.register_pickle_by_value(sys.modules[__name__])


def act(item):
    match item:
        case "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "exit":
            sys.exit(3)
        case "hang":
            ctypes.PyDLL(None).sleep(600)  # holds the GIL, as a stuck decoder may
        case "bad file":
            raise InputError("a.mp4", "no video stream")
        case "bug":
            raise KeyError("x")
        case "slow":
            for _ in range(15):
                time.sleep(0.1)
                heartbeat()
        case "noisy":
            os.write(1, b"stray output\n")
            warn("damaged")
    return item


def in_order(outcomes):
    return sorted(outcomes, key=lambda outcome: outcome.index)


def test_parts_reach_the_parent_and_trouble_between_them_costs_one_item():
    def function(items):
        return hand_to_parent(map(act, items))

    def join(parts):
        joined = "".join(parts)
        assert joined.endswith("!"), "unfinished"
        return joined

    items = [["a", "b!"], ["a", "bad file"], ["bad file"], ["a", "segfault"], ["a", "hang"], ["a"], ["c!"]]
    outcomes = in_order(map_items(function, items, workers=2, stall_seconds=2, in_parent=join))
    assert [outcome.value for outcome in outcomes] == ["ab!", *[None] * 5, "c!"]
    causes = ["no video stream", "no video stream", "crashed", "no progress", "AssertionError: unfinished"]
    assert all(cause in str(each.error) for cause, each in zip(causes, outcomes[1:], strict=False))


def test_every_item_gets_its_own_result():
    outcomes = in_order(map_items(lambda n: n * n, range(50), workers=2))
    assert [outcome.result() for outcome in outcomes] == [n * n for n in range(50)]


def test_no_items():
    assert list(map_items(abs, [])) == []


def test_items_run_side_by_side(tmp_path):
    def meet(name):
        (tmp_path / name).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return os.getpid()

    assert len({outcome.result() for outcome in map_items(meet, "ab", workers=2, stall_seconds=30)}) == 2


def test_failures_cost_only_their_own_item():
    items = ["segfault", "a", "exit", "bad file", "bug", "b"]
    outcomes = in_order(map_items(act, items, workers=1))
    assert [outcome.value or str(outcome.error) for outcome in outcomes] == [
        f"crashed its worker twice ({signal.strsignal(signal.SIGSEGV)})",
        "a",
        "crashed its worker twice (exit status 3)",
        "a.mp4: no video stream",
        "KeyError: 'x'",
        "b",
    ]
    assert isinstance(outcomes[3].error, InputError)
    with pytest.raises(WorkerError, match="crashed"):
        outcomes[0].result()


def test_a_hang_is_stopped_but_a_long_item_is_not():
    outcomes = in_order(map_items(act, ["hang", "slow", "a"], workers=2, stall_seconds=1))
    assert [outcome.value or str(outcome.error) for outcome in outcomes] == [
        "made no progress for 1 s",
        "slow",
        "a",
    ]


def test_a_worker_killed_from_outside_loses_nothing(tmp_path):
    def die_once(item):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    assert [outcome.result() for outcome in map_items(die_once, "ab", workers=1)] == ["a", "b"]


def test_warnings_reach_the_caller_and_printing_does_no_harm():
    with pytest.warns(SbdkitWarning, match="damaged"):
        assert [outcome.result() for outcome in map_items(act, ["noisy"])] == ["noisy"]


def test_leaving_early_ends_the_workers():
    outcomes = map_items(lambda seconds: time.sleep(seconds) or os.getpid(), [0, 600], workers=1)
    worker = next(outcomes).result()
    outcomes.close()
    assert has_ended(worker)


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        ([1], {"workers": 0}, "at least 1"),
        ([1], {"stall_seconds": 0}, "above 0"),
        ([threading.Lock()], {}, "cannot send"),
    ],
)
def test_wrong_calls(items, options, message):
    with pytest.raises(UsageError, match=message):
        list(map_items(abs, items, **options))


UNGUARDED_SCRIPT = """
import ctypes, os, pathlib
from sbdkit.parallel import map_items

class Box:
    pass

def hang(name):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    ctypes.PyDLL(None).sleep(600)

print([type(outcome.result()) is Box for outcome in map_items(lambda _: Box(), "a")], flush=True)
list(map_items(hang, "ab", workers=2))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end a worker that holds the GIL")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_unguarded_script_runs_once_and_leaves_no_orphans(ending):
    Path("script.py").write_text(
        f"import signal; signal.signal(2, signal.default_int_handler){UNGUARDED_SCRIPT}"
    )
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE, text=True) as script:
        try:
            wait_until(lambda: len(list(Path().glob("*.pid"))) == 2)
        finally:
            script.send_signal(ending)
        assert script.stdout.read() == "[True]\n"
    wait_until(lambda: all(has_ended(int(file.stem)) for file in Path().glob("*.pid")))
