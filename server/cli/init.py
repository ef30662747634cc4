"""tiebreak init"""

from argparse import Namespace

from tiebreak.capture.errors import Failure
from tiebreak.capture.site import Site
from tiebreak.server.cli.common import open_workspace
from tiebreak.server.inventory_file import create_inventory, update_inventory


def run(arguments: Namespace) -> bool:
    workspace = open_workspace(arguments)
    site, path = Site(workspace.tree(), workspace.options), workspace.inventory_path
    if path.exists() and not arguments.update:
        raise Failure(f"{path} exists. `tiebreak init --update` adds to it.")
    if path.exists():
        print(update_inventory(site, path))
    else:
        print(f"{create_inventory(site, path)}\nNext: tiebreak snapshot --write-baseline")
    return True
