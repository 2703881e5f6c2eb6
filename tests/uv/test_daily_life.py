"""Whatever people do to a locked project, one `lock` puts it right. GPU_STACK_TEST_WALKS=N walks more."""

import copy
import os
import re
import shutil
import tomllib
from random import Random

import pytest

from support.existing_projects import ExistingProject, World, write_manifest
from support.installs import Installs, assert_unchanged, other_platforms, survey, without_frameworks
from support.project import Project
from support.toml_layouts import meaning, reformat

WALKS = range(int(os.environ.get("GPU_STACK_TEST_WALKS", "6")))
STEPS = ["add", "add_frozen", "remove", "retarget", "upgrade", "uv_upgrade", "release", "format"]
STEPS += ["comment", "merge", "add", "merge"]
ORDINARY = ["attrs>=24", "click>=8", "dropped-arm>=1", "six>=1", "zipp>=3"]
WITH_GPU_PACKAGES = ["timm>=1", "fastembed>=0.7"]
BRING_THE_STACK = {"torch", "torchvision", "model", "timm", "accelerate", "onnxruntime", "fastembed"}
HUNK = re.compile(rb"^<{7} [^\n]*\n(.*?)^={7}\r?\n(.*?)^>{7} [^\n]*\n", re.MULTILINE | re.DOTALL)


@pytest.fixture
def world(index, pytorch):
    return World(index, pytorch)


def git(project, *words, **options):
    settings = ["-c", "user.name=t", "-c", "user.email=t@a.example", "-c", "init.defaultBranch=main"]
    return project.execute("git", *settings, *words, **options).stdout


def commit(project):
    git(project, "add", "--all")
    git(project, "commit", "--allow-empty", "-m", "change")


def merge(project, change):
    """Calls `change` with 0 on one branch and with 1 on another, and merges. Returns the files in conflict."""
    git(project, "init")
    commit(project)
    git(project, "checkout", "-B", "side")
    change(0)
    commit(project)
    git(project, "checkout", "main")
    change(1)
    commit(project)
    git(project, "merge", "-X", "no-renames", "side", status=None)
    return git(project, "diff", "--name-only", "--diff-filter=U").split()


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0]


def names_in(document):
    return {name_of(requirement) for requirement in document["project"]["dependencies"]}


def remarks(text, word):
    return set(re.findall(rf"# {word} \d+\.", text))


def without_config(project):
    """The text of pyproject.toml that `remove-config` leaves in a copy of the project."""
    twin = copy.copy(project)
    twin.path = project.home / "copy"
    shutil.rmtree(twin.path, ignore_errors=True)
    shutil.copytree(project.path, twin.path, ignore=shutil.ignore_patterns(".git"))
    twin.run("remove-config")
    return twin.read("pyproject.toml")


def users_entries(text, default_index):
    """Less the default index, which `uv add` copies from the environment into the file."""
    document = tomllib.loads(text) if isinstance(text, str) else copy.deepcopy(text)
    uv = document.setdefault("tool", {}).setdefault("uv", {})
    uv["index"] = [entry for entry in uv.get("index", []) if entry["url"].rstrip("/") != default_index]
    return meaning(document)


