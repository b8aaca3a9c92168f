"""An experiment's results as rows in a JSON file, so that it can go on where it was broken off."""

import json
import pathlib
import sys
from typing import Any

from nge.files import replacing

Row = dict[str, Any]


def load(path: pathlib.Path) -> list[Row]:
    """The stored rows, if there are any."""
    return json.loads(path.read_text()) if path.exists() else []


def select(rows: list[Row], **key: Any) -> list[Row]:
    """The rows with these values."""
    return [row for row in rows if key.items() <= row.items()]


def store(path: pathlib.Path, key: Row, result: Row) -> None:
    """Adds a row, in place of any with the same key."""
    rows = [row for row in load(path) if not select([row], **key)] + [key | result]
    with replacing(path) as file:
        file.write(("[" + ",\n".join(map(json.dumps, rows)) + "]\n").encode())
    print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
