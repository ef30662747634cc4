"""A pygls server that does nothing, and so the least time that starting Tiebreak's could take."""

import gc

gc.disable()

from pygls.lsp.server import LanguageServer  # noqa: E402

server = LanguageServer("empty", "0")
server.feature("textDocument/diagnostic")(lambda params: {"kind": "full", "items": []})
server.feature("textDocument/hover")(lambda params: None)
server.start_io()
