"""A graph of nodes: read, check, plan, run, cache, save, score, export."""

from pkgutil import resolve_name
from typing import Any

# Imported when first used, so that a command loads only the libraries that it needs.
PUBLIC = {
    "run": "pipelines.api",
    "Results": "pipelines.results.results",
    "load_model": "pipelines.scoring.loaded",
    "Fault": "nodes.faults",
}


def __getattr__(name: str) -> Any:
    if name not in PUBLIC:
        raise AttributeError(name)
    return resolve_name(f"{PUBLIC[name]}:{name}")
