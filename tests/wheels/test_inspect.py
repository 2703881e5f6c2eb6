import io
import random
import zipfile

import pytest

from support.binaries import container, library
from support.packages import ARM, WINDOWS, X86, wheel, zip_of
from support.paths import ROOT

CUDART = ["libcudart.so.13"]


def noise(megabytes):
    return random.Random(0).randbytes(megabytes << 20)


@pytest.fixture
def inspect(project):
    """Inspects a wheel of these members, and returns the JSON report."""

    def run(members, *flags, name="demo", version="1.0", tag=ARM, status=0):
        path = wheel(name, version, tag=tag, members=members).save(project.path)
        return project.run("inspect", path, "--json", *flags, status=status).json()

    return run


@pytest.mark.parametrize(
    ("name", "sass", "ptx", "runs", "fails"),
    [
        ("plain", ["80", "120"], [], ["a100", "l4", "rtx5090"], ["t4", "h100", "b200"]),
        ("specific", ["90a", "120a"], [], ["h100", "rtx5090"], ["l4", "b200"]),
        ("family", ["100f"], ["120f"], ["b200", "b300", "rtx5090"], ["h100"]),
        ("ptx", [], ["80"], ["a100", "h100", "rtx5090"], ["t4"]),
        ("relocatable", ["90"], [], ["h100"], ["a100", "b200"]),
    ],
)
def test_reads_what_nvcc_writes(inspect, name, sass, ptx, runs, fails):
    report = inspect({"demo/k.so": (ROOT / f"tests/data/gpu-code/{name}.so").read_bytes()}, tag=X86)
    assert (report["gpu"]["sass"], report["gpu"]["ptx"]) == (sass, ptx)
    # Compressed machine code alone does not tell the minor.
    assert report["gpu"]["cuda"] == ("13" if name == "specific" else "13.0")
    assert (report["cpu"], report["needs"]) == ("x86_64", CUDART)
    table = {hardware: row["runs"] for row in report["gpus"] for hardware in row["hardware"]}
    assert [hardware for hardware in runs + fails if table[hardware]] == runs


@pytest.mark.parametrize(
    ("code", "flags", "reason"),
    [
        (library("120"), [], None),
        (library("120f"), [], None),
        (library("120a"), [], "has no code for gb10 (sm_121), only sm_120a"),
        (library("80 ptx80"), [], None),
        (
            library(container("ptx80", "13.2")),
            [],
            "CUDA 13.2 PTX for gb10 (sm_121), which a CUDA 13.0 driver",
        ),
        (library(container("ptx80", "13.2")), ["--driver", "595.45.04"], None),
        (library("120", needed=CUDART), ["--cuda", "12.9"], "is built for CUDA 13, not 12"),
        (library("120", cpu="x86_64"), [], "holds x86_64 binaries, not aarch64"),
        (library("120", glibc="2.41"), [], "needs glibc 2.41"),
        (library(), [], "is a CPU build"),
    ],
    ids=range(10),
)
def test_verdicts(inspect, code, flags, reason):
    report = inspect({"demo/k.so": code}, "--hardware", "DGX Spark", *flags, status=int(reason is not None))
    assert report["fits"] == (reason is None)
    assert (reason or "") in (report["reason"] or "")
    assert any("--driver" in note for note in report["notes"]) == ("PTX" in (reason or ""))


@pytest.mark.parametrize(
    ("tag", "reason"),
    [
        (WINDOWS, "not Linux on aarch64"),
        ("cp310-cp310-manylinux_2_28_aarch64", "not Python 3.12"),
        ("py3-none-manylinux_2_39_aarch64", "the target has glibc 2.34"),
    ],
)
def test_tags_count_too(inspect, tag, reason):
    flags = ["--hardware", "gh200", "--python-version", "3.12"]
    assert reason in inspect({"demo/k.so": library("90")}, *flags, tag=tag, status=1)["reason"]


@pytest.mark.parametrize(
    ("containers", "general"),
    [
        (["90 121a"] + ["90"] * 5, "90"),
        (["90a"] * 9 + ["80 90 120"], "80 90 120"),
        (["89 90a 120f"] * 4 + ["90a"] * 6, "89 90a 120f"),
        (["90a"] * 9 + ["90a 120a"], "90a"),
        (["80 90"] * 3 + ["75 80 90 100 120"] * 2, "80 90"),
        (["80 90 120"] * 3 + ["80 ptx80"] * 5, "80 90 120"),
    ],
)
def test_special_kernels_decide_nothing(inspect, containers, general):
    assert inspect({"demo/k.so": library(*containers)})["gpu"]["sass"] == general.split()


def test_kernels_kept_as_data_are_pooled(inspect):
    data = container("110") + bytes(5000) + container("120") + container("110")
    assert inspect({"demo/k.so": library(padding=data, exports=["run"])})["gpu"]["sass"] == ["110", "120"]


