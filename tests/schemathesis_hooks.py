"""Keeps schemathesis within two rules that it cannot know of, and to the pattern of a grant."""

from urllib.parse import unquote

import schemathesis

KEY_BYTES = 512
GRANT = "rdgrant1:" + "0" * 32


@schemathesis.hook
def before_call(context, case, kwargs):
    # A valid wait for a lock that an earlier request holds could last a week.
    wait = case.body.get("wait_s") if isinstance(case.body, dict) else None
    if type(wait) in (int, float) and 0.01 < wait <= 604_800:
        case.body["wait_s"] = 0.01
    # While it varies the key, it fills the optional header with "0" and still calls that valid.
    is_valid = case.meta is not None and case.meta.generation.mode.is_positive
    if is_valid and (case.headers or {}).get("Redistinto-Grant") == "0":
        case.headers["Redistinto-Grant"] = GRANT


@schemathesis.hook
def filter_case(context, case):
    # JSON Schema counts characters, and the limit of a key is in bytes.
    key = unquote(str((case.path_parameters or {}).get("key", "")))
    return len(key) > KEY_BYTES or len(key.encode(errors="replace")) <= KEY_BYTES
