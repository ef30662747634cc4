"""Writes the JSON schemas of the inventory and the settings file, from the types that read them."""

from pathlib import Path

from msgspec import json

from tiebreak.capture.inventory import Inventory
from tiebreak.server.settings import Settings

FOLDER = Path(__file__).resolve().parent.parent / "vscode-client/schemas"
SCHEMAS = {
    FOLDER / f"{name}.schema.json": json.format(json.encode(json.schema(shape)), indent=1) + b"\n"
    for name, shape in (("inventory", Inventory), ("settings", Settings))
}

if __name__ == "__main__":
    for path, schema in SCHEMAS.items():
        path.write_bytes(schema)
