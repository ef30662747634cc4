"""Runs the main job on a copy of examples/shop: static findings, layout shifts, then a capture of an edit."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import ROOT, install_browser, install_python_packages, tool

install_python_packages("--no-dev")
install_browser()
with tempfile.TemporaryDirectory() as scratch:
    shop = Path(shutil.copytree(ROOT / "examples/shop", Path(scratch, "shop")))

    def tiebreak(*arguments, expected):
        print(f"\n$ tiebreak {' '.join(arguments)}\n", flush=True)
        if (status := subprocess.call([tool("tiebreak"), *arguments], cwd=shop)) != expected:
            sys.exit(f"tiebreak {arguments[0]} ended with status {status}")

    tiebreak("check", expected=1)
    tiebreak("shifts", "reports/cls-report.json", expected=1)
    tiebreak("snapshot", "--write-baseline", expected=0)
    print("\nNow --muted is edited in css/tokens.css, from #7a7068 to #4a6b8a.")
    tokens = shop / "css/tokens.css"
    tokens.write_text(tokens.read_text("utf-8").replace("#7a7068", "#4a6b8a"), "utf-8")
    tiebreak("snapshot", expected=1)
