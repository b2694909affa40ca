"""The minerflow command: argument parsing and printing. Each command imports only what it needs."""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from string.templatelib import Template
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from nodes.faults import Fault, require
from nodes.messages import Message

if TYPE_CHECKING:
    from nodes.context import Context
    from pipelines.results.results import Results

app = typer.Typer(
    help="Enterprise Miner's data-mining flow as a YAML node graph. To start: minerflow init DATA --target COLUMN",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cache_app = typer.Typer(help="Look after the cache of earlier work.", no_args_is_help=True)
app.add_typer(cache_app, name="cache")

FlowFile = Annotated[Path, Argument(metavar="FLOW", help="The flow's YAML file.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .mflow file.")]
Changes = Annotated[list[str] | None, Option("--set", metavar="NODE.KEY=VALUE", help="Change an option. Repeatable.")]
ReadAs = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A source's option, like sheet=2024. Repeatable.")
]
Keep = Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy a column to the output. Repeatable.")]
OutFile = Annotated[Path | None, Option(help="Write this file, and not to standard output.")]
Jobs = Annotated[int | None, Option(min=1, max=1024, help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, Option(metavar="URL", help="Run on this Dask cluster.")]
AllowCode = Annotated[bool, Option("--allow-code", help="Load Python code that the flow or model names.")]
Force = Annotated[bool, Option("--force", help="Replace --out even if this command did not write it.")]
Reasons = Annotated[int, Option(min=0, help="Name this many inputs that raised each score most.")]
Contributions = Annotated[bool, Option("--contributions", help="Write what each column adds to the log odds.")]
TABLE_ROWS, NOTES = 25, 5


def print_version(asked: bool) -> None:
    """Print the version and stop, if it was asked for."""
    if asked:
        from importlib.metadata import version

        print(f"minerflow {version('minerflow')}")
        raise typer.Exit


@app.callback()
def common(
    version: Annotated[
        bool, Option("--version", callback=print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that stand before any command."""


@app.command()
def run(
    flow: FlowFile,
    out: Annotated[Path | None, Option(help="The results folder. Default: runs/<name>.")] = None,
    changes: Changes = None,
    jobs: Jobs = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")] = False,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    notes: Annotated[bool, Option("--notes", help="Print every node's notes, and not only the source's.")] = False,
) -> None:
    """Run a flow, and write its report, tables and models."""
    from pipelines import api

    with progress_bar() as progress:
        callbacks = api.Callbacks(progress, print, lambda: None if allow_code else import_lightgbm_alone())
        results = api.run(flow, out, assignments(changes), None, jobs, not no_cache, scheduler, allow_code, callbacks)
    summary(results, notes)


@app.command()
def check(flow: FlowFile, changes: Changes = None, allow_code: AllowCode = False) -> None:
    """Report all of a flow's faults, or print its plan. Nothing is fitted."""
    from pipelines.execution.outline import outline
    from pipelines.flow.reader import read_flow
    from pipelines.planning.plan import plan

    print(outline(plan(read_flow(flow, assignments(changes)), allow_code)))


@app.command("open")
def open_(
    flow: Annotated[Path | None, Argument(metavar="FLOW", help="A flow, or an Enterprise Miner diagram.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on. Default: any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
    allow_code: AllowCode = False,
) -> None:
    """Draw, run and inspect a flow in the browser."""
    require("nicegui", "workspace")
    from pipelines.workspace import server

    server.serve(flow, port, not no_browser, allow_code, partial(print, flush=True))


@app.command()
def init(
    data: Annotated[str, Argument(metavar="DATA", help="The table to learn from, or a database's URL.")],
    target: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[Path, Option(help="The flow to write.")] = Path("flow.yaml"),
    options: ReadAs = None,
) -> None:
    """Write a short flow that suits a table."""
    from pipelines.flow.starter import starter_flow

    if out.exists():
        raise Fault(f"{out} already exists. Name another file with --out.")
    try:
        emit(starter_flow(data, target, out.parent, assignments(options)), out)
    except Fault as fault:
        raise (
            Fault(f"{fault}\nOptions are given to `init` as --set KEY=VALUE.") if "`" in str(fault) else fault
        ) from None
    print(f"Next: minerflow run {out}")


@app.command()
def example(
    name: Annotated[str | None, Argument(help="The example to copy. Leave it out to list them.")] = None,
    out: Annotated[Path, Option(help="The folder to copy it to.")] = Path(),
) -> None:
    """List the packaged examples, or copy one with its data."""
    from pipelines import examples

    if name is None:
        print("\n".join(f"{each:14}{about}" for each, about in examples.summaries().items()))
    else:
        print(f"Next: minerflow run {examples.copy(name, out)}")


@app.command()
def score(
    model: ModelFile,
    data: Annotated[Path, Argument(metavar="DATA", help="The rows to score.")],
    out: Annotated[Path, Option(help="A .csv or .parquet file.")],
    keep: Keep = None,
    reasons: Reasons = 0,
    contributions: Contributions = False,
    options: ReadAs = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    allow_code: AllowCode = False,
    force: Force = False,
) -> None:
    """Score a file with a saved model, and check it for drift."""
    from nodes.context import Context
    from nodes.score.columns import Extras
    from pipelines.execution.executors import executor
    from pipelines.scoring.files import score_file

    with progress_bar() as progress, executor(jobs, scheduler) as pool:
        context = Context(progress=lambda share: progress(data.name, share))
        extras = Extras(keep or [], reasons, contributions)
        language = score_file(model, data, out, context, pool, extras, allow_code, force, **reading(options))
    findings(context, language)
    say(t"Wrote {out}", language)


@app.command()
def monitor(
    model: ModelFile,
    data: Annotated[Path, Argument(metavar="DATA", help="The rows, with their outcomes where those are known.")],
    by: Annotated[str, Option(metavar="COLUMN", help="A column of dates, or of the periods' names.")],
    out: Annotated[Path, Option(help="The folder for the page and its tables.")],
    every: Annotated[str | None, Option(help="day, week, month, quarter or year. Default: month.")] = None,
    language: Annotated[str | None, Option(help="en or ko. Default: that of the model's flow.")] = None,
    options: ReadAs = None,
    jobs: Jobs = None,
    allow_code: AllowCode = False,
) -> None:
    """Follow a model's drift, ranking and calibration by period. Exit with 3 if a period is clearly worse."""
    from nodes.context import Context
    from pipelines.execution.executors import executor
    from pipelines.scoring.monitoring import PAGE, monitor_file

    with progress_bar() as progress, executor(jobs) as pool:
        context = Context(progress=lambda share: progress(data.name, share))
        history, language = monitor_file(
            model, data, by, out, context, pool, every, language, allow_code, **reading(options)
        )
    findings(context, language)
    say(t"Report: {out / PAGE}", language)
    raise typer.Exit(3 if history.worse else 0)


@app.command()
def serve(
    model: ModelFile,
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 for any free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on. By default, this machine alone.")] = "127.0.0.1",
    reasons: Reasons = 0,
    contributions: Contributions = False,
    allow_code: AllowCode = False,
) -> None:
    """Score records over HTTP: POST /score takes a JSON list of them."""
    from nodes.score.columns import Extras

    for module in ("fastapi", "uvicorn"):
        require(module, "serve")
    from pipelines.scoring import service

    service.serve(model, host, port, Extras((), reasons, contributions), allow_code, partial(print, flush=True))


@app.command()
def export(
    model: ModelFile,
    to: Annotated[str, Option(help="sql for one query, sas for a DATA step, or pmml.")] = "sql",
    dialect: Annotated[str | None, Option(help="The SQL dialect, like postgres, oracle or sqlserver.")] = None,
    table: Annotated[str | None, Option(help="The table to score.")] = None,
    keep: Keep = None,
    reasons: Annotated[int, Option(min=0, help="For a scorecard, name this many inputs that lost most points.")] = 0,
    check: Annotated[
        Path | None,
        Option(metavar="DATA", help="Add code that holds some of these rows, and returns any that it gets wrong."),
    ] = None,
    trees: Annotated[
        str | None, Option(metavar="TABLE", help="Read the trees from this table, and write it beside --out as CSV.")
    ] = None,
    options: ReadAs = None,
    out: OutFile = None,
    force: Force = False,
) -> None:
    """Write a saved model as score code."""
    from nodes.read.options import ReadOptions
    from nodes.score.columns import Extras
    from pipelines.export import OPENING, export

    if trees and not out:
        raise Fault("--trees writes a second file beside the query. Name the query's with --out.")
    if options and not check:
        raise Fault("--set says how to read the data of --check. Leave it out.")
    data = ReadOptions(path=str(check), **reading(options)) if check else None
    made, inputs = export(model, to, dialect, table, Extras(keep or [], reasons), data, trees), [model, check or model]
    if out is None:
        emit((";\n\n" if made.code.startswith("WITH") else "\n").join(filter(None, [made.code, made.check])))
    else:
        for suffix, text in {
            out.suffix: made.code,
            f".check{out.suffix}": made.check,
            ".trees.csv": made.trees,
        }.items():
            if text:
                emit(text, out.with_name(out.stem + suffix), inputs, force, OPENING)
    for notice in made.notices:
        print(f"Note: {notice}", file=sys.stderr)


@app.command()
def diff(
    before: Annotated[Path, Argument(metavar="RUN", help="The earlier results folder.")],
    after: Annotated[Path, Argument(metavar="RUN", help="The later one.")],
) -> None:
    """Show what changed between two runs: in the flow, the data and the figures."""
    from pipelines.results.difference import difference

    print(difference(before, after))


@app.command("import")
def import_(
    diagram: Annotated[Path, Argument(metavar="DIAGRAM", help="The XML file from Enterprise Miner.")],
    out: OutFile = None,
    force: Force = False,
) -> None:
    """Turn an Enterprise Miner diagram into a flow, or into one for each partition and target."""
    from pipelines.em_import import OPENING, import_diagram

    flows = import_diagram(diagram)
    for flow in flows if out else flows[:1]:
        emit(flow.text, out and out.with_stem(out.stem + flow.suffix), [diagram], force, OPENING)
        for item in flow.left_out:
            print(f"Not carried over: {item}", file=sys.stderr)
    if flows[1:] and not out:
        print(f"This is the first of {len(flows)} flows. To write them all, give --out.", file=sys.stderr)


@app.command()
def nodes(type: Annotated[str | None, Argument(help="The node to describe. Leave it out for all.")] = None) -> None:
    """Print the reference of the nodes and their options."""
    from pipelines.flow.reference import reference

    emit(reference(type))


@app.command()
def schema(out: OutFile = None, force: Force = False) -> None:
    """Print the JSON Schema of a flow, for completion in an editor."""
    from pipelines.flow.reference import SCHEMA_OPENING, schema

    emit(schema(), out, [], force, SCHEMA_OPENING)


@cache_app.command()
def clear() -> None:
    """Delete all that the cache holds."""
    from pipelines.execution.cache import Cache

    cache = Cache()
    print(f"Freed {cache.sweep(0) / 2**20:,.1f} MB in {cache.folder}")


def import_lightgbm_alone() -> None:
    """Where they are installed, LightGBM loads scikit-learn and NumPy loads pytest. No flow needs that second."""
    unwanted = [name for name in ("sklearn", "pytest") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unwanted))  # type: ignore[arg-type]
    try:
        with suppress(OSError):  # a missing system library matters only to the learners that need it
            import_module("lightgbm")
    finally:
        for name in unwanted:
            del sys.modules[name]


def assignments(texts: list[str] | None) -> dict[str, Any]:
    """The keys and values of `--set`."""
    from pipelines.flow.reader import assignment

    return dict(map(assignment, texts or []))


def reading(texts: list[str] | None) -> dict[str, Any]:
    """A source's options from `--set`, checked and converted."""
    from nodes.read.options import ReadOptions
    from pipelines.flow.variants import given, validated

    return given(validated(ReadOptions, assignments(texts) | {"path": "."}), exclude="path")


def emit(
    text: str, out: Path | None = None, inputs: Sequence[Path] = (), force: bool = False, opening: str = ""
) -> None:
    """Text that is meant for a file is UTF-8, whatever the console's code page."""
    from pipelines.output_files import write_text

    text = text.rstrip("\n") + "\n"
    if out is not None:
        write_text(text, out, inputs, force, opening)
        print(f"Wrote {out}")
    elif sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(text.encode())


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A function that shows progress, if there is a terminal to show it on."""
    if not (sys.stderr.isatty() and sys.stdout.isatty()):
        yield lambda doing, share: None
        return
    from rich import progress

    columns = (
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, transient=True) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda doing, share: bar.update(task, description=doing, completed=min(share, 0.999))


def say(text: Template, language: str) -> None:
    """Print one of the product's own lines in a language."""
    from pipelines.languages import in_language

    print(in_language(text, language))


def findings(context: Context, language: str) -> None:
    """Print the tables and the notices that a command left."""
    for title, table in context.tables.items():
        say(t"{Message.of(title)}", language)
        print(table.to_string(index=False, max_rows=TABLE_ROWS, na_rep="", float_format="{:.4f}".format), end="\n\n")
    for notice in context.notices:
        say(t"Warning: {notice.text}" if notice.urgent else t"Note: {notice.text}", language)


def summary(results: Results, every_note: bool) -> None:
    """Print how the data was read, the answer, what needs action, and where the results are."""
    record, language = results.record, results.record["flow"]["language"]
    notices = {notice["text"]: notice for notice in record["notices"]}.values()
    notes = [notice for notice in notices if not notice["urgent"]]
    shown = (
        notes if every_note or not results.champion else [each for each in notes if each["type"] == "source"][:NOTES]
    )
    for notice in shown:
        say(t"Note: {notice['node']}: {notice['said']}", language)
    print("", record["summary"], *filter(None, [record["against_last"]]), "", sep="\n")
    for notice in notices:
        if notice["urgent"]:
            say(t"Warning: {notice['node']}: {notice['said']}", language)
    if len(notes) > len(shown):
        say(t"More notes: {len(notes) - len(shown)}. They are in the report, and --notes prints them.", language)
    say(t"Report: {results.folder / 'report.html'}", language)
    if results.model_to_use:
        say(t"Model to use: {results.model_to_use}", language)


def main() -> None:
    """Run a command. A fault is printed without a traceback, and exits with 2."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # work is shared out by tasks, and idle threads would only spin
    gc.set_threshold(200_000)  # importing makes many lasting objects, and searching them for cycles finds none
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="minerflow")
    except Fault as fault:
        print(fault, file=sys.stderr)
        status = 2
    except SystemExit as end:
        status = int(end.code or 0)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # at once: after a fault or Ctrl+C, other threads may be in the middle of a long fit


if __name__ == "__main__":
    main()
