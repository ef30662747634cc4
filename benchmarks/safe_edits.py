"""The edits that we offer as safe, tried in Chromium: python -m benchmarks.safe_edits [COUNT [FIRST_SEED]]"""

import asyncio
import sys
from collections import Counter

from tests.support.cascades import Oracle
from tests.support.refactorings import try_edits
from tiebreak.capture.studio import Studio


async def main(count=2000, first=0):
    async with Studio() as studio:
        oracle, total, wrong = await Oracle().open(await studio.browser()), Counter(), 0
        for seed in range(first, first + count):
            tally, faults = await try_edits(oracle, seed)
            total, wrong = total + tally, wrong + len(faults)
            for fault in faults:
                print(fault, flush=True)
    print(f"{wrong} edits changed a style or lost a comment, in {count:,} cascades: {dict(sorted(total.items()))}")


asyncio.run(main(*map(int, sys.argv[1:])))
