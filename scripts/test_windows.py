"""Tests the language server and `check` in Windows's Python, under Wine. Needs micromamba, and Wine or apt."""

import shutil
import sys
from tempfile import TemporaryDirectory

from environment import ROOT, TOOLS, install_debian_packages, install_python_packages, run, tool, uv

PYTHON = TOOLS / "windows"

if not shutil.which("wine"):
    install_debian_packages("wine", "wine64")
if not (PYTHON / "python.exe").exists():
    if not shutil.which("micromamba"):
        sys.exit("These tests install Windows's Python with micromamba, which was not found.")
    run("micromamba", "create", "-yq", "--prefix", PYTHON, "--platform", "win-64", "-c", "conda-forge", "python=3.11")
    shutil.rmtree(PYTHON / "lib")  # made for this system's layout; Wine would confuse it with Lib
install_python_packages()
install = [uv(), "pip", "install", "-q", "--target", PYTHON / "Lib/site-packages", "--python-version", "3.11"]
install += ["--python-platform", "x86_64-pc-windows-msvc"]
with TemporaryDirectory() as source:
    for name in ("cascade", "capture", "server", "docs/checks"):
        shutil.copytree(ROOT / name, f"{source}/{name}")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run(*install, "--no-config", "--reinstall-package", "tiebreak", source, cwd=source)
run(*install, "--no-deps", "watchfiles==0.21.0")  # later builds need a DLL that Wine 8 lacks
run(tool("pytest"), "-m", "windows", *sys.argv[1:])
