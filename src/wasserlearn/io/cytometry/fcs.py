"""A parser of flow and mass cytometry files: FCS 2.0 to 3.2, in list mode.

Instruments deviate from the standard in known ways: empty keyword values, wrong or inconsistent
offsets, and 24-bit integers. FlowIO misreads several of these, so it serves only as the tests'
reference for conforming files.
"""

import re
from collections import Counter

import numpy as np

from wasserlearn.errors import InputError, warn_user
from wasserlearn.io.cytometry.compensation import compensate_events
from wasserlearn.io.cytometry.fcs_segments import (
    Keywords,
    parse_offset,
    read_event_bytes,
    read_keywords,
)
from wasserlearn.io.tables.array_table import ArrayTable


def parse_fcs(content: bytes, compensate: bool | str) -> ArrayTable:
    """Parse the events. A column's name is its marker ($PnS), and its alias its detector ($PnN)."""
    if not re.match(rb"FCS[23]\.\d", content):
        raise InputError("the file does not start with the signature of FCS 2.0 to 3.2.")
    try:
        keywords = read_keywords(content)
        channels = _group_channel_keywords(keywords)
        detectors = [channel.get("N") or f"P{number}" for number, channel in enumerate(channels, 1)]
        with np.errstate(all="ignore"):  # `Clouds` rejects the values that are not finite
            events = _decode_events(content, keywords, channels)
            events, provenance = compensate_events(events, detectors, keywords, compensate)
        _check_next_data_set(content, keywords)
    except InputError:
        raise
    except (KeyError, ValueError, IndexError, ZeroDivisionError, OverflowError) as error:
        cause = f"the keyword {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"the FCS file is truncated or corrupt: {cause}. Export it again."
        ) from error
    return ArrayTable(events, _make_channel_names(channels, detectors), detectors, [provenance])


def _group_channel_keywords(keywords: Keywords) -> list[Keywords]:
    """Collect each channel's keywords by their suffix: $P3B becomes `channels[2]["B"]`."""
    channel_count = min(int(keywords["$PAR"]), len(keywords))  # bounds a corrupt $PAR
    channels: list[Keywords] = [{} for _ in range(channel_count)]
    for keyword, value in keywords.items():
        match = re.fullmatch(r"\$P(\d+)([A-Z]+)", keyword)
        if match and 0 < int(match[1]) <= channel_count:
            channels[int(match[1]) - 1][match[2]] = value
    return channels


def _make_channel_names(channels: list[Keywords], detectors: list[str]) -> list[str]:
    """Name each channel by its marker, or else its detector. A repeated marker gets both."""
    markers = [
        channel.get("S") or detector for channel, detector in zip(channels, detectors, strict=True)
    ]
    marker_counts = Counter(markers)
    names = [
        marker if marker_counts[marker] == 1 or marker == detector else f"{marker} ({detector})"
        for marker, detector in zip(markers, detectors, strict=True)
    ]
    if len(set(names)) < len(names):
        raise InputError("two channels have the same name. Export the file with unique names.")
    return names


def _decode_events(content: bytes, keywords: Keywords, channels: list[Keywords]) -> np.ndarray:
    """Return the `(n_events, n_channels)` values on a linear scale."""
    byte_positions = [int(position) for position in keywords["$BYTEORD"].split(",")]
    is_monotonic = sorted(byte_positions) in (byte_positions, byte_positions[::-1])
    if keywords.get("$MODE", "L").upper() != "L" or not is_monotonic:
        raise InputError(
            "the data are not in list mode with little- or big-endian byte order. Export the file "
            "as FCS 3.1."
        )
    bit_counts = [int(channel["B"]) for channel in channels]
    if any(bit_count % 8 or not 0 < bit_count <= 64 for bit_count in bit_counts):
        raise InputError(
            "a channel's width ($PnB) is not a multiple of 8 bits from 8 to 64. Export the file as "
            "FCS 3.1."
        )
    byte_order = "<" if byte_positions[0] == 1 else ">"
    offsets = np.cumsum([0, *bit_counts]) // 8
    event_bytes = read_event_bytes(content, keywords, int(offsets[-1]))
    data_types = [
        (channel.get("DATATYPE") or keywords["$DATATYPE"]).upper() for channel in channels
    ]
    encodings = set(zip(data_types, bit_counts, map(_get_gain, channels), strict=True))
    if encodings == {("F", 32, 1)}:  # the common case: float32 without gain needs no decoding
        return event_bytes.view(f"{byte_order}f4").astype(np.float32, copy=False)
    values = np.empty((len(channels), len(event_bytes)))
    for index, (data_type, channel) in enumerate(zip(data_types, channels, strict=True)):
        channel_bytes = event_bytes[:, offsets[index] : offsets[index + 1]]
        values[index] = _decode_channel(channel_bytes, data_type, byte_order, channel)
    return values.T


def _get_gain(channel: Keywords) -> float:
    """Return $PnG, or 1 if it is absent or zero."""
    return float(channel.get("G") or 1) or 1


def _decode_channel(
    channel_bytes: np.ndarray, data_type: str, byte_order: str, channel: Keywords
) -> np.ndarray:
    """Decode `(n_events, byte_count)` bytes, and undo logarithmic amplification or gain."""
    event_count, byte_count = channel_bytes.shape
    if data_type == "I":
        padded = np.zeros((event_count, 8), np.uint8)
        padded[:, :byte_count] = channel_bytes if byte_order == "<" else channel_bytes[:, ::-1]
        value_range = float(channel.get("R") or 256**byte_count)
        # The bits above the range $PnR are flags, not data.
        value_bit_count = min(64, (int(value_range) - 1).bit_length() or 64)
        values = padded.view("<u8")[:, 0] & np.uint64(2**value_bit_count - 1)
        # $PnE applies only to integers: floats are always stored on a linear scale.
        decade_count, minimum = map(float, (channel.get("E") or "0,0").split(",")[:2])
        if decade_count > 0:
            return (minimum or 1) * 10 ** (decade_count * values / value_range)
    elif (data_type, byte_count) in (("F", 4), ("D", 8)):
        values = np.ascontiguousarray(channel_bytes).view(f"{byte_order}f{byte_count}")[:, 0]
    else:
        raise InputError(
            f"{8 * byte_count}-bit data of type {data_type!r} are not supported. Export the file "
            "with floating-point values."
        )
    return values.astype(float) / _get_gain(channel)


def _check_next_data_set(content: bytes, keywords: Keywords) -> None:
    """Allow a second data set only if it is the last and has the same event count, as in LMD."""
    next_offset = parse_offset(keywords.get("$NEXTDATA", ""))
    if not next_offset:
        return
    next_keywords = read_keywords(content[next_offset:])
    has_same_event_count = next_keywords.get("$TOT") == keywords.get("$TOT")
    if not has_same_event_count or parse_offset(next_keywords.get("$NEXTDATA", "")):
        raise InputError(
            "the file contains several data sets. Export each sample to a separate file."
        )
    warn_user(
        "An FCS file contains two data sets with the same event count, as LMD files do. The first "
        "is read."
    )
