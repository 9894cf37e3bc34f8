"""Parsing of right-censored times."""

from typing import Any

import numpy as np
import pandas as pd

from wasserlearn.data.column_roles import matches_role, normalize_name
from wasserlearn.data.covariates import coerce_numbers, convert_to_strings
from wasserlearn.errors import InputError, format_list

SURVIVAL_DTYPE = np.dtype([("event", bool), ("time", float)])
_EVENT_WORDS = ["true", "yes", "y", "event", "dead", "deceased", "died", "death", "1:deceased"]
_CENSORED_WORDS = ["false", "no", "n", "censored", "alive", "living", "0:living"]
_INDICATORS = dict.fromkeys(_EVENT_WORDS, "1") | dict.fromkeys(_CENSORED_WORDS, "0")


def parse_events(values: Any) -> np.ndarray:
    """Return 1 for an event, 0 for censoring, and NaN for a missing or an unrecognized value."""
    strings = pd.Series(np.char.lower(convert_to_strings(values))).replace(_INDICATORS)
    numbers = coerce_numbers(strings.to_numpy(str))
    return np.where(np.isin(numbers, (0, 1)), numbers, np.nan)


def make_survival_labels(events: Any, times: Any, event_name: str = "event") -> np.ndarray:
    """Validate both columns, and combine them. A row that lacks either has a NaN time."""
    if any(word in normalize_name(event_name) for word in ("censor", "cnsr", "alive")):
        raise InputError(
            f"The name of column {event_name!r} suggests that 1 means no event, but an event "
            "column has 1 for an event. Recode it if so, and name it 'event'."
        )
    event_strings, time_strings = convert_to_strings(events), convert_to_strings(times)
    indicators, numbers = parse_events(event_strings), coerce_numbers(time_strings)
    if (is_invalid := (time_strings != "") & ~(numbers >= 0)).any():
        invalid = format_list(pd.unique(time_strings[is_invalid]))
        raise InputError(f"The times {invalid} are not finite numbers of at least 0.")
    if (is_invalid := (time_strings != "") & (event_strings != "") & np.isnan(indicators)).any():
        raise InputError(
            f"Column {event_name!r} has the values "
            f"{format_list(pd.unique(event_strings[is_invalid]))}. Code an event as 1 and a "
            "censored time as 0."
        )
    labels = np.empty(len(numbers), SURVIVAL_DTYPE)
    labels["event"], labels["time"] = (
        indicators == 1,
        np.where(np.isnan(indicators), np.nan, numbers),
    )
    return labels


def parse_survival_labels(y: Any, sample_count: int) -> np.ndarray:
    """Convert a structured array or a data frame of event and time to `SURVIVAL_DTYPE`.

    The event comes first, unless only the second field is boolean, or only the first is named
    like a time.
    """
    y = y.to_records(index=False) if isinstance(y, pd.DataFrame) else np.asarray(y)
    if len(names := y.dtype.names or ()) != 2 or y.shape != (sample_count,):
        raise InputError(
            f"Survival needs an `event` and a `time` for each of the {sample_count} clouds. In "
            "Python, y is a structured array of those two fields."
        )
    event_name, time_name = sorted(
        names, key=lambda name: (y.dtype[name].kind != "b", matches_role(name, "follow-up time"))
    )
    # A boolean field is an event indicator under any name, as in scikit-survival.
    is_boolean = y.dtype[event_name].kind == "b"
    return make_survival_labels(y[event_name], y[time_name], "event" if is_boolean else event_name)
