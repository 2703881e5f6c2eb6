"""`init` brings requirements.txt into pyproject.toml, and `lock` warns of one that is ignored."""

import re
import shlex

import pytest

from support.index import Index
from support.packages import wheel
from support.paths import PYTHON_VERSION
from support.releases import publish

FILE = "requirements.txt"


def init(project, *flags, **options):
    return project.run("init", "--hardware", "gb10", "--python", PYTHON_VERSION, *flags, **options)


def dependencies(project):
    return project.toml("pyproject.toml")["project"]["dependencies"]


def settings(project):
    return project.toml("pyproject.toml")["tool"]["uv"]


def test_every_package_of_a_file_and_its_includes_is_locked(project, index, new_server):
    publish(index, {f"{name} 1 2": [] for name in ("a", "b", "c", "mac", "linked", "private")})
    extra = Index(new_server())
    publish(extra, {"private 3": [], "a 0.1": []})
    project.write("lib/pyproject.toml", '[project]\nname = "My_Lib"\nversion = "1"\ndependencies = ["c"]\n')
    local = wheel("local", "1")
    project.write("wheels/" + local.name, local.content)
    project.write(
        FILE,
        f"""
        --extra-index-url {extra.url}
        a==1 \\
            --hash=sha256:00 \\
            --hash=sha256:11
            # via nothing
        mac==1 ; sys_platform == "darwin"  # laptops
        -r more/base.txt
        -e ./lib
        wheels/{local.name}
        {index.url_of(index.projects["linked"][0])}
        """,
    )
    project.write("more/base.txt", "-r ../requirements.txt\n-cpins.txt\nB\nprivate\n")
    project.write("more/pins.txt", "b<2\nunused==1\n")
    init(project)
    assert "mac==1 ; sys_platform == 'darwin'" in dependencies(project)
    assert settings(project)["sources"]["my-lib"] == {"path": "lib", "editable": True}
    assert "ignored" not in project.run("lock").stderr
    expected = {"a": "1", "b": "1", "c": "2", "linked": "1", "local": "1", "my-lib": "1", "private": "3"}
    assert project.versions() == expected
    project.assert_settled()


@pytest.mark.parametrize("option", ["--extra-index-url", "--index-url"])
def test_pytorchs_index_serves_torch_and_not_its_old_copies(project, index, pytorch, option):
    publish(index, {"numpy 2": []})
    publish(pytorch.variant("cu128"), {"numpy 1": [], "torch 2.8.0+cu128": {"gpu": "120", "cuda": "12.8"}})
    project.write(FILE, f"{option} {pytorch.url}/cu128\ntorch==2.8.0+cu128\nnumpy\n")
    init(project)
    assert settings(project) == {
        "index": [{"name": "pytorch-cu128", "url": f"{pytorch.url}/cu128", "explicit": True}],
        "sources": {"torch": {"index": "pytorch-cu128"}},
    }
    project.run("lock")
    assert project.versions() == {"numpy": "2", "torch": "2.8.0+cu128"}


def test_which_of_torchs_family_get_a_source(project):
    project.pyproject("torchaudio==2.8.0+cu128")
    project.write(
        FILE,
        """
        --extra-index-url https://torch.example/whl/cu128
        --extra-index-url https://torch.example/whl/cpu
        torch==2.8.0+cu128 ; sys_platform == 'linux'
        torch==2.8.0+cpu ; sys_platform == 'win32'
        torch==2.8.0 ; sys_platform == 'darwin'
        torchvision
        """,
    )
    init(project)
    assert settings(project)["sources"] == {
        "torch": [
            {"index": "pytorch-cu128", "marker": "sys_platform == 'linux'"},
            {"index": "pytorch-cpu", "marker": "sys_platform == 'win32'"},
        ],
        "torchaudio": {"index": "pytorch-cu128"},
        "torchvision": {"index": "pytorch-cu128", "marker": "sys_platform != 'darwin'"},
    }


