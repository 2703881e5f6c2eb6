"""What `export` says of each kind of source, beside what `uv export` says."""

import tomllib

import pytest

from support.host import HOST
from support.packages import BACKEND, BUILD_SYSTEM, wheel
from support.server import Response


def entries(text):
    return {entry["name"]: entry for entry in tomllib.loads(text)["packages"]}


def local_project(project, folder, name, *dependencies, more=""):
    head = f'[project]\nname = "{name}"\nversion = "1.0"\ndependencies = {list(dependencies)}\n'
    project.write(f"{folder}/pyproject.toml", head + BUILD_SYSTEM + more)
    project.write(f"{folder}/backend.py", BACKEND)
    wheel(name, "1.0", dependencies).save(project.path / folder / "ready")


def test_a_file_has_the_name_that_its_index_gives_it(project, index):
    app = wheel("app", "1.0")
    url = index.server.serve("/blobs/17", app.content)
    page = (
        f'{{"files": [{{"filename": "{app.name}", "url": "{url}", "hashes": {{"sha256": "{app.sha256}"}}}}]}}'
    )
    headers = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
    index.server.serve("/simple/app/", Response(page.encode(), headers=headers))
    index.wheel("plain", "1.0")
    project.manifest(hardware=HOST.hopper)
    project.pyproject("app", "plain")
    project.run("lock", "--no-uv")
    locked = project.toml("gpu-stack.lock")["target"][0]["package"]
    assert [package.get("filename") for package in locked] == [app.name, None]

    project.run("export", "-o", "pylock.toml")
    exported = entries(project.read("pylock.toml"))["app"]["wheels"][0]
    assert (exported["name"], exported["url"]) == (app.name, url)
    assert index.url in project.run("export", "-o", "requirements.txt").stderr
    for name in ("pylock.toml", "requirements.txt"):
        project.uv("venv", "--clear", "fresh")
        project.uv("pip", "sync", "--require-hashes", "--python", "fresh", name)
        assert project.installed("fresh") == {"app": "1.0", "plain": "1.0"}


def test_a_bundle_names_a_file_as_its_index_does(project, index):
    app = index.wheel("app", "1.0")
    index.server.serve("/blobs/17", app.content)
    index._link = lambda file: "/blobs/17"
    index.sidecars = False
    project.manifest(hardware=HOST.hopper)
    project.pyproject("app")
    project.run("lock")
    files = project.run("bundle", "../bundle", "--json").json()["files"]
    assert [file["path"] for file in files] == [f"packages/{app.name}"]


@pytest.mark.parametrize("folder", ["edited", 'it\'s "edited"'])
def test_folders_are_editable_plain_or_absent_as_for_uv(project, index, folder):
    index.wheel("needed", "1.0")
    local_project(project, folder, "edited")
    local_project(project, "plain", "plain")
    local_project(project, "listed", "listed", "needed")
    local_project(project, "bare", "bare", more="[tool.uv]\npackage = false\n")
    project.manifest(hardware=HOST.hopper)
    project.pyproject(
        "edited",
        "plain",
        "listed",
        "bare",
        more=f"""
        [tool.uv.sources]
        edited = {{ path = '''{folder}''', editable = true }}
        plain = {{ path = "plain" }}
        listed = {{ path = "listed", package = false }}
        bare = {{ path = "bare" }}
        """,
    )
    project.run("lock", "--no-uv")
    assert "whether edited is an editable package" in project.run("export").stderr
    project.run("lock")

    def editable(text):
        return {name: one.get("directory", {}).get("editable", False) for name, one in entries(text).items()}

    expected = {"edited": True, "needed": False, "plain": False}
    assert editable(project.run("export").stdout) == expected
    assert editable(project.uv("export", "--format", "pylock.toml").stdout) == expected
    project.run("export", "-o", "requirements.txt")
    project.uv("venv", "fresh")
    project.uv("pip", "sync", "--no-config", "--python", "fresh", "requirements.txt")
    assert project.installed("fresh").keys() == expected.keys()
    listed = project.uv("pip", "list", "--editable", "--format=json", "--python", "fresh").json()
    assert [package["name"] for package in listed] == ["edited"]

    project.write("listed/backend.py", "raise SystemExit('it is no package')")
    assert "listed" not in project.run("bundle", "../bundle").stderr


def test_a_git_source_has_uv_locks_commit_after_its_branch_moves(project):
    def commit():
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        project.execute("git", "-C", "repository", *identity, "commit", "--allow-empty", "-qm", "change")
        return project.execute("git", "-C", "repository", "rev-parse", "HEAD").stdout.strip()

    local_project(project, "repository/below", "cloned")
    project.execute("git", "init", "-qb", "work", "repository")
    project.execute("git", "-C", "repository", "add", ".")
    locked = commit()
    url = (project.path / "repository").as_uri()
    source = f'{{ git = "{url}", branch = "work", subdirectory = "below" }}'
    project.manifest(hardware=HOST.hopper)
    project.pyproject("cloned", more=f"[tool.uv.sources]\ncloned = {source}")
    project.run("lock")
    assert commit() != locked
    expected = {"type": "git", "url": url, "commit-id": locked, "subdirectory": "below"}
    assert entries(project.run("export").stdout)["cloned"]["vcs"] == expected
    line = f"cloned @ git+{url}@{locked}#subdirectory=below"
    assert line in project.run("export", "--format", "requirements.txt").stdout.splitlines()


@pytest.mark.parametrize(
    ("flags", "sides"),
    [
        ("--extra one --extra two", "extra `one` and extra `two`"),
        ("--all-extras", "extra `one` and extra `two`"),
        ("--group lint", "group `dev` and group `lint`"),
        ("--group outer", "group `dev` and group `lint`"),
        ("--group outer --no-dev --extra two", None),
    ],
)
def test_what_conflicts_is_refused_as_by_uv(project, index, flags, sides):
    for name in "abcd":
        index.wheel(name, "1.0")
    project.manifest(hardware=HOST.hopper)
    project.pyproject(
        more="""
        optional-dependencies = { one = ["a"], two = ["b"] }
        [dependency-groups]
        dev = ["c"]
        lint = ["d"]
        outer = [{ include-group = "lint" }]
        [tool.uv]
        conflicts = [[{ extra = "one" }, { extra = "two" }], [{ group = "dev" }, { group = "lint" }]]
        """
    )
    project.run("lock")
    theirs = project.uv("export", "--format", "pylock.toml", *flags.split(), status=2 if sides else 0)
    ours = project.run("export", *flags.split(), status=theirs.status)
    if sides:
        assert f"{sides} cannot be installed together" in ours.stderr
    else:
        assert entries(ours.stdout).keys() == entries(theirs.stdout).keys() == {"b", "d"}
