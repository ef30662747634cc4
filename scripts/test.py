"""Installs what is needed, then runs the linters, the type checkers and the tests. Arguments go to pytest."""

import sys

from environment import ROOT, install_browser, install_node_packages, install_python_packages, run, tool

install_python_packages()
install_browser()
install_node_packages(ROOT / "vscode-client")
run(tool("ruff"), "check", ".")
run(tool("ruff"), "format", "--check", ".")
run(tool("mypy"))
run(tool("lint-imports"))
run("npm", "run", "--silent", "check", cwd=ROOT / "vscode-client")
run(tool("pytest"), "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal", *sys.argv[1:])
