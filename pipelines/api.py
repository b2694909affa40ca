"""`run`: from a flow to a folder of results. A run that was made before needs no table library at all."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string.templatelib import Template
from typing import TYPE_CHECKING, Any

from nodes.faults import Fault
from pipelines.execution.cache import Cache, digest, file_digest, unrepeatable
from pipelines.flow.reader import Flow, read_flow
from pipelines.languages import in_language
from pipelines.results.folder import digests, filling, prepare, sizes
from pipelines.results.previous import keep_previous
from pipelines.results.results import RECORD, Results

if TYPE_CHECKING:
    from pipelines.execution.output import RunOutput
    from pipelines.execution.task import Task


@dataclass(frozen=True)
class Callbacks:
    """How a caller follows a run."""

    progress: Callable[[str, float], None] = lambda doing, share: None
    announce: Callable[[str], None] = lambda text: None
    starting: Callable[[], None] = lambda: None  # the flow has work to do, and no other thread runs yet
    task_progress: Callable[[Task, float], None] = lambda task, share: None
    finished: Callable[[RunOutput], None] | None = None  # is given every node's findings, before they are written


SILENT = Callbacks()


def run(
    flow: str | Path | Mapping[str, Any] | Flow,
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    frame: Any = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    allow_code: bool = False,
    callbacks: Callbacks = SILENT,
) -> Results:
    """Run a flow, given as a path or a dict, and write its results in `out` (default: runs/<name>).

    `set` changes options, as in {"balance.share": 0.3}. A pandas `frame` takes the place of the source's file.
    """
    start, written, store = time.perf_counter(), flow if isinstance(flow, Flow) else read_flow(flow, set), Cache(cache)
    if frame is not None:
        _feed(written, frame)
    if jobs is not None and jobs < 1:
        raise Fault("`jobs` must be at least 1.")
    key, language = _key(written), "ko" if str(written.content.get("language")).casefold() == "ko" else "en"

    def announce(text: Template | str) -> None:
        callbacks.announce(in_language(text, language))

    if not callbacks.finished and (earlier := store.get(key)) and _unchanged(earlier[RECORD]["data"]):
        announce(t"Nothing has changed, so the results come from the cache")
        record = earlier.pop(RECORD)
        record["fits"]["made"] = 0
        folder = Path(out or Path("runs", record["flow"]["name"]))
        with filling(folder, record["data"], announce) as new:
            for name, content in earlier.items():
                (new / name).parent.mkdir(exist_ok=True)
                (new / name).write_bytes(content)
            _sign(new, record | {"against_last": keep_previous(folder, new, record)}, start)
        return Results(folder)

    from pipelines.execution.runner import Runner
    from pipelines.planning.plan import plan
    from pipelines.report import prepare_report
    from pipelines.results.writer import write_results

    planned = plan(written, allow_code)
    folder = Path(out or Path("runs", planned.settings.name))
    prepare(folder, planned.files)
    callbacks.starting()
    work = Runner(planned, store, callbacks.progress, announce, callbacks.task_progress)
    output = work.output(jobs, scheduler, meanwhile=prepare_report)
    if callbacks.finished:
        callbacks.finished(output)
    callbacks.progress("report", 0)
    with filling(folder, planned.files, announce) as new:
        record = write_results(output, work.saved, new)
        files = sizes(new)
        if cache and sum(files.values()) < store.limit / 2 and all(step.cacheable for step in planned.steps):
            store.put(key, {name: (new / name).read_bytes() for name in files} | {RECORD: record})
        _sign(new, record | {"against_last": keep_previous(folder, new, record)}, start)
    store.sweep()
    return Results(folder)


def _feed(flow: Flow, frame: Any) -> None:
    sources = [
        node for node in flow.content["nodes"].values() if isinstance(node, dict) and node.get("type") == "source"
    ]
    if not sources:
        raise Fault(f"{flow.place()}: `frame` takes the place of a source's file, and the flow has no source.")
    sources[0] |= {"frame": frame, "path": None}


def _key(flow: Flow) -> str:
    """A flow that holds Python objects is run afresh, though its tasks may still be found in the cache."""
    try:
        typed = [trail for trail, place in flow.places.items() if place == "--set"]
        return digest(json.dumps(flow.content), str(flow.folder), typed and [typed, str(Path.cwd())])
    except TypeError:
        return unrepeatable()


def _unchanged(data: dict[str, str]) -> bool:
    with suppress(OSError, Fault):
        return all(file_digest(path) == known for path, known in data.items())
    return False


def _sign(folder: Path, record: dict[str, Any], start: float) -> None:
    seconds = record["seconds"] | {"total": round(time.perf_counter() - start, 4)}
    written = {"files": sizes(folder), "digests": digests(folder)}
    text = json.dumps(record | {"seconds": seconds} | written, ensure_ascii=False, indent=1)
    (folder / RECORD).write_text(text, "utf-8")
