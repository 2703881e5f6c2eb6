"""The manual against the program."""

import re

from support.paths import ROOT
from support.vendors import ROWS

COMMANDS = (ROOT / "docs/commands.md").read_text()
SECTIONS = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", COMMANDS, re.MULTILINE))


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", text))


def test_every_command_and_flag_is_described(project):
    names = re.findall(r"^  +([a-z-]+)  ", project.run("--help").stdout, re.MULTILINE)
    assert set(names) == {title for title in SECTIONS if title.islower()}
    common = flags_in(SECTIONS["Flags of every command"])
    for name in names:
        options, example = project.run(name, "--help").stdout.split("\nExample:\n")
        flags = flags_in(" ".join(re.findall(r"^  (-\S+)", options, re.MULTILINE)))
        assert flags >= common, name
        assert flags - common - flags_in(SECTIONS[name]) == set(), name
        assert flags_in(" ".join(re.findall(r"^\| (`-.+?) \|", SECTIONS[name], re.MULTILINE))) <= flags, name
        assert example.startswith(f"  gpustack {name}")
        assert flags_in(example) <= flags, name


def test_every_variable_is_described():
    folders = re.findall(r"add_folder\((\w+)", (ROOT / "CMakeLists.txt").read_text())
    sources = "".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.cpp"))
    read = set(re.findall(r'environment_variable\("(GPU_STACK_\w+)"', sources))
    read |= {f"GPU_STACK_{name.upper().replace('-', '_')}_URL" for name in ROWS}
    assert read == set(re.findall(r"GPU_STACK_\w+", SECTIONS["Variables"]))


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page.name, name)
