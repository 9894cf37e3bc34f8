"""Logging, error reporting and provenance for the job of each workflow script."""

import gc
import logging
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wasserlearn._workflow.provenance import write_provenance_record
from wasserlearn.errors import InputError, SolverError
from wasserlearn.options import format_option_names

# One file per failed job. The main process prints them after all of Snakemake's own output.
_ERROR_MESSAGE_DIRECTORY = Path(".snakemake/messages")


@contextmanager
def job_context(snakemake: Any) -> Iterator[None]:
    """Log the job to its log file and, if it succeeds, write its provenance record.

    An input, solver, operating-system or memory error exits with its message and no traceback.
    `snakemake` is the global object that Snakemake defines in a script.
    """
    log_path = Path(snakemake.log[0])
    logging.basicConfig(filename=log_path, filemode="w", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    logger = logging.getLogger(snakemake.rule)
    logger.setLevel(logging.INFO)
    logger.info("Building %s", ", ".join(snakemake.output))
    gc.freeze()  # excludes the objects created by imports from all collections, also at exit
    start_time = time.perf_counter()
    try:
        yield
        write_provenance_record(snakemake, time.perf_counter() - start_time)
    except (InputError, SolverError, OSError, MemoryError) as error:
        message = format_option_names(str(error), as_flags=False)
        logger.error("%s", message)
        _save_error_message(message, log_path)
        sys.exit(message)
    except Exception:
        logger.exception("Failed")
        raise
    logger.info("Finished in %.1f s", time.perf_counter() - start_time)
    for output_path in snakemake.output:
        if output_path.endswith((".png", ".html")):
            print(f"Ready to view: {output_path}", file=sys.stderr)


def _save_error_message(message: str, log_path: Path) -> None:
    with suppress(OSError):  # the disk may be full
        _ERROR_MESSAGE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        (_ERROR_MESSAGE_DIRECTORY / "-".join(log_path.parts)).write_text(message, "utf-8")


def print_error_messages() -> None:
    """Print each distinct error message that the failed jobs saved."""
    messages = {path.read_text("utf-8") for path in _ERROR_MESSAGE_DIRECTORY.glob("*")}
    for message in sorted(messages):
        print(f"\n{message}", file=sys.stderr)


def clear_error_messages() -> None:
    """Delete the error messages of the previous run."""
    shutil.rmtree(_ERROR_MESSAGE_DIRECTORY, ignore_errors=True)
