"""`check --fix` and `split`, judged by plain_snapshot.py: python -m benchmarks.refactor [INPUT...]"""

import json
import re
import subprocess
import sys
from collections import Counter
from hashlib import sha256

from benchmarks.common import COMMAND, admin_lte, generated, scratch_folder, timed
from tests.support.projects import ROOT, write

INVENTORY = "tests/css_snapshot/inventory.json"
PLAIN = ROOT / "benchmarks/plain_snapshot.py"


def digest(root):
    """Of all its values, less the port that its server happens to get, which every url() holds."""
    dump = root.parent / "dump.json"
    subprocess.run([sys.executable, PLAIN, root, "--dump", dump], check=True, stdout=subprocess.DEVNULL)
    return sha256(re.sub(rb"//127\.0\.0\.1:\d+", b"", dump.read_bytes())).hexdigest()


def real(folder):
    """AdminLTE, with `init`'s inventory put in the terms that the plain snapshot reads."""
    timed(COMMAND, "init", cwd=admin_lte(folder, "adminlte.css"))
    inventory = json.loads((folder / INVENTORY).read_text())
    inventory["properties"] += inventory.pop("computedProperties")
    inventory["variants"] = [each for each in inventory["variants"] if not each.pop("set")]
    for page in inventory["pages"]:
        if donor := page.pop("cascadeOf", None):
            page |= {"stylesheetsFrom": f"/{donor}", "benchSelectors": []}
            page["url"] = "/" + donor.rpartition("/")[0] + "/" * ("/" in donor) + "bench.html"
            write(folder, {page["url"][1:]: "<!doctype html>"})
    return write(folder, {INVENTORY: json.dumps(inventory)})


def counts(root):
    findings = json.loads(timed(COMMAND, "check", "--format", "json", cwd=root)[1])["findings"]
    return Counter(each["code"] for each in findings)


def fix(name, root):
    before = digest(root)
    for flags in ([], ["--known-markup"]):
        command, found = [COMMAND, "check", "--fix", "--format", "json", *flags], counts(root)
        seconds, output, _ = timed(*command, cwd=root)
        again, left = json.loads(timed(*command, cwd=root)[1])["fixed"]["files"], counts(root)
        print(f"{name} {' '.join(flags)}: {seconds:.1f} s. {json.loads(output)['fixed']['summary']}")
        print(*(f"  {code}: {found[code]} -> {left[code]}" for code in ("dead-declaration", "redeclared-selector")))
        print(f"  same digest: {digest(root) == before}; a second run changes {len(again)} files", flush=True)


def split(root):
    before, sheet = digest(root), "static/css/00.css"
    proposing, output, _ = timed(COMMAND, "split", sheet, "--parts", 20, cwd=root)
    seconds, output, _ = timed(COMMAND, "split", sheet, "--at", output.split()[-1], cwd=root)
    print(f"split: proposed in {proposing:.1f} s, done in {seconds:.1f} s. {' '.join(output.splitlines()[-2:])}")
    print(f"  {len(list(root.rglob('*.css')))} files; same digest: {digest(root) == before}", flush=True)


INPUTS = {
    "adminlte": lambda folder: fix("adminlte", real(folder)),
    "site-1": lambda folder: fix("21 files, seed 201", generated(folder, 201)),
    "site-2": lambda folder: fix("21 files, seed 202", generated(folder, 202)),
    "site-3": lambda folder: fix("1 file, seed 203", generated(folder, 203, 1)),
    "split": lambda folder: split(generated(folder, 204, 1)),
}

for name in sys.argv[1:] or INPUTS:
    with scratch_folder() as scratch:
        INPUTS[name](scratch / "site")
