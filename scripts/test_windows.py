"""Tests the language server and `check` in Windows's Python, under Wine. Needs micromamba, and Wine or apt."""

import shutil
import sys

from environment import (
    TOOLS,
    built_wheel,
    install_conda_packages,
    install_debian_packages,
    install_python_packages,
    run,
    tool,
    uv,
)

PYTHON = TOOLS / "windows"

if not shutil.which("wine"):
    install_debian_packages("wine", "wine64")
if not (PYTHON / "python.exe").exists():
    install_conda_packages(PYTHON, "--platform", "win-64", "python=3.11")
    shutil.rmtree(PYTHON / "lib")  # made for this system's layout; Wine would confuse it with Lib
install_python_packages()
install = [uv(), "pip", "install", "-q", "--target", PYTHON / "Lib/site-packages", "--python-version", "3.11"]
install += ["--python-platform", "x86_64-pc-windows-msvc"]
with built_wheel() as wheel:
    run(*install, "--no-config", "--reinstall-package", "tiebreak", wheel)
run(*install, "--no-deps", "watchfiles==0.21.0")  # later builds need a DLL that Wine 8 lacks
run(tool("pytest"), "-m", "windows", *sys.argv[1:])