@pytest.mark.parametrize(
    ("line", "written"),
    [
        (b"\xef\xbb\xbfa\t>= 1 # caf\xe9\r\n", "a>=1"),
        (b"# old Mac\ra\r", "a"),
        (b"# a comment goes on no further \\\na", "a"),
        (
            b"-e git+https://git.example/r.git@v1#egg=A_b[x]&subdirectory=s",
            "a-b[x] @ git+https://git.example/r.git@v1#subdirectory=s",
        ),
        (b"git+ssh://git@git.example/r.git#egg=a", "a @ git+ssh://git@git.example/r.git"),
        (b"a@git+https://${TOKEN}@git.example/r.git", "a @ git+https://${TOKEN}@git.example/r.git"),
        (
            b"https://x.example/a-b-1.0.tar.gz; os_name == 'nt'",
            "a-b @ https://x.example/a-b-1.0.tar.gz ; os_name == 'nt'",
        ),
    ],
)
def test_forms_of_a_line(project, line, written):
    project.write(FILE, line)
    init(project)
    assert dependencies(project) == [written]


def test_options_become_uvs_settings(project):
    project.write(
        FILE,
        """
        -i https://old.example/simple
        --index-url="https://new.example/simple/" --trusted-host new.example
        -f wheels
        --no-binary a,B_c --only-binary :all:
        --pre
        --prefer-binary
        a
        """,
    )
    assert "requirements.txt:6: `--prefer-binary` was not brought in" in init(project).stderr
    assert settings(project) == {
        "index": [{"name": "new-example", "url": "https://new.example/simple", "default": True}],
        "allow-insecure-host": ["new.example"],
        "find-links": ["wheels"],
        "no-binary-package": ["a", "b-c"],
        "no-build": True,
        "prerelease": "allow",
    }


def test_frozen_cuda_libraries_come_with_a_way_out(project, index):
    publish(index, {"a 1": []})
    project.write(FILE, "a==1\nnvidia-cublas-cu12==12.8.4.1\n")
    project.uv(*shlex.split(re.findall("run `uv (remove .*)`", init(project).stderr)[0]))
    assert dependencies(project) == ["a==1"]
    assert "ignored" not in project.run("lock").stderr


def test_no_secret_is_copied_or_shown(project):
    project.write(
        FILE,
        """
        --extra-index-url https://me:hunter2@corp.example/simple
        -f https://links.example/?token=hunter2
        a @ https://me:hunter2@files.example/a-1.zip
        git+https://hunter2@git.example/b.git#egg=b
        """,
    )
    result = init(project, "--json", "--verbose")
    assert "UV_INDEX_CORP_EXAMPLE_PASSWORD" in result.stderr
    assert result.stderr.count("was not copied") == 4
    assert "hunter2" not in result.stdout + result.stderr + project.read("pyproject.toml")


def test_uv_names_a_bare_repository(project, tmp_path):
    project.write("../repo/pyproject.toml", '[project]\nname = "other-name"\nversion = "1"\n')
    git = ["git", "-C", "../repo", "-c", "user.name=a", "-c", "user.email=a@a.example"]
    for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "a"]:
        project.execute(*git, *words)
    project.write(FILE, f"git+file://{tmp_path}/repo\n")
    init(project)
    assert dependencies(project) == [f"other-name @ git+file://{tmp_path}/repo"]
    assert "ignored" not in project.run("lock").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\nb=1\n", ":2: `b=1` is not a requirement"),
        (b"a\n-r gone.txt\n", ":2: there is no file gone.txt"),
        (b"-r /dev/zero\n", ":1: there is no file"),
        (b"-r https://me:hunter2@x.example/r.txt\n", ":1: an included file must be on this machine"),
        (b"--extra-index-ur=https://me:hunter2@x.example\n", "did you mean `--extra-index-url`"),
        (b"-i https://me:hunter2/x@x.example\n", ":1: the login for"),
        (b"-i ${INDEX}\na\n", ":1: uv expands no variable"),
        (b"-i me:hunter2@x.example/simple\na\n", ":1: this address has no scheme"),
        pytest.param(b"./" + b"a" * 300, ":1: there is no", id="long-name"),
        (b"-i\n", ":1: `-i` needs a value"),
        (b"a @ file:///croot/a_1/work\n", ":1: there is no /croot/a_1/work"),
        (b"git+file:///no/such/repository\n", "write the line as `NAME @"),
        (b"<<<<<<< HEAD\n", ":1: a merge conflict"),
        ("# ours\na\n".encode("utf-16"), ":1: this is not text in UTF-8"),
        pytest.param(b"#" * (17 << 20), "which is the limit", id="large"),
    ],
)
def test_a_bad_file_changes_nothing(project, content, message):
    project.write(FILE, content)
    said = init(project, status=2).stderr
    assert message in said
    assert "hunter2" not in said
    assert set(project.snapshot()) == {FILE}
    init(project, "--no-requirements")
    assert "requirements.txt is ignored" in project.run("lock", "--dry-run").stderr


