import json

import numpy as np
import onnx
import pytest

LAYER = "(float[1,{0},8,8] x) => (float[] y) {{ c = Conv(x, w) y = {1}(c) }}"


def compile_layer(here, channels=4, last="Relu"):
    here.model(LAYER.format(channels, last), w=np.ones((4, channels, 1, 1), np.float32))
    here.compile()


@pytest.fixture
def firmware(here):
    compile_layer(here)
    here.succeed("embed", "m.pipit", "-o", "out", "--reserve", "1kB")
    return here


def test_the_table_has_only_what_the_model_uses(firmware):
    kernels = json.loads((firmware.path / "out/m.json").read_text())["kernels"]
    assert kernels == ["pipit_reference_copy_32", "pipit_reference_convolution"]


def test_a_model_fits_if_the_firmware_has_its_kernels_and_room(firmware):
    compile_layer(firmware, 5, "Tanh")
    report = firmware.succeed("embed", "m.pipit", "--check", "out")
    assert "m.pipit fits" in report
    assert "this model has input float32 [1, 5, 8, 8]" in report
    compile_layer(firmware, 50)
    assert "the model may need" in firmware.fail("embed", "m.pipit", "--check", "out")
    compile_layer(firmware, 4, "Softmax")
    assert "no kernel for softmax" in firmware.fail("embed", "m.pipit", "--check", "out")


def test_a_check_needs_one_sound_record(firmware):
    assert "no such model" in firmware.fail("embed", "m.pipit", "--check", "elsewhere")
    firmware.succeed("embed", "m.pipit", "-o", "out", "--name", "other")
    assert "--name" in firmware.fail("embed", "m.pipit", "--check", "out")
    (firmware.path / "out/other.json").write_text("{}")
    assert "damaged" in firmware.fail("embed", "m.pipit", "--check", "out", "--name", "other")


def test_any_file_name_gives_an_identifier(firmware):
    (firmware.path / "m.pipit").rename(firmware.path / '3 "é*.pipit')
    firmware.succeed("embed", '3 "é*.pipit', "-o", "out")
    assert "MODEL_3______BLOCK_BYTES" in (firmware.path / "out/model_3_____.h").read_text()
    assert "C identifier" in firmware.fail("embed", '3 "é*.pipit', "-o", "out", "--name", "a;b")


def test_a_source_file_of_the_users_is_not_overwritten(firmware):
    (firmware.path / "m.c").write_text("int main() {}")
    assert "was not written by" in firmware.fail("embed", "m.pipit", "-o", ".")


def test_the_version_is_the_flags_or_else_the_onnx_files(here):
    model = here.model("(float[2] x) => (float[2] y) { y = Relu(x) }")
    model.model_version = 1 << 48 | 2 << 32 | 345
    onnx.save(model, here.path / "m.onnx")
    here.compile()
    assert "version 1.2.345\n" in here.succeed("inspect", "m.pipit")
    here.compile("--model-version", 'line 7, "B"')
    assert 'version line 7, "B"\n' in here.succeed("inspect", "m.pipit")
