"""Each form of a file of labels gives the right names, or a refusal that names the form."""

import json

import pytest
from PIL import Image

NAMES = ["person", "tench, Tinca tinca", "driver's seat", "café", "7 up"]
PAIRS = [(index, NAMES[index]) for index in (3, 0, 4, 2, 1)]
COMPILE = ["compile", "m.onnx", "-o", "m.pipit", "--labels", "labels.txt"]


def lines(form, first=0):
    return "".join(form.format(index + first, name) + "\n" for index, name in PAIRS)


def define(here, classes):
    """Class 0 gets the highest score, and each later one a lower."""
    here.model(f"""(float[1,3,1,1] x) => (float[1,{classes}] y) {{
        m = ReduceMean<keepdims = 0>(x)
        c = Constant<value = float[1,{classes}] {{{str(list(range(classes, 0, -1)))[1:-1]}}}>()
        y = Add(c, m) }}""")


def names_from(here, text, classes, recipe="--preset=imagenet"):
    define(here, classes)
    (here.path / "labels.txt").write_text(text)
    Image.new("RGB", (4, 4)).save(here.path / "a.png")
    here.succeed(*COMPILE, recipe)
    printed = here.succeed("run", "m.pipit", "a.png").splitlines()[:-1]
    return [line.split("%  ")[1] for line in printed]


FORMS = {
    **{form: lines(form) for form in ("{} {}", "{}  {}", "{}: {}", "{}\t{}", "{}. {}", "{} - {}")},
    **{form: lines(form) for form in ('{},"{}"', '"{}";"{}"', '  {}: "{}",', "{:03}={}")},
    **{form: lines(form) for form in ("{1}: {0}", '"{1}",{0}')},
    "a space before numbers in order": "".join(f"{name} {n}\n" for n, name in enumerate(NAMES)),
    "from 1": lines("{} {}", first=1),
    "comments": "# classes\n\n" + lines("{} {}\n"),
    "CSV": "ClassId,SignName\n" + lines('{},"{}"'),
    "pandas": ",name\n" + lines('{},"{}"'),
    "name first": "label\tindex\n" + lines("{1}\t{0}"),
    "JSON list": json.dumps(NAMES),
    "JSON list in lines": json.dumps(NAMES[:1]).replace("]", ",\n") + json.dumps(NAMES[1:])[1:],
    "JSON map": json.dumps(dict(PAIRS), indent=2),
    "JSON map from 1": json.dumps({index + 1: name for index, name in PAIRS}),
    "class_to_idx": json.dumps({name: index for index, name in PAIRS}),
    "Keras": json.dumps({index: [f"n0{index}", name] for index, name in PAIRS}),
    "Hugging Face": json.dumps({"depths": [2, 2], "id2label": dict(PAIRS), "layers": 4}),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_form_gives_each_class_its_name(here, text):
    assert names_from(here, text, 5) == NAMES


def test_a_numbered_name_may_be_in_brackets(here):
    assert names_from(here, "0: [background]\n1: cat\n", 2) == ["[background]", "cat"]


def test_gaps_keep_later_classes_in_place(here):
    found = names_from(here, "0  person\n1  car\n3  cat\n4  dog\n", 5)
    assert found == ["person", "car", "class 2", "cat", "dog"]


@pytest.mark.parametrize("recipe", ["--preset=imagenet", "--std=255"])
@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2", "3"],
        ["3", "1", "2"],
        ["7 up", "cola", "50 km/h"],
        ["7 up", "50 km/h", "3 musketeers"],
        ["0 km/h", "30 km/h", "50 km/h"],
        ["1 star", "2 stars", "3 stars"],
        ["1 cent", "2 cent", "5 cent", "1 euro", "2 euro"],
        ["none", "1 finger", "2 thumbs"],
        ["0-2", "4-6", "8-12"],
        ["1:1", "4:3", "16:9"],
        ["n01440764 tench, Tinca tinca", "n01443537 goldfish"],
        ["class 1", "class 0", "class 2"],
        ["Boeing 737", "Airbus 320"],
        ["[background]", "<unk>", "type: cat"],
        ["label", "barcode"],
    ],
    ids=str,
)
def test_plain_names_stay_as_they_are(here, names, recipe):
    assert names_from(here, "\n".join(names), len(names), recipe) == names


