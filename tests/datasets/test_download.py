"""Downloads from a loopback server. A response is a tuple (status, headers, body)."""

import hashlib

import pytest
from support import run_workflow, serve_responses, write_box_archive

from wasserlearn import InputError
from wasserlearn.datasets.download import download_file

BODY = b"PK data with a readme: <html>" * 100
SHA256 = hashlib.sha256(BODY).hexdigest()
COMPLETE_RESPONSE = (200, {}, BODY)
TRUNCATED_RESPONSE = (200, {"Content-Length": len(BODY)}, BODY[:99])


@pytest.fixture
def retry_delays(monkeypatch):
    """Record the delays between attempts, instead of sleeping."""
    delays = []
    monkeypatch.setattr("wasserlearn.datasets.download.sleep", delays.append)
    return delays


@pytest.mark.parametrize(
    ("first_response", "expected_delays"),
    [
        pytest.param(COMPLETE_RESPONSE, [], id="complete"),
        pytest.param(TRUNCATED_RESPONSE, [0], id="truncated"),
        pytest.param((503, {}, b""), [0], id="unavailable"),
        pytest.param((408, {}, b""), [0], id="timeout"),
        pytest.param((429, {"Retry-After": 7}, b""), [7], id="rate limit"),
        pytest.param((429, {"Retry-After": 3600}, b""), [60], id="capped Retry-After"),
        pytest.param((301, {"Location": "/new"}, b""), [], id="redirect"),
    ],
)
def test_download_retries_and_follows_redirects(
    tmp_path, retry_delays, first_response, expected_delays
):
    responses = {"/a": [first_response, COMPLETE_RESPONSE], "/new": [COMPLETE_RESPONSE]}

    with serve_responses(responses) as url:
        download_file(url + "/a", tmp_path / "a.zip", SHA256)

    assert (tmp_path / "a.zip").read_bytes() == BODY
    assert retry_delays == expected_delays


@pytest.mark.usefixtures("retry_delays")
@pytest.mark.parametrize(
    ("response", "sha256", "expected_cause"),
    [
        (TRUNCATED_RESPONSE, None, "was truncated"),
        ((404, {}, b""), None, "404"),
        ((200, {}, b"\n<!DOCTYPE html><p>Moved"), None, "HTML page"),
        ((200, {}, b"other"), SHA256, "SHA-256"),
    ],
)
def test_failed_download_names_its_cause_and_leaves_no_file(
    tmp_path, response, sha256, expected_cause
):
    path = tmp_path / "a.zip"

    with (
        serve_responses({"/a": [response]}) as url,
        pytest.raises(InputError, match=expected_cause) as exception_info,
    ):
        download_file(url + "/a", path, sha256)

    assert f"by hand and save it as {path}" in str(exception_info.value)
    assert not list(tmp_path.iterdir())


def test_existing_file_is_verified_and_not_overwritten(tmp_path):
    path = tmp_path / "a.zip"
    path.write_bytes(b"other")

    with serve_responses({}) as url, pytest.raises(InputError, match="failed verification"):
        download_file(url + "/a", path, SHA256)

    assert path.read_bytes() == b"other"


@pytest.mark.slow
def test_study_source_may_be_url_with_spaces_and_no_suffix(tmp_path):
    archive = write_box_archive(tmp_path / "boxes.zip", 3)
    responses = {"/my%20data/get?id=7": [(200, {}, archive.read_bytes())]}
    target = "results/studies/a/items.csv"

    with serve_responses(responses) as url:
        study = {"source": url + "/my data/get?id=7", "mesh_points": 9, "chunks": 1}
        run_workflow(tmp_path, {"studies": {"a": study}}, target)

    assert len((tmp_path / target).read_text().splitlines()) == 1 + 6  # a header and six meshes
    assert responses["User-Agent"].startswith("wasserlearn/")
