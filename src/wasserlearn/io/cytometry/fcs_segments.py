"""The segments of an FCS file: the keywords in TEXT, and the location of DATA.

The HEADER segment has each segment's first and last byte offsets, as 8 ASCII digits each.
"""

import numpy as np

#: Keyword values by upper-case keyword, such as {"$TOT": "5000"}.
Keywords = dict[str, str]

_TEXT_START_FIELD = slice(10, 18)
_TEXT_END_FIELD = slice(18, 26)
_DATA_START_FIELD = slice(26, 34)
_DATA_END_FIELD = slice(34, 42)
_CHECKSUM_BYTES = 8  # an optional CRC after the last segment


def parse_offset(field: str | bytes) -> int:
    """Parse a byte offset. A blank field is 0."""
    return int(field.strip() or 0)


def read_keywords(content: bytes) -> Keywords:
    """Parse the primary TEXT segment and any supplemental one. The primary takes precedence."""
    start = parse_offset(content[_TEXT_START_FIELD])
    end = parse_offset(content[_TEXT_END_FIELD])
    keywords = _parse_text_segment(content[start : end + 1])
    start = parse_offset(keywords.get("$BEGINSTEXT", ""))
    end = parse_offset(keywords.get("$ENDSTEXT", ""))
    if 0 < start < end:
        return _parse_text_segment(content[start : end + 1]) | keywords
    return keywords


def read_event_bytes(content: bytes, keywords: Keywords, bytes_per_event: int) -> np.ndarray:
    """Return the DATA segment as a uint8 view of shape (n_events, bytes_per_event).

    Both HEADER and TEXT give the segment's offsets, and either may be wrong. The start must be the
    only one that is consistent with the event count.
    """
    header_offsets = (content[_DATA_START_FIELD], content[_DATA_END_FIELD])
    text_offsets = (keywords.get("$BEGINDATA", ""), keywords.get("$ENDDATA", ""))
    spans = [
        (parse_offset(first), parse_offset(last) + 1)
        for first, last in (header_offsets, text_offsets)
    ]
    spans = [(start, stop) for start, stop in spans if start > 0]
    event_count = int(keywords.get("$TOT") or (spans[0][1] - spans[0][0]) // bytes_per_event)
    byte_count = event_count * bytes_per_event
    starts = _find_consistent_starts(content, spans, byte_count)
    if len(starts) != 1:
        raise ValueError(f"the offsets of the DATA segment do not fit {event_count:,} events")
    return np.frombuffer(content, np.uint8, byte_count, starts.pop()).reshape(-1, bytes_per_event)


def _find_consistent_starts(
    content: bytes, spans: list[tuple[int, int]], byte_count: int
) -> set[int]:
    """Return the starts of the half-open `spans` that best fit a segment of `byte_count` bytes."""
    spans = [(start, stop) for start, stop in spans if 0 <= byte_count <= len(content) - start]
    # Some instruments write an exclusive end offset, hence the tolerance of one byte.
    starts = {start for start, stop in spans if abs(stop - start - byte_count) <= 1}
    if not starts:
        for start, stop in spans:
            data_stop = start + byte_count
            is_end_unset = stop <= start + 1
            is_padded = stop > data_stop and not content[data_stop:stop].strip(b" \0")
            if is_end_unset or is_padded:
                starts.add(start)
    if len(starts) > 1:  # prefer a segment that ends with the file
        return {
            start for start in starts if len(content) - start - byte_count in (0, _CHECKSUM_BYTES)
        }
    return starts


def _parse_text_segment(segment: bytes) -> Keywords:
    """Parse alternating keywords and values, which the segment's first character delimits.

    Within a value, a doubled delimiter is an escaped one. Directly after a keyword it denotes an
    empty value, which the standard forbids but instruments write.
    """
    text = segment.decode("utf-8", "replace")
    if not text:
        return {}
    delimiter = text[0]
    tokens = iter(text[1:].split(delimiter))
    keywords = {}
    keyword = next(tokens, None)
    while keyword is not None:
        value = next(tokens, "")
        next_token = next(tokens, None)
        while value and next_token == "" and (continuation := next(tokens, None)) is not None:
            value += delimiter + continuation
            next_token = next(tokens, None)
        keywords[keyword.strip().upper()] = value.strip()
        keyword = next_token
    return keywords
