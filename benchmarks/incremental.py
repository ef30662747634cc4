"""Incremental captures against full ones, on seeded edits: python -m benchmarks.incremental [SITES [FIRST_SEED]]"""

import asyncio
import sys
from collections import Counter

from tests.support.captures import run_edits
from tiebreak.capture.studio import Studio

EDITS_PER_SITE = 10


async def main(sites=100, first=0):
    total, wrong = Counter(), 0
    async with Studio() as warm, Studio() as cold:
        for seed in range(first, first + sites):
            tally, faults = await run_edits(warm, cold, seed, EDITS_PER_SITE)
            total, wrong = total + tally, wrong + len(faults)
            if faults or any("misblamed" in key for key in tally):
                print(seed, dict(tally), faults[:2], flush=True)
    print(f"{wrong} values missed or invented; {dict(total)}")


asyncio.run(main(*map(int, sys.argv[1:])))
