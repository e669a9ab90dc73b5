"""Each of these runs would take minutes and gigabytes if it were not cancelled."""

import contextlib
import os
import signal
import threading
import time

import pytest

import snowlay

LONG_RUN_SETTINGS = {"detail": "3mm", "flakes": 1024}


class StopError(Exception):
    pass


def create_cancelling_callback(call_count):
    remaining_calls = iter(range(call_count))

    def progress(_fraction, _activity):
        if next(remaining_calls, None) is None:
            raise StopError

    return progress


def assert_becomes_idle():
    """Waits for an interval of 0.1 s in which the process uses less than 2 ms of CPU time."""
    cpu_deadline = time.process_time() + 5
    while (start_cpu_time := time.process_time()) < cpu_deadline:
        time.sleep(0.1)
        if time.process_time() - start_cpu_time < 0.002:
            return
    pytest.fail("the process is still busy after 5 s of CPU time")


@pytest.mark.parametrize("threads", [None, 1])
def test_an_exception_in_progress_cancels_the_run_and_nothing_is_written(scenes, tmp_path, threads):
    with pytest.raises(StopError):
        snowlay.cover(
            scenes / "cabin.obj",
            output=tmp_path / "a.glb",
            progress=create_cancelling_callback(6),
            threads=threads,
            **LONG_RUN_SETTINGS,
        )
    assert_becomes_idle()
    assert not list(tmp_path.iterdir())


def test_a_stopped_sweep_ends_its_runs_and_records_no_failure(scenes, tmp_path):
    with pytest.raises(StopError):
        snowlay.sweep(
            scenes / "cabin.obj", tmp_path, progress=create_cancelling_callback(10), aor=[30, 40], **LONG_RUN_SETTINGS
        )
    assert_becomes_idle()
    assert not list(tmp_path.glob("runs/*"))


def test_cancelling_a_run_does_not_affect_runs_on_other_threads(scenes, create_square):
    is_running, results = threading.Event(), []

    def progress(_fraction, _activity):
        is_running.set()
        if results:
            raise StopError

    def run_until_cancelled():
        with contextlib.suppress(StopError):
            snowlay.cover(scenes / "cabin.obj", progress=progress, threads=1, **LONG_RUN_SETTINGS)

    thread = threading.Thread(target=run_until_cancelled, daemon=True)
    thread.start()
    assert is_running.wait(120)
    results.append(snowlay.cover(create_square(1)))
    while thread.is_alive():
        assert snowlay.cover(create_square(1)).report["volume"] == results[0].report["volume"]


@pytest.mark.parametrize(
    "statement",
    [
        "snowlay.cover(sys.argv[1], detail='3mm', flakes=1024)",
        "snowlay.terrain.diamond_square(resolution=1025, erode=10000)",
    ],
)
def test_ctrl_c_raises_keyboard_interrupt_and_the_package_still_works(start_script, scenes, statement):
    source = f"""
import signal, sys, snowlay, snowlay.terrain
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    print("started", flush=True)
    {statement}
except KeyboardInterrupt:
    print(snowlay.terrain.diamond_square(resolution=3).heights.shape)
"""
    process = start_script(source, scenes / "cabin.obj")
    assert process.stdout.readline() == "started\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[0] == "(3, 3)\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_process_forked_after_a_run_can_run_too(start_script, bench, tmp_path):
    source = """
import os, signal, sys, snowlay
def run_jobs(name):
    snowlay.sweep(sys.argv[1], os.path.join(sys.argv[2], name), aor=[30, 40], detail="3cm", renders=0)
    return snowlay.cover(sys.argv[1], detail="3cm").report["volume"]
first = run_jobs("parent")
if os.fork() == 0:
    signal.alarm(60)
    print(run_jobs("child") == first, flush=True)
    os._exit(0)
os.wait()
"""
    assert start_script(source, bench, tmp_path).communicate(timeout=120)[0] == "True\n"
