"""Keeps schemathesis within two rules that its generated requests cannot know of."""

from urllib.parse import unquote

import schemathesis

KEY_BYTES = 512


@schemathesis.hook
def before_call(context, case, kwargs):
    # A valid wait for a lock that an earlier request holds could last a week.
    wait = case.body.get("wait_s") if isinstance(case.body, dict) else None
    if type(wait) in (int, float) and 0.01 < wait <= 604_800:
        case.body["wait_s"] = 0.01


@schemathesis.hook
def filter_case(context, case):
    # JSON Schema counts characters, and the limit of a key is in bytes.
    key = unquote(str((case.path_parameters or {}).get("key", "")))
    return len(key) > KEY_BYTES or len(key.encode(errors="replace")) <= KEY_BYTES
