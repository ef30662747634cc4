"""Tests the built extension in real VS Code, and the documented set-ups in Neovim and Helix. Needs micromamba.

With --screenshots, also writes the pictures in docs/images.
"""

import os
import shutil
import sys

from build_extension import build
from environment import ROOT, TOOLS, install_browser, install_python_packages, run, tool

EDITORS = TOOLS / "editors"

if not all((EDITORS / "bin" / name).exists() for name in ("code-server", "nvim", "hx")):
    if not shutil.which("micromamba"):
        sys.exit("These tests install their editors with micromamba, which was not found.")
    packages = ["code-server", "nvim>=0.11", "helix"]
    run("micromamba", "create", "--yes", "--quiet", "--prefix", EDITORS, "-c", "conda-forge", *packages)
install_python_packages()
install_browser()
build()
if "--screenshots" in sys.argv:
    os.environ["TIEBREAK_SCREENSHOTS"] = str(ROOT / "docs/images")
run(tool("pytest"), "-m", "editor", *(argument for argument in sys.argv[1:] if argument != "--screenshots"))
