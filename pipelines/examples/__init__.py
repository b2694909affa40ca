"""The packaged example flows, and the simulated tables that they read."""

import shutil
from itertools import takewhile
from pathlib import Path

from nodes.faults import Fault, find
from pipelines.flow.reader import read_flow

FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Each example's name, and the first sentence of its opening comment."""
    found = {}
    for path in sorted(FOLDER.glob("*.yaml")):
        comment = takewhile(lambda line: line.startswith("#"), path.read_text("utf-8").splitlines())
        found[path.stem] = " ".join(line[2:] for line in comment).split(". ")[0].rstrip(".")
    return found


def copy(name: str, folder: Path) -> Path:
    """Copy an example and its data into a folder, and give the flow's new path."""
    flow = FOLDER / f"{find(name.removesuffix('.yaml'), summaries(), 'example')}.yaml"
    files = [flow, *(FOLDER / node["path"] for node in read_flow(flow).content["nodes"].values() if "path" in node)]
    try:
        for file in files:
            if (copied := folder / file.name).exists() and copied.read_bytes() != file.read_bytes():
                raise Fault(f"{copied} already exists. Name another folder with --out.")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            if not (folder / file.name).exists():
                shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise Fault(f"cannot write in {folder}: {error.strerror}.") from error
    return folder / flow.name