def test_side_libraries_earn_a_note_and_vendored_ones_nothing(inspect):
    members = {
        "demo/__init__.py": "",
        "tests/__init__.py": "",
        "demo/ops.so": library("90 120", needed=["libtorch.so", "libnvjpeg-1a2b.so.13", *CUDART]),
        "demo/hopper.so": library("90a", padding=bytes(9999)),
        "demo.libs/libnvjpeg-1a2b.so.13": library("75 80 90 100 110 120"),
    }
    report = inspect(members, "--hardware", "gb10")
    assert report["notes"] == ["demo/hopper.so has no code for gb10 (sm_121), only sm_90a"]
    assert (report["needs"], report["provides"]) == (CUDART, ["libnvjpeg-1a2b.so.13"])
    assert (report["links_torch"], report["owns"]) == (True, ["demo"])
    inspect(members, "--hardware", "gb200", status=1)


def test_the_main_module_outranks_a_wider_one(inspect):
    members = {"demo/_C.abi3.so": library("90"), "demo/extra.so": library("90 120")}
    inspect(members, "--hardware", "gb10", status=1)


def test_the_alternative_for_the_targets_cuda_decides(inspect):
    members = {
        "demo/libdemo_cuda126.so": library("80 90", needed=["libcudart.so.12"]),
        "demo/libdemo_cuda128.so": library("80 90 100", needed=["libcudart.so.12"]),
        "demo/libdemo_cuda130.so": library("100 120", needed=CUDART),
    }
    report = inspect(members, "--hardware", "gh200", "--cuda", "12.9")
    assert [library["cuda"] for library in report["alternatives"]] == ["12.6", "12.8", "13.0"]
    assert report["needs"] == []
    inspect(members, "--hardware", "gh200", "--cuda", "13.0", status=1)


def test_needs_include_libraries_opened_by_name(inspect):
    names = [
        "libcudnn.so",
        "libcudnn.so.8",
        "libcudnn.so.9",
        "libnvrtc.so.12",
        "libnvrtc.so.13",
        "libnccl.so.2",
    ]
    members = {
        "demo/k.so": library("90", needed=["libcuda.so.1", "libcublas.so.13"], strings=names),
        "demo/trt.so": library(needed=["libnvinfer.so.10", "libcufft.so.12"]),
    }
    assert inspect(members)["needs"] == ["libcublas.so.13", "libcudnn.so.9", "libnvrtc.so.13"]


@pytest.mark.parametrize(
    ("path", "content", "is_gpu"),
    [
        ("demo/k.so", library(needed=["libnvrtc.so.13"]), True),
        ("demo/k.so", library(strings=["libcuda.so.1", "cuLaunchKernel"]), True),
        ("demo/k.so", library(strings=["libcuda.so", "cuLaunchKernel"]), True),
        ("demo/bin/ptxas", library(strings=["Cuda compilation tools, release 12.9, V12.9.86"]), True),
        ("demo.libs/libavutil.so.59", library(strings=["libcuda.so.1", "cuLaunchKernel"]), False),
        ("demo/k.so", library(strings=["libcudnn.so.9"]), False),
        ("demo/k.so", b"INPUT(libcudart.so.13)", False),
    ],
    ids=range(7),
)
def test_gpu_builds_without_kernels(inspect, path, content, is_gpu):
    report = inspect({path: content}, "--hardware", "gb10", status=int(not is_gpu))
    assert [one["cuda"] for one in report["compilers"]] == ["12.9"] * path.endswith("ptxas")


def test_a_quick_read_believes_the_name_over_a_string(project, index):
    members = {"engine/k.so": library("90", strings=["libcudart.so.13"], padding=noise(5))}
    index.wheel("engine-cu12", "1", tag=ARM, members=members)
    assert project.run("inspect", "engine-cu12", "--json").json()["gpu"]["cuda"].startswith("12")


def test_a_version_file_tells_the_cuda(inspect):
    members = {
        "torch/lib/libtorch_cuda.so": library("120"),
        "torch/version.py": "cuda: Optional[str] = '13.2'\n",
    }
    assert inspect(members, name="torch")["gpu"]["cuda"] == "13.2"
    assert inspect({"torch/version.py": "cuda: Optional[str] = None\n"}, name="torch")["gpu"] is None


@pytest.fixture(scope="module")
def large():
    """As in torch, kernels kept as data come first. The names and the section table lie far apart."""
    containers = [container("90 120 ptx120", payload=noise(1))] * 11
    data = container("100") * 30 + noise(1)
    code = library(*containers, needed=["libtorch.so", *CUDART], padding=data)
    # As patchelf does, move the segment table to the end.
    code = code[:32] + len(code).to_bytes(8, "little") + code[40:] + code[64:176]
    return wheel("demo", "1.0", tag=ARM, members={"demo/k.so": code})


