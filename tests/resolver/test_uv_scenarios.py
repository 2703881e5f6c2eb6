"""uv's own resolver scenarios, through the real binary and a loopback index."""

import tomllib

import pytest

from support.paths import SHARED

SCENARIOS = sorted((SHARED / "data/resolver-scenarios").glob("*/*.toml"))
if not SCENARIOS:
    pytest.skip(
        "needs uv's resolver scenarios in ../shared/data, which a clone lacks", allow_module_level=True
    )


def publish(index, name, version, release):
    requires = list(release.get("requires", []))
    for extra, requirements in release.get("extras", {}).items():
        requires += [f"{requirement}; extra == '{extra}'" for requirement in requirements]
    options = {"requires_python": release.get("requires_python"), "yanked": release.get("yanked", False)}
    if release.get("wheel", True):
        for tag in release.get("wheel_tags") or ["py3-none-any"]:
            index.wheel(name, version, requires, tag=tag, extras=list(release.get("extras", {})), **options)
    if release.get("sdist", True):
        index.sdist(name, version, requires, **options)


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_gives_uvs_answer(project, index, path):
    scenario = tomllib.loads(path.read_text())
    options = scenario.get("resolver_options", {})
    for name, package in scenario.get("packages", {}).items():
        for version, release in package["versions"].items():
            publish(index, name, version, release)
    python = options.get("python", scenario.get("environment", {}).get("python", "3.12"))
    project.manifest(*scenario["root"].get("requires", []), hardware="h100", python=python)
    project.write("pyproject.toml", '[project]\nname = "demo"\nversion = "0"\nrequires-python = ">=3.8"\n')
    if options.get("prereleases"):
        project.env["UV_PRERELEASE"] = "allow"
    for ban in ("no_build", "no_binary"):
        project.env[f"UV_{ban.upper()}_PACKAGE"] = " ".join(options.get(ban, []))

    expected = scenario["expected"]
    result = project.run("lock", "--no-uv", status=0 if expected["satisfiable"] else 1)
    if not expected["satisfiable"]:
        cause, *hints = result.stderr.split("\nhint: ")
        assert 3 <= len(cause.splitlines()) <= 8
        assert 1 <= len(hints) <= 3
    elif "packages" in expected:
        assert project.versions() == expected["packages"]
