"""Neurons in the SWC format."""

import pytest
from io_support import write_files

import wasserlearn as wl

# A soma and two dendrite nodes, with edges of length 5 and 12.
SWC = "1 1 0 0 0 2 -1\n2 3 3 4 0 1 1\n3 3 3 4 12 1 2\n"
DIALECTS = {
    "comments": "# a comment, with commas\n#n T x y z R P\n" + SWC + "\n# the end\n",
    "BOM, CRLF and tabs": "\ufeff" + SWC.replace("\n", "\r\n").replace(" ", "\t"),
    "CSV with a header": "id,type,x,y,z,r,parent\n" + SWC.replace(" ", ","),
    "extra columns and parent 0": SWC.replace("\n", " 7 8\n").replace("-1", "0"),
    "rooted at a tip": "1 1 0 0 0 2 2\n2 3 3 4 0 1 3\n3 3 3 4 12 1 -1\n",
}


@pytest.mark.parametrize("content", DIALECTS.values(), ids=list(DIALECTS))
def test_dialects_give_equal_weights_and_parents(tmp_path, content):
    clouds = wl.read_clouds(write_files(tmp_path, {"neuron.SWC": content}))
    assert clouds.weights[0].tolist() == [2.5, 8.5, 6]
    assert clouds.topologies[0].parents.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SWC + "3 3 1 1 1 1 2\n", "line 4 repeats"),
        (SWC + "4 3 1 1 1 1 9\n", "line 4 has a parent that is not"),
        (SWC + "4 3 1 1 1 1 5\n5 3 1 1 2 1 4\n", "line 4 has a cycle"),
        (SWC + "4 3 1 1", "line 4"),
        ("1 1 0 0 0 2 -1\n", "cable length is zero"),
        ("1 0 0 0\n2 1 1 1\n", "seven columns"),
    ],
)
def test_invalid_file_error_names_the_file_and_cause(tmp_path, content, message):
    with pytest.raises(wl.InputError, match=f"neuron.swc: .*{message}"):
        wl.read_clouds(write_files(tmp_path, {"neuron.swc": content}))