@pytest.mark.parametrize("ranges", [True, "no-suffix", False])
def test_a_quick_read_of_a_url_fetches_little_and_agrees(project, index, large, ranges):
    index.server.ranges = ranges
    url = index.url_of(index.add(large))
    quick = project.run("inspect", url, "--json").json()
    assert (quick["bytes_fetched"] < len(large.content) / 2) == bool(ranges)
    full = project.run("inspect", url, "--json", "--full").json()
    expected = {"cuda": "13.0", "sass": ["90", "120"], "ptx": ["120"], "evidence": "inspected"}
    assert quick["gpu"] == full["gpu"] == expected
    assert (quick["links_torch"], quick["needs"], full["needs"]) == (True, None, CUDART)
    assert not list(project.cache.rglob("*.whl"))


def test_pure_python_is_not_called_a_cpu_build(project, index):
    index.wheel("demo", "1.0")
    assert "holds no compiled code" in project.run("inspect", "demo", "--hardware", "gb10", status=1).stdout


def test_finds_a_wheel_by_name(project, index):
    index.wheel("demo", "1.0", tag=ARM, members={"demo/k.so": library("120")})
    index.wheel("demo", "1.0", tag=X86, members={"demo/k.so": library("90", cpu="x86_64")})
    index.wheel("demo", "2.0", tag=X86)
    assert "It fits gb10" in project.run("inspect", "demo==1.0", "--hardware", "gb10").stdout
    assert "It fits h100" in project.run("inspect", "Demo<2", "--hardware", "h100").stdout
    newest = project.run("inspect", "demo", "--hardware", "gb10", status=1)
    assert "demo 2.0 has no wheel for Linux on aarch64" in newest.stdout
    assert "the newest is 2.0" in project.run("inspect", "demo==3", status=2).stderr
    assert "no index has" in project.run("inspect", "absent", status=2).stderr


def archive_of(content, method=zipfile.ZIP_DEFLATED, copies=1):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("demo-1.0.dist-info/METADATA", "Name: demo\n", zipfile.ZIP_STORED)
        with archive.open("demo/k.so", "w", force_zip64=True) as member:
            member.write(content)
        archive.filelist += archive.filelist[-1:] * (copies - 1)
        archive.comment = b"PK\5\6 in a comment" * 3
    return buffer.getvalue()


def test_zip64_and_stored_members(project, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 20)
    content = archive_of(library("120"), zipfile.ZIP_STORED)
    assert b"PK\6\6" in content
    project.run("inspect", project.write(f"demo-1.0-{ARM}.whl", content), "--hardware", "gb10")


GOOD = library("120", strings=["marker"])
DAMAGE = {
    "no zip directory": lambda: archive_of(GOOD)[:-200],
    "is not a wheel": lambda: b"<html>Sign in</html>",
    "the CRC is wrong": lambda: archive_of(GOOD, zipfile.ZIP_STORED).replace(b"marker", b"market"),
    "members that overlap": lambda: archive_of(GOOD, copies=2),
    "would inflate from": lambda: archive_of(GOOD + bytes(70 << 20)),
    "zip method 12": lambda: archive_of(GOOD, zipfile.ZIP_BZIP2),
    "cut short": lambda: archive_of(GOOD[:300]),
    "GPU code is damaged": lambda: archive_of(library(container("120")[:16] + bytes(64))),
    "200000 members": lambda: archive_of(GOOD, copies=200_001),
    "50000 containers": lambda: archive_of(library(*["120"] * 50_001)),
    "20000 libraries": lambda: zip_of(
        {"demo-1.0.dist-info/METADATA": ""} | {f"{n}.so": GOOD for n in range(20_001)}
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_gets_a_clear_error(project, cause):
    path = project.write(f"demo-1.0-{ARM}.whl", DAMAGE[cause]())
    error = project.run("inspect", path, status=2).stderr
    assert path.name in error
    assert cause in error


@pytest.mark.network
@pytest.mark.parametrize(
    ("pin", "cuda", "sass", "ptx"),
    [
        ("torch==2.10.0", None, "", ""),
        # Megabytes of kernels for single GPUs come before its general code.
        ("torch==2.15.0", "13.2", "80 90 100 110 120", ""),
        ("torch==2.16.0", "13.2", "80 90 100 110 120", ""),
        ("torchvision==0.29.2", "13.2", "80 90 100 110 120", "120"),
        ("onnxruntime-gpu==1.29.0", "13.0", "89 90a 120a 121a", ""),
        ("onnxruntime-gpu==1.32.0", "13.0", "87 89 90a 100f 110a 120f", ""),
        ("cupy-cuda13x==14.2.0", "13.2", "75 80 86 87 89 90 100f 110 120f", "120"),
        ("tensorflow==2.22.0", None, "", ""),
    ],
)
def test_real_wheels_cost_under_25_mb(real_project, pin, cuda, sass, ptx):
    report = real_project.run("inspect", pin, "--hardware", "gb10", "--json", status=int(not cuda)).json()
    assert report["gpu"] == (
        cuda and {"cuda": cuda, "sass": sass.split(), "ptx": ptx.split(), "evidence": "inspected"}
    )
    assert report["bytes_fetched"] < 25e6
