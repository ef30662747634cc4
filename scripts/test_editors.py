"""Tests the built extension in real VS Code, and the documented set-ups in Neovim and Helix. Needs micromamba.

With --screenshots, also writes the pictures in docs/images.
"""

import os
import sys

from build_extension import build
from environment import ROOT, TOOLS, install_browser, install_conda_packages, install_python_packages, run, tool

EDITORS = TOOLS / "editors"

if not all((EDITORS / "bin" / name).exists() for name in ("code-server", "nvim", "hx")):
    install_conda_packages(EDITORS, "code-server", "nvim>=0.11", "helix")
install_python_packages()
install_browser()
build()
if "--screenshots" in sys.argv:
    os.environ["TIEBREAK_SCREENSHOTS"] = str(ROOT / "docs/images")
run(tool("pytest"), "-m", "editor", *(argument for argument in sys.argv[1:] if argument != "--screenshots"))
