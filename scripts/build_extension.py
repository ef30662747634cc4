"""Builds vscode-client/tiebreak.vsix, with the server's wheel inside it."""

import shutil

from environment import ROOT, built_wheel, install_node_packages, run

CLIENT = ROOT / "vscode-client"


def build():
    shutil.rmtree(CLIENT / "dist", ignore_errors=True)
    with built_wheel() as wheel:
        (CLIENT / "dist").mkdir()
        shutil.copy(wheel, CLIENT / "dist")
    install_node_packages(CLIENT)
    run("npm", "run", "--silent", "package", cwd=CLIENT)


if __name__ == "__main__":
    build()
