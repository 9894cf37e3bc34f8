import pytest

import wasserlearn as wl


def test_nul_byte_is_rejected_with_its_line_number(tmp_path):
    path = tmp_path / "graph.mtx"
    path.write_text("%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\x002 2\n")
    with pytest.raises(wl.InputError, match="line 3 has a NUL byte"):
        wl.read_graph(path)
