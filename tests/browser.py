"""Opens a report in headless Chromium."""

import os
import re
import subprocess
import tempfile
from html import unescape
from pathlib import Path

from tests.helpers import need

QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


def rendered(page):
    """Each section's markup by its title, once every script has run without complaint."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        words = [
            need("chromium"),
            "--headless",
            *QUIET.split(),
            f"--user-data-dir={profile}",
            "--enable-logging=stderr",
        ]
        words += ["--no-sandbox"] * (os.geteuid() == 0) + [
            "--virtual-time-budget=20000",
            "--dump-dom",
            Path(page).resolve().as_uri(),
        ]
        done = subprocess.run(words, capture_output=True, text=True, check=True, timeout=240)
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    main = done.stdout[done.stdout.index("<main>") : done.stdout.index("</main>")]
    main = re.sub(r'<script type="application/json">.*?</script>', "", main)
    assert main.count('class="plot"') == 0, "a figure was not drawn"
    return {
        unescape(title): body for title, body in re.findall(r"<h2>(.*?)</h2>(.*?)</section>", main, re.DOTALL)
    }
