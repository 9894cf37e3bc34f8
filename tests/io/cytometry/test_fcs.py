"""FCS files, including the deviations from the standard that instruments write."""

import flowio
import numpy as np
import pytest
from io_support import POINTS, get_case_id, get_collected_path, write_case, write_file, write_files
from support import make_fcs_bytes, write_fcs

import wasserlearn as wl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EVENTS = [[100, 20], [200, 40], [300, 90], [400, 10]]
SPILLOVER = "2,FL1-A,FL2-A,1,0.3,0.1,1"
UNCOMPENSATED_EVENTS = [[100, 30], [10, 100]]
COMPENSATED_EVENTS = 100 * np.eye(2)
TRANSFORMED_EVENTS = [[3, 0.5], [3.5, 0.5], [0.5, 3], [0.5, 0.5]]
LMD_FILE = make_fcs_bytes(EVENTS, "<u2", "2.0", NEXTDATA=1016) + make_fcs_bytes(
    EVENTS, "<u4", "3.0"
)
TIME_CHANNELS = ["HDR-T", "HDR-TM", "TIME2", "Time MSW", "Computed Time", "Event Count", "Event.No"]
GAUSSIAN_CHANNELS = ["Event_length", "Center", "Offset", "Width", "Residual"]


def encode_mixed_types():
    """Build an FCS 3.2 file with one float32 and one uint32 channel."""
    words = np.array([[1.5, 0], [2.5, 0]], "<f4").view("<u4")
    words[:, 1] = 7, 9
    return make_fcs_bytes(words, "<u4", "3.2", DATATYPE="F", P2DATATYPE="I")


def encode_with_detectors(detectors):
    events = np.arange(4 * len(detectors)).reshape(4, -1) ** 2
    keywords = {f"P{number}N": name for number, name in enumerate(detectors, 1)}
    return make_fcs_bytes(events, **keywords)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<u2", ">u4"])
def test_conforming_file_matches_flowio(tmp_path, rng, dtype):
    scaling = {"P1G": 4} | ({"P2E": "4,0"} if "u" in dtype else {})
    content = make_fcs_bytes(rng.uniform(0, 3000, (50, 3)), dtype, **scaling)
    path = write_file(tmp_path / "a.fcs", content)
    assert np.allclose(wl.read_clouds(tmp_path)[0], flowio.FlowData(path).as_array())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("fcs-3.2-integers/v32.fcs", encode_mixed_types(), [[1.5, 7], [2.5, 9]]),
        ("fcs-end-offset-plus-one/a.fcs", make_fcs_bytes(EVENTS, shifts=(0, 1, 0, 1)), EVENTS),
        (
            "fcs-enddata-equals-begindata/a.fcs",
            make_fcs_bytes(EVENTS, shifts=(0, -31, 0, -31)),
            EVENTS,
        ),
        ("fcs-header-text-disagree/a.fcs", make_fcs_bytes(EVENTS, shifts=(0, 0, -10, -10)), EVENTS),
        ("fcs-wrong-header/a.fcs", make_fcs_bytes(EVENTS, shifts=(-40, 0, 0, 0)), EVENTS),
        ("fcs-24-bit/a.fcs", make_fcs_bytes(EVENTS, "<u4", P1B=24, P2B=24), EVENTS),
        ("fcs-lmd-two-data-sets/a.LMD", LMD_FILE, EVENTS),
        ("fcs-lmd-two-data-sets/renamed.fcs", LMD_FILE, EVENTS),
    ],
    ids=get_case_id,
)
def test_unusual_data_segment_gives_the_expected_events(tmp_path, name, content, expected):
    for path in write_case(tmp_path, name, content):
        assert np.allclose(wl.read_clouds(path)[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "expected_names", "expected_columns"),
    [
        (
            "fcs-empty-stain-shifts-channels/a.fcs",
            make_fcs_bytes(
                [[1, 5, 7, 1], [9, 2, 8, 3], [4, 4, 9, 8], [1, 1, 6, 9]],
                "<u2",
                "2.0",
                P1N="FSC-H",
                P1S="",
                P2N="FL1-A",
                P3N="FL4-H",
                P4N="Time",
            ),
            ["FSC-H", "FL1-A", "FL4-H"],
            {"FL4-H": [7, 8, 9, 6]},
        ),
        (
            "fcs-unnamed-channel/non.fcs",
            make_fcs_bytes([[1, 2, 3], [4, 5, 6]], P1N=None, P2N="B", P3N="C"),
            ["P1", "B", "C"],
            {"B": [2, 5], "C": [3, 6]},
        ),
        (
            "fcs-escaped-delimiter/a.fcs",
            make_fcs_bytes(EVENTS, P1S="CD4//CD8"),
            ["CD4/CD8", "FL2-A"],
            {"CD4/CD8": [100, 200, 300, 400], "FL2-A": [20, 40, 90, 10]},
        ),
        (
            "fcs-time-as-coordinate/other-names.fcs",
            encode_with_detectors([*TIME_CHANNELS, "FL1-A"]),
            ["FL1-A"],
            {},
        ),
        (
            "mass-cytometry/a.fcs",
            encode_with_detectors([*GAUSSIAN_CHANNELS, "Nd142Di"]),
            ["Nd142Di"],
            {},
        ),
    ],
    ids=get_case_id,
)
def test_channels_are_named_and_selected(tmp_path, name, content, expected_names, expected_columns):
    for path in write_case(tmp_path, name, content):
        clouds = wl.read_clouds(path)
        assert clouds.feature_names == expected_names
        for channel, expected in expected_columns.items():
            assert clouds[0][:, expected_names.index(channel)].tolist() == expected


