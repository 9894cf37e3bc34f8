"""A randomly corrupted file gives a result or an InputError, never another exception."""

import gzip
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from io_support import write_file
from support import CUBE_FACES, CUBE_VERTICES, format_off, make_fcs_bytes

import wasserlearn as wl
from wasserlearn.io.graphs.spaces import read_space
from wasserlearn.io.tables.metadata import read_masses

pytestmark = pytest.mark.filterwarnings("ignore")

NAMED_CLOUDS = wl.Clouds(np.ones((3, 1, 1)), names=["a", "b", "007"])
LONG_TABLE = "Title\n\nsample;x;y;label\na;1,5;2;u\na;2;3;u\na;7;1;u\nb;0;4,5;v\nb;2;2;v\n"
EVENTS = np.array([[100, 20], [200, 40]])
#: Valid files, as (file name, content, reader).
SEED_FILES = [
    (
        "a.fcs",
        make_fcs_bytes(EVENTS, SPILL="2,FL1-A,FL2-A,1,.5,0,1", P1S="", P2G="2"),
        wl.read_clouds,
    ),
    ("a.fcs", make_fcs_bytes(EVENTS, ">u2", P1E="4,1"), wl.read_clouds),
    ("a.off", "OFF\n3 0 0\n0 0 0\n1 0 0\n0 1 0\n", wl.read_clouds),
    (
        "a.pcd",
        "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 2\nDATA ascii\n1 2 3 \n4 5 6\n",
        wl.read_clouds,
    ),
    ("a.pts", "//X Y Z R\n2\n0.5 1 2 9\n3 4.5 5 9\n", wl.read_clouds),
    ("a.csv.gz", gzip.compress(LONG_TABLE.encode(), mtime=0), wl.read_clouds),
    ("a.dist", "3\nAnt\nBee 1\nCat 2 1.5\n", read_space),
    ("a.csv", "# from, to, length\nann,#py,1\n#py,bob,2\n", read_space),
    ("out.x", "% bip\n1 1 2\n1 2 3\n", wl.read_graph),
    ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", read_space),
    ("a.off", format_off(CUBE_VERTICES, CUBE_FACES), wl.read_clouds),
    ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv .9 .1 0\nf 1/1 2/2 3/3 -1\n", wl.read_clouds),
    ("a.xyz", "# scan\n0.5 1 2\n3 4.5 5\n1 1 1\n", wl.read_clouds),
    ("a.csv", LONG_TABLE, lambda path: wl.read_labels(wl.read_clouds(path))),
    ("a.csv", 'name,label\na,u\n"b",v\n007,\n', partial(wl.read_labels, NAMED_CLOUDS)),
    ("a.csv", "name,mass\na,1\nb,2.5\n", partial(read_masses, names=["a", "b"])),
    ("a.csv", ",a,b,c\na,0,1,2\nb,1,0,1\nc,2,1,0\n", read_space),
    ("a.csv", "source,target,length\na,b,1\nb,c,2.5\n", read_space),
    ("a.edges", "% note\n1 2 {'weight': 2}\n2 3 {'weight': 1}\n", wl.read_graph),
    (
        "a.mtx",
        "%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 .5\n3 2 2\n",
        wl.read_graph,
    ),
    (
        "a.gml",
        'graph [ node [ id 0 label "a" ] node [ id 1 ] edge [ source 0 target 1 weight 2 ] ]',
        read_space,
    ),
]
REPLACEMENT_TOKENS = [
    *(bytes([byte]) for byte in b'\n\r\t ,;"#%-.09e[]\0\xff'),
    b"",
    b"9" * 25,
    b"nan",
    b"1e999",
    "²".encode(),
]


def mutate_bytes(content, rng):
    """Replace one to three random ranges of `content` with random tokens."""
    mutated = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(mutated) + 1)
        token = REPLACEMENT_TOKENS[rng.integers(len(REPLACEMENT_TOKENS))]
        mutated[start : start + rng.choice([0, 1, 3, 20])] = token
    return mutated


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file_name", "content", "read_file"), SEED_FILES, ids=range(len(SEED_FILES))
)
def test_mutated_file_raises_only_input_error(tmp_path, rng, file_name, content, read_file):
    path = write_file(tmp_path / file_name, content)
    original = path.read_bytes()
    assert len(read_file(path))
    for _ in range(400):
        path.write_bytes(mutate_bytes(original, rng))
        with suppress(wl.InputError):
            read_file(path)
