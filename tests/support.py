"""File builders, a loopback server and command runners that several test modules share."""

import re
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import yaml

from wasserlearn.datasets.examples import CUBE_FACES as CUBE_FACES
from wasserlearn.datasets.examples import CUBE_VERTICES as CUBE_VERTICES
from wasserlearn.datasets.examples import format_off as format_off

ROOT = Path(__file__).parents[1]
CLI_EXECUTABLE = str(Path(sys.executable).with_name("wasserlearn"))
_FCS_HEADER_SIZE = 58
_FCS_TEXT_END = 1000  # the header and the TEXT segment are padded to this many bytes
_FCS_CUSTOM_KEYWORDS = ("SPILL", "transformation")  # written without the standard "$" prefix


def write_box_archive(path, meshes_per_class=12):
    """Write a zip archive of tall and flat boxes, with ModelNet10's layout and non-mesh files."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(path, "w") as archive:
        for label, side_lengths in (("tall", [1, 1, 4]), ("flat", [4, 4, 1])):
            for index in range(meshes_per_class):
                vertices = CUBE_VERTICES * side_lengths * rng.uniform(0.8, 1.2, 3)
                member_name = f"Boxes/{label}/train/{label}_{index:04}.off"
                archive.writestr(member_name, format_off(vertices, CUBE_FACES))
        for member_name in ("__MACOSX/Boxes/._a.off", "Boxes/.DS_Store", "Boxes/README.txt"):
            archive.writestr(member_name, "not a mesh")
    return path


def run_cli(*arguments, cwd=None, expect_success=True):
    """Run `wasserlearn`, check its exit status, and return its merged stdout and stderr."""
    process = subprocess.run(
        [CLI_EXECUTABLE, *map(str, arguments)],
        cwd=cwd,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert (process.returncode == 0) == expect_success, process.stdout
    return process.stdout


def write_workflow_config(directory, config):
    """Write `config` with every default experiment disabled, so that nothing is downloaded."""
    config = dict.fromkeys(["gaussians", "poa", "unequal_mass", "theory"]) | config
    config["studies"] = {"modelnet10": None} | config.get("studies", {})
    directory.mkdir(exist_ok=True)
    config_path = directory / "mine.yaml"
    config_path.write_text(yaml.dump(config))
    return config_path


def run_workflow(directory, config, *arguments, expect_success=True):
    """Run `wasserlearn run` in `directory` on only the entries of `config`; return its output."""
    config_name = write_workflow_config(directory, config).name
    return run_cli(
        "run", *arguments, "--configfile", config_name, cwd=directory, expect_success=expect_success
    )


def read_result_tables(directory):
    """Return the bytes of each CSV table that the workflow wrote in `directory`, by file name."""
    table_paths = (directory / "results/tables").glob("[!.]*.csv")
    tables = {path.name: path.read_bytes() for path in table_paths}
    assert tables
    return tables


@contextmanager
def serve_responses(responses):
    """Serve HTTP on loopback, and yield the base URL.

    `responses` maps a request path to a list of (status, headers, body), which are sent in order;
    the last one repeats. The client's user agent is stored as `responses["User-Agent"]`.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            responses["User-Agent"] = self.headers["User-Agent"]
            queue = responses.get(self.path, [(404, {}, b"")])
            status, headers, body = queue.pop(0) if len(queue) > 1 else queue[0]
            self.send_response(status)
            for key, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(
            target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True
        ).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_small_project(directory):
    """Write a config.yaml, and its data, that runs each kind of rule for a few seconds."""
    directory = Path(directory)
    ring_edges = "".join(f"{node},{(node + 1) % 9}\n" for node in range(9))
    (directory / "ring.csv").write_text("from,to\n" + ring_edges)
    study = {
        "source": write_box_archive(directory / "boxes.zip").name,
        "mesh_points": 30,
        "chunks": 1,
        "label_rates": [0.8],
    }
    theory = yaml.safe_load((ROOT / "config.yaml").read_text())["theory"]
    config = {
        "gaussians": {
            "sizes": [40],
            "label_rates": [0.4],
            "runs": 2,
            "example_size": 20,
            "exact": None,
        },
        "studies": {"modelnet10": None, "boxes": study},
        "poa": dict.fromkeys(["yeast", "diseasome", "coil", "tree", "line"])
        | {"ring": {"source": "ring.csv", "baseline_seeds": 1}},
        "unequal_mass": {"ratios": [2], "runs": 1},
        "theory": {name: None for name in theory if name != "consistency"},
    }
    (directory / "config.yaml").write_text(yaml.dump(config))


def write_fcs(path, events, channel_names, stains=None, **keywords):
    """Write a standard FCS file with FlowIO, an independent implementation."""
    import flowio

    with path.open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), channel_names, stains, keywords)


def read_doc_blocks(page, language):
    """Return the contents of the `language` code blocks of `page`, a path relative to docs/."""
    markdown = (ROOT / "docs" / page).read_text()
    blocks = re.findall(rf"```{language}\n(.*?)```", markdown, re.DOTALL)
    assert blocks
    return blocks


def make_fcs_bytes(
    events, dtype="<f4", version="3.1", shifts=(0, 0, 0, 0), supplement="", **keywords
):
    """Return an FCS file that may violate the standard.

    `keywords` override those of the TEXT segment; a value of None omits the keyword. `shifts` are
    added to the DATA segment's start and end offsets in the header, and to those in TEXT.
    `supplement` is the supplemental TEXT segment.
    """
    events = np.asarray(events)
    dtype = np.dtype(dtype)
    if keywords.get("P1B") == 24:
        data = b"".join(int(value).to_bytes(3, "little") for value in events.ravel())
    else:
        data = events.astype(dtype).tobytes()
    data_start = _FCS_TEXT_END + len(supplement)
    data_end = data_start + len(data) - 1
    default_keywords = {
        "BEGINDATA": data_start + shifts[2],
        "ENDDATA": data_end + shifts[3],
        "MODE": "L",
        "NEXTDATA": 0,
        "BEGINSTEXT": _FCS_TEXT_END if supplement else 0,
        "ENDSTEXT": data_start - 1 if supplement else 0,
        "BYTEORD": "4,3,2,1" if dtype.byteorder == ">" else "1,2,3,4",
        "TOT": len(events),
        "DATATYPE": "F" if dtype.kind == "f" else "I",
        "PAR": events.shape[1],
    }
    for channel in range(1, events.shape[1] + 1):
        default_keywords |= {
            f"P{channel}N": f"FL{channel}-A",
            f"P{channel}B": 8 * dtype.itemsize,
            f"P{channel}E": "0,0",
            f"P{channel}R": 1024,
        }
    text_segment = "/"
    for keyword, value in (default_keywords | keywords).items():
        if value is not None:
            prefix = "" if keyword in _FCS_CUSTOM_KEYWORDS else "$"
            text_segment += f"{prefix}{keyword}/{value}/"
    text_offsets = _FCS_HEADER_SIZE, _FCS_HEADER_SIZE + len(text_segment) - 1
    offsets = *text_offsets, data_start + shifts[0], data_end + shifts[1], 0, 0
    header = f"FCS{version}    " + "".join(f"{offset:8}" for offset in offsets)
    return ((header + text_segment).ljust(_FCS_TEXT_END) + supplement).encode() + data