@pytest.mark.parametrize(
    ("name", "content", "expected", "expected_provenance"),
    [
        (
            "fcs-compensated-twice/a.fcs",
            make_fcs_bytes(TRANSFORMED_EVENTS, SPILL=SPILLOVER, transformation="custom"),
            TRANSFORMED_EVENTS,
            "not compensated",
        ),
        (
            "fcs-spillover-elsewhere/empty.fcs",
            make_fcs_bytes(UNCOMPENSATED_EVENTS, P2S="", SPILLOVER=SPILLOVER),
            COMPENSATED_EVENTS,
            "compensated with the matrix in $SPILLOVER",
        ),
        (
            "fcs-spillover-elsewhere/stext.fcs",
            make_fcs_bytes(UNCOMPENSATED_EVENTS, supplement=f"/$SPILLOVER/{SPILLOVER}/"),
            COMPENSATED_EVENTS,
            "compensated with the matrix in $SPILLOVER",
        ),
        (
            "fcs-spillover-stale-names/renamed.fcs",
            make_fcs_bytes(EVENTS, SPILL=SPILLOVER, P1N="FJComp-FL1-A", P2N="FJComp-FL2-A"),
            EVENTS,
            "names other channels",
        ),
        (
            "fcs-spillover-stale-names/subset.fcs",
            make_fcs_bytes(EVENTS, SPILL="3,FL1-A,FL2-A,FL3-A,1,0,0,0,1,0,0,0,1"),
            EVENTS,
            "names other channels",
        ),
        (
            "fcs-spillover-without-matrix/a.fcs",
            make_fcs_bytes(EVENTS, SPILLOVER="2,FL1-A,FL2-A"),
            EVENTS,
            "incomplete",
        ),
    ],
    ids=get_case_id,
)
def test_default_compensation(tmp_path, name, content, expected, expected_provenance):
    for path in write_case(tmp_path, name, content):
        clouds = wl.read_clouds(path)
        assert np.allclose(clouds[0], expected, atol=1e-4)
        assert expected_provenance in " ".join(clouds.provenance)


def test_compensate_option_overrides_the_default(tmp_path):
    path = tmp_path / "a.fcs"
    write_file(path, make_fcs_bytes(UNCOMPENSATED_EVENTS, SPILL=SPILLOVER, transformation="custom"))
    assert np.allclose(wl.read_clouds(path, compensate=True)[0], COMPENSATED_EVENTS)

    write_file(path, make_fcs_bytes(UNCOMPENSATED_EVENTS, SPILL=SPILLOVER))
    assert np.allclose(wl.read_clouds(path, compensate=False)[0], UNCOMPENSATED_EVENTS)

    write_file(path, make_fcs_bytes(UNCOMPENSATED_EVENTS))
    with pytest.raises(wl.InputError, match="no spillover matrix"):
        wl.read_clouds(path, compensate=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("fcs-truncated/a.fcs", make_fcs_bytes(EVENTS)[:-8], "do not fit"),
        (
            "fcs-several-wells/a.fcs",
            make_fcs_bytes(EVENTS, NEXTDATA=1032) + make_fcs_bytes(UNCOMPENSATED_EVENTS),
            "several data sets",
        ),
    ],
    ids=get_case_id,
)
def test_invalid_file_is_rejected(tmp_path, name, content, message):
    for path in write_case(tmp_path, name, content):
        with pytest.raises(wl.InputError, match=message):
            wl.read_clouds(path)


