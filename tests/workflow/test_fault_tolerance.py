"""Recovery from failed downloads, kills and interrupts, and errors under resource limits."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from support import (
    CLI_EXECUTABLE,
    read_result_tables,
    run_workflow,
    serve_responses,
    write_workflow_config,
)
from workflow_support import ACCURACY_TABLE, ARCHIVE_NAME, make_config

import wasserlearn as wl

pytestmark = pytest.mark.slow


def test_failed_download_blocks_only_dependent_jobs(baseline_directory, tmp_path):
    archive_path = baseline_directory / ARCHIVE_NAME
    manual_directory = tmp_path / "manual"
    served_directory = tmp_path / "served"
    independent_table = "results/tables/gaussians_clouds.csv"
    dependent_table = "results/tables/boxes_examples.csv"
    responses = {}
    with serve_responses(responses) as base_url:
        url = base_url + "/boxes.zip"
        config = make_config(url, chunks=1)

        output = run_workflow(
            manual_directory, config, ACCURACY_TABLE, independent_table, expect_success=False
        )
        assert (manual_directory / independent_table).exists()
        instruction = re.fullmatch(
            r"Fetch (\S+) by hand and save it as (.*), then run again.", output.splitlines()[-1]
        )
        assert instruction[1] == url

        shutil.copy(archive_path, instruction[2])
        run_workflow(manual_directory, config, dependent_table)

        responses["/boxes.zip"] = [(200, {}, archive_path.read_bytes())]
        run_workflow(served_directory, config, dependent_table)

    expected_table = (baseline_directory / dependent_table).read_bytes()
    for directory in (manual_directory, served_directory):
        assert (directory / dependent_table).read_bytes() == expected_table


def test_tables_are_unchanged_after_twenty_kills(baseline_directory, tmp_path, rng):
    config = make_config(baseline_directory / ARCHIVE_NAME, chunks=3)
    config_path = write_workflow_config(tmp_path, config)
    command = [CLI_EXECUTABLE, "run", ACCURACY_TABLE, "--configfile", config_path]
    for _ in range(20):
        with subprocess.Popen(
            command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True
        ) as process:
            any(b"rule " in line for line in process.stderr)  # blocks until the first job starts
            time.sleep(rng.uniform(0, 1.5))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    run_workflow(tmp_path, config, ACCURACY_TABLE)

    tables = read_result_tables(tmp_path)
    assert tables.keys() >= {"boxes_accuracy.csv", "boxes_confusion.csv", "boxes_examples.csv"}
    assert tables.items() <= read_result_tables(baseline_directory).items()
    assert not list((tmp_path / "results").rglob(".draft*"))


def run_with_rlimit(resource_name, limit, *arguments, cwd):
    """Run `wasserlearn` under a limit, assert a failure without a traceback, and return stderr."""
    launcher = (
        f"import os, resource, sys; resource.setrlimit(resource.{resource_name}, ({limit},) * 2);"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    command = [sys.executable, "-c", launcher, CLI_EXECUTABLE, *arguments]
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert process.returncode != 0, process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process.stderr


def test_failed_write_leaves_no_output_directory(tmp_path, rng):
    clouds = rng.normal(size=(60, 200, 9))
    labels = np.arange(60) % 2
    wl.WassersteinClassifier().fit(clouds, labels)  # writes numba's cache before the limit applies
    np.savez(tmp_path / "a.npz", points=clouds, labels=labels)

    stderr = run_with_rlimit(
        "RLIMIT_FSIZE", 500_000, "classify", "a.npz", "--out", "out", cwd=tmp_path
    )

    assert "too large" in stderr
    assert not (tmp_path / "out").exists()


def test_oversized_input_is_rejected_within_memory_limit(tmp_path, rng):
    np.save(tmp_path / "many.npy", rng.random((200_001, 2)))
    (tmp_path / "huge.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real general\n{10**9} {10**9} 1\n1 2 1\n"
    )
    (tmp_path / "huge.off").write_text(f"OFF\n{10**10} {10**10} 0\n0 0 0\n")
    for arguments, expected_message in (
        (["poa", "many.npy"], "limit of 200,000"),
        (["poa", "huge.mtx"], "at most 20,000,000"),
        (["classify", "huge.off"], "truncated"),
    ):
        stderr = run_with_rlimit("RLIMIT_DATA", 2 * 2**30, *arguments, "--out", "out", cwd=tmp_path)
        assert expected_message in stderr


def test_sigint_interrupts_long_embedding():
    program = (
        "import numpy as np, wasserlearn as wl, signal;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "x = np.random.rand(1, 4096, 3); lot = wl.LinearOT().fit(np.random.randn(1, 4096, 3));"
        "lot.transform(x); clouds = wl.Clouds(np.repeat(x.astype('f4'), 4000, axis=0));"
        "print(flush=True); lot.transform(clouds)"  # takes about a minute if not interrupted
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            _, stderr = process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()
            pytest.fail("The embedding was still running 10 s after SIGINT.")
    assert b"KeyboardInterrupt" in stderr
