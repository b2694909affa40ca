"""A graph of nodes: read, check, plan, run, cache, save, score, export."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodes.faults import Fault
    from pipelines.api import run
    from pipelines.results.results import Results
    from pipelines.scoring.loaded import load_model

__all__ = ["Fault", "Results", "load_model", "run"]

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
