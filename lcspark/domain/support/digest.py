"""A short name for some facts, which changes when they do. Lakes store these, so the recipe is fixed."""

import hashlib
import json

_JSON = json.JSONEncoder(sort_keys=True)


def digest(facts: object) -> str:
    return hashlib.sha256(_JSON.encode(facts).encode()).hexdigest()[:16]
