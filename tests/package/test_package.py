"""Pipit from outside its checkout, through the examples of docs/embedding.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.conformance.runner import BIN
from tests.conftest import green_at_the_bottom

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "apps/firmware/digit.onnx"
BLOCKS = re.findall(r"```(?:cmake|c|cpp)\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.S)
C_PROJECT, C_MAIN, CXX_PROJECT, CXX_MAIN, FETCH = BLOCKS
EXAMPLES = {"main.c": (C_PROJECT, C_MAIN), "main.cpp": (CXX_PROJECT, CXX_MAIN)}
TOOLS = {name: shutil.which(name) for name in ("cmake", "cpack", "ninja")}
# As on a machine that has never seen the checkout.
OUTSIDE = {"PATH": "/usr/bin:/bin", "HOME": os.environ.get("HOME", "/")}


def call(*words, cwd=None, **variables):
    command = [TOOLS.get(words[0], words[0]), *words[1:]]
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=OUTSIDE | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def configure(folder, *flags):
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={TOOLS['ninja']}"]
    return call("cmake", "--fresh", "-S", folder, "-B", folder / "build", *generator, *flags)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    for component in ("library", "tools"):
        call("cmake", "--install", BIN.parent, "--prefix", folder / "a", "--component", component)
    return (folder / "a").rename(folder / "moved")


@pytest.fixture(scope="module")
def answer():
    blank = {"picture": np.zeros((1, 1, 28, 28), np.float32)}
    return f"model 1.4 gives {onnxruntime.InferenceSession(MODEL).run(None, blank)[0][0, 0]:.4f}\n"


def lay_out(folder, prefix, files):
    shutil.copy(MODEL, folder)
    call(
        prefix / "bin/pipit", "compile", MODEL, "-o", folder / "digit.pipit", "--model-version=1.4"
    )
    for name, text in files.items():
        (folder / name).write_text(text)


def build_and_run(folder):
    call("cmake", "--build", folder / "build", "--parallel", os.cpu_count())
    return call(folder / "build/reader", cwd=folder)


@pytest.mark.parametrize("main", EXAMPLES)
def test_the_installed_package(tmp_path, prefix, answer, main):
    lay_out(tmp_path, prefix, dict(zip(("CMakeLists.txt", main), EXAMPLES[main], strict=True)))
    strict = "-Wall -Wextra -Wpedantic -Werror"
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={strict}")
    assert build_and_run(tmp_path) == answer


def test_every_back_end_links_from_c(tmp_path, prefix):
    source = (ROOT / "tests/runtime/c_program.c").read_text()
    for module, call_of_its_own in [("onednn", "onednn_context"), ("cuda", "cuda_context")]:
        if (prefix / f"lib/pkgconfig/pipit-{module}.pc").exists():
            source += (
                f"void (*volatile {module})(void) = (void (*)(void))pipit_{call_of_its_own}_create;"
            )
    project = """cmake_minimum_required(VERSION 3.25)
        project(Reader LANGUAGES C)
        find_package(pipit REQUIRED)
        add_executable(reader main.c)
        target_link_libraries(reader pipit::pipit)"""
    lay_out(tmp_path, prefix, {"CMakeLists.txt": project, "main.c": source})
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path / "build")
    expected = call(tmp_path / "build/reader", tmp_path / "digit.pipit")

    modules = [file.stem for file in prefix.glob("lib/pkgconfig/*.pc")]
    search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = call(shutil.which("pkg-config"), "--cflags", "--libs", *modules, **search).split()
    call("cc", tmp_path / "main.c", "-o", tmp_path / "plain", *flags)
    assert call(tmp_path / "plain", tmp_path / "digit.pipit") == expected


def test_the_firmware_sample_builds_on_its_own(tmp_path, prefix):
    folder = Path(shutil.copytree(ROOT / "apps/firmware", tmp_path / "copy"))
    configure(folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "build")
    assert call(folder / "build/digit-firmware") == "model 1.0 reads 734\n"


def test_the_installed_pipit_needs_nothing_of_the_checkout(tmp_path, prefix):
    for file in ("bin/pipit", "lib/pipit/libpipit-photo-decoder.so"):
        needed = call("ldd", prefix / file)
        assert str(ROOT) not in needed
        assert "not found" not in needed
    assert "Magick" not in call("ldd", prefix / "bin/pipit")
    for file in [*prefix.glob("lib/cmake/pipit/*"), *prefix.glob("lib/pkgconfig/*")]:
        assert str(ROOT) not in file.read_text()
    lay_out(tmp_path, prefix, {})
    call(prefix / "bin/pipit", "verify", MODEL, tmp_path / "digit.pipit")


def test_the_installed_pipit_reads_photos(prefix, classifier):
    green_at_the_bottom().save(classifier.path / "a.tif")
    listed = call(prefix / "bin/pipit", "run", "m.pipit", "a.tif", cwd=classifier.path)
    assert "green bottom" in listed.splitlines()[0]


@pytest.mark.skipif(not (BIN / "pipit-camera").exists(), reason="this build has no pipit-camera")
def test_the_installed_camera_draws_labels_and_writes_nothing_else(tmp_path_factory, classifier):
    folder, home = tmp_path_factory.mktemp("camera"), tmp_path_factory.mktemp("home")
    call("cmake", "--install", BIN.parent, "--prefix", folder / "a", "--component", "camera")
    moved = (folder / "a").rename(folder / "moved")
    assert str(ROOT) not in call("ldd", moved / "bin/pipit-camera")
    listed = "".join(file.read_text() for file in moved.glob("share/doc/pipit/licences/*.txt"))
    assert not listed or "dejavu" in listed

    Image.new("RGB", (900, 600), "white").save(classifier.path / "a.png")
    before = set(classifier.contents())
    done = subprocess.run(
        [moved / "bin/pipit-camera", "classify", "m.pipit", "a.png", "-o", "b.png"],
        cwd=classifier.path,
        # Fontconfig would complain, as it does on a machine without the build's environment.
        env=OUTSIDE | {"HOME": str(home), "FONTCONFIG_FILE": str(home / "missing.conf")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr.startswith("1 frame in")
    assert set(classifier.contents()) - before == {classifier.path / "b.png"}
    assert not list(home.iterdir())
    # A classifier's tags are white, so only their letters are dark.
    assert (np.asarray(Image.open(classifier.path / "b.png").convert("L")) < 100).sum() > 500


def test_the_licences_are_listed(prefix):
    listed = "".join(file.read_text() for file in prefix.glob("share/doc/pipit/licences/*.txt"))
    for name in ("flatbuffers", "highway", "xxhash", "onnx", "protobuf"):
        assert re.search(rf"^{name}.*: (Apache|BSD)", listed, re.M)


def test_the_archive_defines_only_names_of_its_own(prefix):
    symbols = call("nm", "--demangle", "--defined-only", "--extern-only", prefix / "lib/libpipit.a")
    assert not re.findall(r"\b(?:flatbuffers::|hwy::|XXH)\w+", symbols)
    headers = "".join(file.read_text() for file in prefix.glob("include/pipit/*"))
    assert not re.findall(r"#include.*(?:flatbuffers|dnnl|cuda|hwy)", headers)


@pytest.mark.skipif(
    not Path("/usr/include/flatbuffers").exists(), reason="the system has no FlatBuffers"
)
def test_an_application_with_another_flatbuffers(tmp_path, prefix, answer):
    main = "#include <flatbuffers/flatbuffers.h>\n" + CXX_MAIN.replace(
        "int main() {",
        """int main() {
        flatbuffers::FlatBufferBuilder own;
        own.Finish(own.CreateString("own"));
        flatbuffers::Verifier verifier(own.GetBufferPointer(), own.GetSize());
        if (!verifier.Verify<int>(0)) return 1;""",
    )
    lay_out(tmp_path, prefix, {"CMakeLists.txt": CXX_PROJECT, "main.cpp": main})
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert build_and_run(tmp_path) == answer


def test_cpack(tmp_path):
    config = BIN.parent / "CPackConfig.cmake"
    call("cpack", "--config", config, "-B", tmp_path, "-D", "CPACK_COMPONENTS_ALL=library")
    (archive,) = tmp_path.glob("pipit-*-library.tar.gz")
    assert "/lib/libpipit.a" in call("tar", "--list", "--file", archive)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Has the working tree as it is, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    call(*git, "init", "--initial-branch=main", folder)
    call(*git, "--work-tree", ROOT, "add", "--all", cwd=folder)
    call(*git, "commit", "--message=Copy", cwd=folder)
    return folder.as_uri()


def test_a_git_url(tmp_path, prefix, repository, answer):
    """One folder serves both projects, so that the library is built once."""
    headers = BIN.parent / "env"
    flags = [f"-DPIPIT_URL={repository}", f"-DPIPIT_EXECUTABLE={prefix}/bin/pipit"]
    flags += [f"-DCMAKE_PREFIX_PATH={headers}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    flags += os.environ.get("PIPIT_CMAKE_FLAGS", "").split()
    for main, (project, source) in EXAMPLES.items():
        project = re.sub(r"find_package.*", lambda _: FETCH, project) + "enable_testing()\n"
        lay_out(tmp_path, prefix, {"CMakeLists.txt": project, main: source})
        configure(tmp_path, *flags)
        assert build_and_run(tmp_path) == answer

        build = tmp_path / "build"
        (command,) = re.findall(
            rf'"command".*/{main}"', (build / "compile_commands.json").read_text()
        )
        assert not re.findall(r" -[DOWf]\S+", command)
        options = re.findall(r"^(\w+):BOOL", (build / "CMakeCache.txt").read_text(), re.M)
        assert all(re.match("CMAKE_|FETCHCONTENT_|PIPIT_", option) for option in options)
        assert not list(build.glob("_deps/pipit-build/**/CTestTestfile.cmake"))
        assert "Installing" not in call("cmake", "--install", build, "--prefix", tmp_path / "none")


def test_downloads_can_be_forbidden(tmp_path):
    flags = ["-DPIPIT_DOWNLOADS=OFF", "--toolchain", ROOT / "toolchains/x86-64-static.cmake"]
    with pytest.raises(AssertionError, match=r"flatbuffers is not installed"):
        call("cmake", "-S", ROOT, "-B", tmp_path, *flags)
