"""Writes the tables of docs/uv-settings.md from system/process/uv_options.toml."""

import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/uv-settings.md"
MARK = "<!-- The rest is written by scripts/uv_settings_page.py. -->\n"
TITLES = {"project": "The project", "others": "For other commands"}
VERDICTS = {"honoured": "Honoured", "uv's": "Left to uv", "unrelated": "No effect", "refused": "Refused"}


def line_for(row: dict[str, Any]) -> str:
    """Empty for a row of flags alone, as gpustack has flags of its own."""
    names = [f"`{name}`" for name in row["names"].split() if not name.startswith("-")]
    verdict = " ".join([VERDICTS[row["is"]] + ".", *([row["note"]] if "note" in row else [])])
    return f"| {', '.join(names)} | {verdict} |\n" if names else ""


def page() -> str:
    text = PAGE.read_text().partition(MARK)[0] + MARK
    for section, rows in tomllib.loads((ROOT / "system/process/uv_options.toml").read_text()).items():
        text += f"\n### {TITLES.get(section, section.capitalize())}\n\n| Option | gpustack |\n|---|---|\n"
        text += "".join(map(line_for, rows))
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
