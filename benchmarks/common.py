"""Inputs and peers for the benchmarks. Real packages are installed when first needed, into .tools/."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks import make_site
from tests.support.projects import ROOT, write

PACKAGES = ROOT / ".tools/packages"
COMMAND = str(Path(sys.executable).with_name("tiebreak"))


def npm(*names):
    """Each package's folder. Unlike an install, this fetches no dependencies."""
    for name in names:
        folder = PACKAGES / name.replace("/", "-")
        if not folder.exists():
            with tempfile.TemporaryDirectory() as scratch:
                subprocess.run(["npm", "pack", "--silent", name], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
                shutil.unpack_archive(next(Path(scratch).glob("*.tgz")), scratch)
                shutil.copytree(Path(scratch, "package"), folder)
        yield folder


def installed(*names):
    """The node_modules/.bin of these packages."""
    folder = PACKAGES / "+".join(name.replace("/", "-") for name in names)
    if not (folder / "node_modules/.bin").exists():
        write(folder, {"package.json": "{}"})
        subprocess.run(["npm", "install", "--silent", "--no-package-lock", *names], cwd=folder, check=True)
    return folder / "node_modules/.bin"


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TIEBREAK_CACHE_DIR"] = f"{scratch}/.cache"
        yield Path(scratch).resolve()


def generated(folder, seed, files=21, scale=1):
    return write(folder, make_site.site(random.Random(seed), scale, files))


def layered(folder, seed):
    """The generated site as one file, all of which is inside one at-rule."""
    path = generated(folder, seed, 1) / "static/css/00.css"
    path.write_text(f"@layer site {{\n{path.read_text()}}}\n")
    return folder


def admin_lte(folder, sheet=None):
    """As published, or with its pages linking this sheet and the other builds and the source maps left out."""
    shutil.copytree(*npm("admin-lte@3.2.0"), folder)
    if sheet:
        for page in folder.rglob("*.html"):
            page.write_bytes(page.read_bytes().replace(b"adminlte.min.css", sheet.encode()))
        for path in list((folder / "dist/css").rglob("*.*")):
            if path != folder / "dist/css" / sheet:
                path.unlink()
        (folder / ".stylelintignore").unlink(missing_ok=True)
    return folder


def timed(*command, cwd):
    """Seconds, output, and the peak memory of the command's own process in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    assert command[0] != COMMAND or (output and os.waitstatus_to_exitcode(status) < 2), command
    return time.perf_counter() - start, output, usage.ru_maxrss / 1024


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_time(*command, cwd, runs=3):
    return statistics.median(timed(*command, cwd=cwd)[0] for _ in range(runs))


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
