"""tiebreak order"""

import os
from argparse import Namespace

from tiebreak.capture.errors import Failure
from tiebreak.cascade.file_order import FileOrder
from tiebreak.server.report.order import order_record, render_order
from tiebreak.server.root import find_root, relative
from tiebreak.server.workspace import Workspace


def run(arguments: Namespace) -> bool:
    if missing := [path for path in arguments.paths if not os.path.exists(path)]:
        raise Failure(f"{missing[0]} does not exist")
    named = [path for path in arguments.paths if not os.path.isdir(path)]
    workspace = Workspace(root := find_root(next(iter(arguments.paths), None)), not arguments.no_cache)
    analysis = workspace.analyse(workspace.tree())
    files = {relative(path, root) for path in named}
    if unknown := files - {sheet.file for sheet in analysis.index.sheets.values()}:
        raise Failure(f"{min(unknown)} is not a stylesheet that this project's pages or settings reach")
    record = order_record(FileOrder(analysis), files)
    print(render_order(record, arguments.format))
    return not any(each["conflict"] for each in record["constraints"])