REFUSED = {
    "path: coco\nnames:\n  0: cat\n  1: dog\n": "it is YAML, by line 2",
    "nc: 2\nnames: ['cat', 'dog']\n": "it is YAML",
    "[cat, dog]\n": "it is YAML, by line 1",
    "class_names:\n  - cat\n  - dog\n": "it is YAML, by line 1",
    "  - cat\n  - dog\n": "it is YAML, by line 1",
    "- id: 0\n  name: cat\n": "it is YAML, by line 1",
    "version: 2\nkinds: [cat, dog]\n": "it is YAML, by line 2",
    "0: {name: cat}\n1: {name: dog}\n": "it is YAML, by line 1",
    "Boeing 2\nAirbus 1\nCessna 3\n": "numbers that are out of order",
    "- cat\n- dog\n": "it is a YAML list",
    "item {\n  id: 1\n  name: 'cat'\n}\n": "protobuf's text format",
    '<?xml version="1.0"?>\n<labels/>\n': "it is XML",
    "CLASSES = ['cat',\n'dog']": "source code",
    "{0: 'cat',\n 1: 'dog'}": "Python literal, but line 1",
    '["cat",\n"dog"': "line 2 is not valid JSON",
    '{"model_type": "resnet"}': "no list of names",
    '[{"id": 0, "name": "cat"}]': "a name that is no string",
    '["a\\u0000", "b"]': "zero byte",
    "index,mid,display_name\n0,/m/01,cat\n1,/m/02,dog\n": "more than two columns",
    "wnid,name\nn01,cat\nn02,dog\n": "no column of class numbers",
    "0: cat\n1: dog\n1: fox\n": 'class 1 is named twice, "dog" and "fox"',
    "0 cat\ndog\n2 fox\n": "line 2 does not",
    "0: cat\n99999999999: dog\n": "the limit is 999999",
    "[]": "no labels",
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.items())
def test_another_form_is_refused_by_name(here, text, cause):
    define(here, 2)
    (here.path / "labels.txt").write_text(text)
    assert cause in here.fail(*COMPILE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 person\n2 car\n", "its numbers start at 1"),
        ("15 cat\n16 dog\n", "each line starts with a number"),
        ("name\nperson\ncar\n", "may be a header"),
    ],
)
def test_two_readings_need_a_count_of_classes_to_choose(here, text, cause):
    here.model("""(float[1,3,10,10] x) => (float[1,50,6] y) {
        s = Constant<value_ints = [1, 50, 6]>() r = Reshape(x, s) y = Sign(r) }""")
    (here.path / "labels.txt").write_text(text)
    assert cause in here.fail(*COMPILE)
    assert cause in here.fail(*COMPILE, "--decoder=rows")
    assert cause in here.fail(*COMPILE, "--decoder=rtdetr")


def test_a_dictionary_may_start_like_json_and_takes_no_numbers(here):
    here.model("""(float[1,3,1,7] x) => (float[1,3,7] y) {
        s = Constant<value_ints = [1, 3, 7]>() y = Reshape(x, s) }""")
    compiled = []
    for text in ('[\n"\n0\n#\n \n]\n', json.dumps([*'["0# ]'])):
        (here.path / "labels.txt").write_text(text)
        here.succeed(*COMPILE, "--decoder=text")
        compiled.append((here.path / "m.pipit").read_bytes())
    assert compiled[0] == compiled[1]
    (here.path / "labels.txt").write_text("".join(f"{c} {n}\n" for n, c in enumerate("abcdef")))
    assert "its lines are numbered" in here.fail(*COMPILE, "--decoder=text")