def test_gain_and_spillover_are_inverted_for_any_channel_order(tmp_path):
    spillover = np.array([[1, 0.25], [0.5, 1]])
    gains = [4, 1]
    times = np.arange(5) ** 2
    events = np.column_stack([POINTS[:, :2] @ spillover * gains, POINTS[:, 2], times])
    detectors = np.array(["FL1", "FL2", "FSC", "Time"])
    markers = np.array(["CD3", "CD19", "", ""])
    for file_name, order in (("a.fcs", [0, 1, 2, 3]), ("b.fcs", [3, 1, 2, 0])):
        keywords = {"spillover": "2,FL1,FL2,1,0.25,0.5,1", f"p{order.index(0) + 1}g": "4"}
        write_fcs(
            tmp_path / file_name,
            events[:, order],
            detectors[order].tolist(),
            markers[order].tolist(),
            **keywords,
        )
    label_path = write_file(tmp_path / "info.csv", "file,age,Label\nb.fcs,50,ill\na.fcs,60,well\n")

    clouds = wl.read_clouds(tmp_path)

    assert clouds.feature_names == ["CD3", "CD19", "FSC"]
    assert np.allclose(list(clouds), POINTS)
    assert np.allclose(list(wl.read_clouds(tmp_path, columns=["CD19", "FL1"])), POINTS[:, [1, 0]])
    assert wl.read_labels(clouds, label_path).tolist() == ["well", "ill"]


EQUIVALENT_PANELS = {
    "tube.001": make_fcs_bytes(EVENTS, P1S="CD3", P2S="CD19"),
    "tube.002": make_fcs_bytes(np.fliplr(EVENTS), P1S="CD19", P2S="cd3"),
    "tube.003": make_fcs_bytes(EVENTS),
}


@pytest.mark.parametrize("columns", [None, ["CD3", "CD19"], ["FL1-A", "FL2-A"]])
def test_channels_are_matched_by_marker_then_by_detector(tmp_path, columns):
    clouds = wl.read_clouds(write_files(tmp_path, EQUIVALENT_PANELS), columns=columns)
    assert clouds.names == list(EQUIVALENT_PANELS)
    assert np.array_equal(list(clouds), [EVENTS] * 3)


def test_transformer_fitted_on_detector_names_accepts_marker_names(tmp_path):
    transformer = wl.LinearOT().fit(wl.Clouds([EVENTS], feature_names=["FL1-A", "FL2-A"]))
    features = transformer.transform(wl.read_clouds(write_files(tmp_path, EQUIVALENT_PANELS)))
    assert np.ptp(features, axis=0).max() == 0


def test_different_markers_on_one_detector_are_not_matched(tmp_path):
    write_files(
        tmp_path, EQUIVALENT_PANELS | {"tube.004": make_fcs_bytes(EVENTS, P1S="CD3", P2S="CD8")}
    )
    for columns in (None, ["FL2-A"]):
        with pytest.raises(wl.InputError, match=r"tube\.004: .*'CD19'"):
            wl.read_clouds(tmp_path, columns=columns)
    assert len(wl.read_clouds(tmp_path, columns=["CD3"])) == 4


@pytest.mark.slow
def test_collected_files_with_swapped_markers_and_a_time_channel():
    root = get_collected_path(".") or pytest.skip("the collected inputs are not available")
    clouds = wl.read_clouds(root / "fcs-swapped-stains")
    assert np.array_equal(list(clouds), [[[1, 200], [3, 400]]] * 2)

    clouds = wl.read_clouds(root / "fcs-time-as-coordinate/samples")
    labels = wl.read_labels(clouds, root / "fcs-time-as-coordinate/labels.csv")
    assert wl.WassersteinClassifier().fit(clouds, labels).transduction_.tolist() == ["a", "b"] * 8
