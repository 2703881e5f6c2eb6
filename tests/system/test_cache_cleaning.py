"""What `cache clean` takes for gpustack's own."""

import re

from support.paths import ROOT


def test_clean_empties_every_folder_that_the_code_makes_in_the_cache(project):
    tops = ["cli", "indexes", "project", "recipes", "runtime", "system", "uv", "wheels", "workflows"]
    sources = [path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in {".cpp", ".h"}]
    named = re.compile(r'[Cc]ache.*"([a-z-]+-\d+)"')
    folders = {name for path in sources for name in named.findall(path.read_text())}
    assert len(folders) >= 10
    for name in folders:
        (project.cache / name).mkdir(parents=True, exist_ok=True)
        (project.cache / name / "entry").write_text("")
    project.run("cache", "clean")
    assert list(project.cache.glob("*/entry")) == []
