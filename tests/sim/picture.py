#!/usr/bin/env python3
"""Usage: picture GPUFIND PNG. Shows `watch` on the demo lab in tmux, and has Chromium draw that."""
import html
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS, ROWS = 118, 17
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 12
BACKGROUND, FOREGROUND = "#16171d", "#dde1ea"
STYLES = {
    "1": "font-weight: bold",
    "2": "opacity: 0.6",
    "4": "text-decoration: underline",
    "7": f"background: {FOREGROUND}; color: {BACKGROUND}",
}
COLOURS = {"31": "#f2655c", "32": "#4cc677", "34": "#5ca2ff", "35": "#cd85e6", "36": "#35b0c0"}
# The first host's history has filled its column, and the host that hangs has been given up on.
SETTLED = re.compile(r"(?s)sim01 [^\n]*▁{8}.*sim07[^\n]*down")


def capture(program: str, folder: Path) -> str:
    tmux = ["tmux", "-S", str(folder / "tmux"), "-f", "/dev/null", "-u"]
    demo = str(Path(__file__).with_name("demo"))
    subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS),
                    "env", "-u", "NO_COLOR", "LC_ALL=C.UTF-8", demo, program, "watch"], check=True)
    try:
        deadline = time.monotonic() + 120
        while True:
            screen = subprocess.check_output([*tmux, "capture-pane", "-peN"], encoding="utf-8")
            if SETTLED.search(screen):
                return screen
            if time.monotonic() > deadline:
                sys.exit(f"picture: this screen never came to match SETTLED:\n{screen}")
            time.sleep(0.2)
    finally:
        subprocess.run([*tmux, "send-keys", "C-c"], check=False)


def to_html(screen: str) -> str:
    """Gives each character a cell of its own, so that the font's widths cannot shift a column."""
    cells = []
    styles: list[str] = []
    colour = FOREGROUND
    for codes, character in re.findall(r"(?s)\x1b\[([\d;]*)m|(.)", screen):
        if character == "\n":
            cells.append("<br>")
        elif character:
            style = "; ".join([f"color: {colour}", *styles])
            cells.append(f'<span style="{style}">{html.escape(character)}</span>')
        for code in codes.split(";") if codes else []:
            if code in STYLES:
                styles.append(STYLES[code])
            elif code in COLOURS or code == "39":
                colour = COLOURS.get(code, FOREGROUND)
            elif code == "0":
                styles, colour = [], FOREGROUND
            elif code != "49":
                sys.exit(f"picture: add the terminal's attribute {code} to STYLES or COLOURS")
    return (f"<!doctype html><meta charset=utf-8><style>body {{ margin: {MARGIN}px; "
            f"background: {BACKGROUND}; white-space: pre; "
            f"font: 15px/{CELL_HEIGHT}px 'DejaVu Sans Mono' }} "
            f"span {{ display: inline-block; width: {CELL_WIDTH}px }}</style>{''.join(cells)}")


def draw(page: str, folder: Path, png: str) -> None:
    (folder / "screen.html").write_text(page, encoding="utf-8")
    browser = subprocess.run(
        ["chromium-headless-shell", "--disable-gpu", "--disable-lcd-text", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND",
         *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={folder}/profile",
         f"--window-size={COLUMNS * CELL_WIDTH + 2 * MARGIN},{ROWS * CELL_HEIGHT + 2 * MARGIN}",
         "--force-device-scale-factor=2", f"--screenshot={folder}/screen.png",
         (folder / "screen.html").as_uri()], capture_output=True, text=True, check=False)
    if browser.returncode != 0:
        sys.exit(browser.stderr)
    subprocess.run(["pngquant", "--force", "--strip", "--nofs", "--output", png, "48",
                    folder / "screen.png"], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(to_html(capture(sys.argv[1], Path(scratch))), Path(scratch), sys.argv[2])
