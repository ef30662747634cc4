"""Builds vscode-client/tiebreak.vsix, with the server's wheel inside it."""

import shutil
import tempfile
from pathlib import Path

from environment import ROOT, install_node_packages, run, uv

CLIENT = ROOT / "vscode-client"


def build():
    shutil.rmtree(CLIENT / "dist", ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        run(uv(), "build", "--quiet", "--out-dir", scratch)  # by way of an sdist, so that no stale file gets in
        (CLIENT / "dist").mkdir()
        shutil.copy(next(Path(scratch).glob("*.whl")), CLIENT / "dist")
    install_node_packages(CLIENT)
    run("npm", "run", "--silent", "package", cwd=CLIENT)


if __name__ == "__main__":
    build()
