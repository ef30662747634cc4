"""tiebreak lsp"""

from argparse import Namespace

from tiebreak.server.lsp.main import serve


def run(arguments: Namespace) -> bool:
    return serve(use_cache=not arguments.no_cache)
