"""A short name for some facts, which changes when they do. Lakes store these, so the recipe is fixed."""

import hashlib
import json


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
