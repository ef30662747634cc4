"""tiebreak install-browser"""

import asyncio
import subprocess
import sys
from argparse import Namespace

from tiebreak.capture.errors import Failure, NoBrowser
from tiebreak.capture.studio import Studio


async def _version() -> str:
    async with Studio() as studio:
        return (await studio.browser()).version


def run(arguments: Namespace) -> bool:
    try:
        version = asyncio.run(_version())
    except NoBrowser:
        if subprocess.call(
            [sys.executable, "-P", "-m", "playwright", "install", "--only-shell", "chromium"], stdout=sys.stderr
        ):
            raise Failure(
                "Playwright could not download Chromium. Install Chromium, Chrome or Edge another way."
            ) from None
        version = asyncio.run(_version())
    print(f"Chromium {version} is ready")
    return True