def test_a_dry_run_shows_both_files_and_writes_none(project):
    project.write(FILE, "a\n")
    assert '"a",' in init(project, "--dry-run").stderr
    assert '"a",' in init(project, "--dry-run", "--json").json()["pyproject"]
    assert set(project.snapshot()) == {FILE}


def test_what_the_project_says_is_not_repeated(project):
    project.pyproject("A>=1", "b; os_name == 'nt'", more='[dependency-groups]\ntest = ["c"]\n')
    project.write(FILE, "a==2\nb\nc\n.\n")
    assert "has its own line for a==2 (requirements.txt:1)" in init(project).stderr
    assert dependencies(project) == ["b", "A>=1", "b; os_name == 'nt'"]
    before = project.snapshot()
    init(project, "--force")
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("name", "text", "has_project"),
    [
        ("pyproject.toml", "[tool.ruff]\nline-length = 99\n", True),
        ("pyproject.toml", '[tool.poetry]\nname = "p"\n[tool.poetry.dependencies]\na = "*"\n', False),
        ("setup.py", "from setuptools import setup\nsetup(name='p')\n", False),
    ],
)
def test_another_tools_project_is_not_overruled(project, index, name, text, has_project):
    publish(index, {"a 1": []})
    project.write(name, text)
    project.write(FILE, "a\n")
    init(project)
    assert project.read(name).startswith(text)
    assert ("project" in project.toml("pyproject.toml")) == has_project
    assert "ignored" not in project.run("lock").stderr
    project.uv("sync")
    assert project.installed() == {"a": "1"}


def test_a_file_that_the_backend_reads_is_left_alone(project):
    text = '[project]\nname = "p"\nversion = "1"\ndynamic = ["dependencies"]\n'
    project.write(
        "pyproject.toml", text + '[tool.setuptools.dynamic]\ndependencies.file = ["requirements.txt"]\n'
    )
    project.write(FILE, "a\n")
    assert init(project, "--json").json()["pyproject"] is None
    project.write("pyproject.toml", text)
    init(project, "--force")
    assert project.toml("pyproject.toml")["dependency-groups"]["requirements"] == ["a"]


@pytest.mark.parametrize("exporter", ["uv export", "uv pip compile pyproject.toml", "gpustack export"])
def test_an_export_is_neither_brought_in_nor_warned_of(project, index, exporter):
    publish(index, {"a 1": ["b"], "b 1": []})
    project.pyproject("a")
    init(project)
    project.run("lock")
    program, *words = exporter.split()
    (project.uv if program == "uv" else project.run)(*words, "-o", FILE)
    assert init(project, "--force", "--json").json()["pyproject"] is None
    assert "ignored" not in project.run("lock").stderr


def test_a_compiled_file_gives_way_to_its_input(project, index):
    publish(index, {"a 1": ["b"], "b 1": []})
    project.write("requirements.in", "a\n")
    project.uv("pip", "compile", "requirements.in", "-o", FILE)
    assert "is compiled from requirements.in" in init(project).stderr
    assert dependencies(project) == ["a"]
    assert "ignored" not in project.run("lock").stderr


@pytest.mark.parametrize("folder", [".", "src"])
@pytest.mark.parametrize(
    "text",
    [
        None,
        "[build-system]\nrequires = []\n",
        '[build-system]\nrequires = []\n[dependency-groups]\ndev = ["c"]\n',
    ],
)
def test_lock_warns_once_with_a_command_that_cures_it(project, index, folder, text):
    publish(index, {"a 1": [], "b 1": [], "c 1": [], "torch 2.11.0": {"gpu": "90 120"}})
    if text:
        project.write("pyproject.toml", text)
    project.manifest("torch", hardware=["gb10", "h100"])
    manifest = project.read("gpu-stack.toml")
    project.write(FILE, "b\ntorch\na\n")
    here = project.write(f"{folder}/main.py", "").parent
    said = project.run("lock", cwd=here).stderr
    assert said.count("requirements.txt is ignored, and names what pyproject.toml does not: a and b\n") == 1
    project.run(*shlex.split(re.findall("run `gpustack (init .*)`", said)[0]), cwd=here)
    assert "ignored" not in project.run("lock").stderr
    assert set(project.versions()) == {"a", "b", "torch"} | ({"c"} if "dev" in (text or "") else set())
    assert project.read("gpu-stack.toml") == manifest
    project.assert_settled()
