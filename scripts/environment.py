"""Sets up what the demo and the tests need, inside the checkout, from nothing but Python."""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"


def program(environment, name):
    return str(environment / "Scripts" / f"{name}.exe" if os.name == "nt" else environment / "bin" / name)


def tool(name):
    return program(ROOT / ".venv", name)


def run(*command, cwd=ROOT, check=True):
    print("$", Path(command[0]).name, *command[1:], flush=True)
    status = subprocess.call([shutil.which(command[0]) or command[0], *map(str, command[1:])], cwd=cwd)
    if status and check:
        sys.exit(status)
    return status


def uv():
    if not Path(path := program(TOOLS / "uv", "uv")).exists():
        venv.create(TOOLS / "uv", with_pip=True)
        run(program(TOOLS / "uv", "python"), "-m", "pip", "install", "--quiet", "uv")
    return path


def install_python_packages(*options):
    os.environ.pop("VIRTUAL_ENV", None)
    run(uv(), "sync", "--quiet", "--inexact", "--python", sys.executable, *options)
    # As pip would. Where Python may not write bytecode by itself, every start would compile it all again.
    run(tool("python"), "-m", "compileall", "-q", "-j0", ROOT / "build")


def install_debian_packages(*packages):
    if not shutil.which("apt-get"):
        sys.exit(f"Install {packages[0]}, and run this again.")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    run(*sudo, "apt-get", "update", "-qq")
    run(*sudo, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)


def install_conda_packages(prefix, *arguments):
    if not shutil.which("micromamba"):
        sys.exit("These tests install what they run with micromamba, which was not found.")
    run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge", *arguments)


@contextmanager
def built_wheel():
    with tempfile.TemporaryDirectory() as scratch:
        run(uv(), "build", "--quiet", "--out-dir", scratch)  # by way of an sdist, so that no stale file gets in
        yield next(Path(scratch).glob("*.whl"))


def install_browser():
    """Uses an installed browser, else Playwright's download, else Debian's package."""
    if run(tool("tiebreak"), "install-browser", check=False) == 0:
        return
    install_debian_packages("chromium-headless-shell", "fonts-liberation")
    run(tool("tiebreak"), "install-browser")


def install_node_packages(folder):
    run("npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error", cwd=folder)
