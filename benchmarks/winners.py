"""Our predicted winners against Chromium's, on seeded cascades: python -m benchmarks.winners [COUNT [FIRST_SEED]]"""

import asyncio
import sys

from tests.support.cascades import Oracle
from tiebreak.capture.studio import Studio


async def main(count=5000, first=0):
    async with Studio() as studio:
        oracle, wrong, contested = await Oracle().open(await studio.browser()), 0, 0
        for seed in range(first, first + count):
            faults, cells = await oracle.wrong_winners(seed)
            wrong, contested = wrong + bool(faults), contested + cells
            for fault in faults[:1]:
                print(fault, flush=True)
    print(f"{wrong} of {count:,} cascades have a wrong winner; {contested:,} winners were compared")


asyncio.run(main(*map(int, sys.argv[1:])))