class Walk:
    """`model` is the user's pyproject.toml as it would be without gpustack."""

    def __init__(self, project, world, seed):
        self.project, self.world, self.random = project, world, Random(seed)
        # The factor spreads a few walks over all of the generator's shapes.
        self.existing = ExistingProject(world, 100 + seed * 7)
        if not self.existing.lock_state.startswith("old"):
            world.move_on()
        self.existing.write(project, editable=True)
        self.model = project.toml("pyproject.toml")
        self.count = 0

    def edit(self, text):
        self.project.write("pyproject.toml", text.encode())

    def add(self, *flags, candidates=ORDINARY):
        fresh = [one for one in candidates if name_of(one) not in names_in(self.model)]
        for requirement in self.random.sample(fresh, min(1, len(fresh))):
            self.project.uv("add", *(flags or ["--no-sync"]), requirement)
            self.model["project"]["dependencies"].append(requirement)

    def add_frozen(self):
        self.add("--frozen", candidates=ORDINARY[:2] + WITH_GPU_PACKAGES)

    def remove(self):
        needed = BRING_THE_STACK & set(map(name_of, self.existing.dependencies))
        removable = names_in(self.model) - needed
        for name in self.random.sample(sorted(removable), min(1, len(removable))):
            self.project.uv("remove", self.random.choice(["--frozen", "--no-sync"]), name)
            dependencies = self.model["project"]["dependencies"]
            dependencies[:] = [one for one in dependencies if name_of(one) != name]

    def retarget(self):
        others = [names for names in self.existing.possible_targets if names != self.existing.targets]
        write_manifest(self.project, self.random.choice(others), **self.existing.manifest)

    def upgrade(self):
        self.world.move_on()
        self.project.run("lock", "--upgrade")

    def uv_upgrade(self):
        self.world.move_on()
        self.project.uv("lock", "--upgrade")

    def release(self):
        self.world.move_on()
        self.count += 1
        for name in ("rich", "filelock"):
            self.world.index.wheel(name, f"20.{self.count}")

    def format(self):
        self.edit(reformat(self.project.read("pyproject.toml")))

    def comment(self):
        text = self.project.read("pyproject.toml")
        ours = list(re.finditer(r'^([ \t]+)["{].*# gpustack(\r?\n)', text, re.MULTILINE))
        self.count += 1
        for line in self.random.sample(ours, min(1, len(ours))):
            self.edit(f"{text[: line.start()]}{line[1]}# note {self.count}.{line[2]}{text[line.start() :]}")

    def merge(self):
        def change(_):
            for step in self.random.sample(["add", "add_frozen", "retarget", "upgrade"], 2):
                print("  on a branch:", step)
                getattr(self, step)()
                self.project.run("lock")

        common = names_in(self.model)
        for name in merge(self.project, change):
            self.resolve(name)
        commit(self.project)
        # A side that was not taken may have held a new dependency.
        kept = common | names_in(self.project.toml("pyproject.toml"))
        dependencies = self.model["project"]["dependencies"]
        dependencies[:] = [one for one in dependencies if name_of(one) in kept]

    def resolve(self, name):
        path = self.project.path / name
        if not path.exists():
            # Both sides moved it.
            return
        content, hunks = HUNK.subn(lambda hunk: hunk[self.random.choice([1, 2])], path.read_bytes())
        path.write_bytes(content)
        if not hunks and self.random.random() < 0.5:
            # One side deleted it.
            path.unlink()
        if name == "pyproject.toml":
            try:
                self.project.toml(name)
            except tomllib.TOMLDecodeError:
                # Nobody commits a pyproject.toml that no tool can read.
                git(self.project, "checkout", self.random.choice(["--ours", "--theirs"]), name)

    def take(self, step):
        print("step:", step)
        old_targets = self.existing.targets
        before = without_frameworks(self.project, "") or Installs(self.project)
        getattr(self, step)()
        self.lock()
        if step in ("retarget", "release", "format", "comment"):
            others = other_platforms([*old_targets, *self.existing.targets])
            assert_unchanged(self.project, {"": before}, others)

    def lock(self):
        project = self.project
        edited = project.read("pyproject.toml")
        project.run("lock")
        project.uv("lock", "--check")
        project.run("lock", "--check")
        self.existing.targets = list(project.toml("gpu-stack.toml")["targets"])
        self.existing.assert_targets_on_gpu(survey(project, (self.existing.gpu_selections or [""])[:1]))
        assert remarks(edited, "note") <= remarks(project.read("pyproject.toml"), "note")
        left = without_config(project)
        assert users_entries(left, self.world.index.url) == users_entries(self.model, self.world.index.url)
        assert remarks(edited, "remark") <= remarks(left, "remark")
        assert "# gpustack" not in left


@pytest.mark.parametrize("seed", WALKS)
def test_a_walk(project, world, seed):
    walk = Walk(project, world, seed)
    walk.lock()
    for step in walk.random.sample(STEPS, 8):
        walk.take(step)


def test_two_branches_that_add_ordinary_packages_merge_as_under_plain_uv(tmp_path, project, world):
    def conflicts(project, lock):
        def add(side):
            project.uv("add", "--no-sync", ["attrs", "zipp"][side])
            lock()

        project.pyproject("click", "fastembed", "rich", "torch")
        project.uv("add", "--no-sync", "six")
        lock()
        return merge(project, add)

    plain = Project(tmp_path / "plain", world.index.url)
    assert "pyproject.toml" not in conflicts(plain, lambda: plain.uv("lock"))
    write_manifest(project, ["gb10"])
    assert "pyproject.toml" not in conflicts(project, lambda: project.run("lock"))


FORMATTERS = {
    "taplo": ["fmt", "-o", "reorder_arrays=true", "-o", "reorder_keys=true"],
    "toml-sort": ["--all", "--in-place"],
    "pyproject-fmt": [],
}


@pytest.mark.network
@pytest.mark.parametrize("formatter", FORMATTERS)
def test_real_formatters_change_nothing_that_matters(tmp_path, world, formatter):
    tools = Project(tmp_path / "tools", None)
    tools.uv("venv")
    tools.uv("pip", "install", "--python", ".venv", formatter)

    def apply(project):
        # pyproject-fmt exits 1 when it changes a file.
        command = [tools.path / ".venv/bin" / formatter, *FORMATTERS[formatter], "pyproject.toml"]
        before = project.read("pyproject.toml")
        result = project.execute(*command, status=None)
        assert result.status == 0 or project.read("pyproject.toml") != before, result.stderr

    for seed in range(10):
        project = Project(tmp_path / str(seed), world.index.url)
        project.env["GPU_STACK_PYTORCH_URL"] = world.pytorch.url
        walk = Walk(project, world, seed)
        original = project.read("pyproject.toml")
        apply(project)
        walk.model = project.toml("pyproject.toml")
        walk.edit(original)
        project.run("lock")
        apply(project)
        # pyproject-fmt also rewrites the user's `==2.10.0`.
        if formatter != "pyproject-fmt":
            project.run("lock", "--check", "--no-uv")
            # uv minds the order of `environments`, and it is the judge of its lock.
            project.run("lock", "--check", status=project.uv("lock", "--check", status=None).status)
        walk.lock()
        walk.take("retarget")
