"""The .mflow file: an uncompressed zip of one JSON document and the NumPy arrays that it points to."""

import io
import json
import math
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from nodes.assess.saved import SavedModel
from nodes.faults import Fault
from nodes.table import Target

FORMAT = 1
DOCUMENT = "model.json"
MAX_BYTES = 4 * 2**30
MAX_DOCUMENT_BYTES = 256 * 2**20


def save_model(model: SavedModel, path: str | Path) -> None:
    """Write a model. The same model always gives the same bytes."""
    arrays: list[np.ndarray] = []
    content = {"format": FORMAT} | vars(model) | {"target": asdict(model.target)}
    document = json.dumps(_plain(content, arrays), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(_entry(DOCUMENT), document)
        for number, array in enumerate(arrays):
            with archive.open(_entry(f"{number}.npy"), "w") as file:
                np.save(file, array, allow_pickle=False)


def load_model(path: str | Path, allow_code: bool = False) -> SavedModel:
    """Open a saved model. This runs no code from the file, unless `allow_code` admits a user's own estimator."""
    with zipfile.ZipFile(path) as archive:

        def restored(item: dict[str, Any]) -> Any:
            if item.keys() == {"$array"}:
                return np.load(io.BytesIO(archive.read(item["$array"])))
            return float(item["$number"]) if item.keys() == {"$number"} else item

        content = json.loads(archive.read(DOCUMENT), object_hook=restored)
    if content.pop("format") != FORMAT:
        raise Fault(f"{path} is in a newer format. Upgrade minerflow to open it.")
    target = {key: tuple(value) if isinstance(value, list) else value for key, value in content["target"].items()}
    return SavedModel(**content | {"target": Target(**target)})


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, whenever it is written
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return entry


def _plain(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as strict JSON can hold it, with its arrays moved to the list."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": str(value)}
    if isinstance(value, list | tuple):
        return [_plain(item, arrays) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, arrays) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"$array": f"{len(arrays) - 1}.npy"}
    return _plain(value.item(), arrays) if isinstance(value, np.generic) else value
