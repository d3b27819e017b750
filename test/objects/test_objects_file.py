import pytest

from bayes_color.errors import InputError
from bayes_color.io import load_objects, save_objects
from bayes_color.objects import ObjectFinder


@pytest.fixture
def example(code_blocks):
    return code_blocks("docs/objects.md", "yaml")[0]


def test_a_saved_database_comes_back_the_same(database, tmp_path):
    save_objects(tmp_path / "objects.yaml", database)
    assert load_objects(tmp_path / "objects.yaml") == database


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manuals_example_finds_its_object(studio, example, tmp_path, encoding):
    (tmp_path / "typed.yaml").write_bytes(example.replace("\n", "\r\n\r\n").encode(encoding))
    finder = ObjectFinder(load_objects(tmp_path / "typed.yaml"))
    found = finder.find(studio.shoot([("flag", (100, 80, 90, 60))], "tungsten"))
    assert [detection.name for detection in found.detections] == ["flag"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 2", "version: 3", "version 3"),
        ("bayes_color/objects", "bayes_color/camera", "not a bayes_color objects file"),
        ("[noon, tungsten]", "[noon]", "'tungsten': add it to illuminants"),
        ("[noon, tungsten]", "[noon, tungsten, noon]", "listed 2 times"),
        ("[0.07, 0.17,", "[0.87, 0.17,", "cannot exceed 1"),
        ("[0.07,", "[.nan,", "vertices.noon"),
        ("share:", "shear:", "shear"),
        ("objects:\n", "objects: [\n", "not valid YAML"),
    ],
)
def test_a_slip_of_the_editor_is_named(example, tmp_path, old, new, message):
    assert old in example
    (tmp_path / "typed.yaml").write_text(example.replace(old, new))
    with pytest.raises(InputError, match=f"typed.yaml.*{message}"):
        load_objects(tmp_path / "typed.yaml")


def test_the_manuals_python(
    code_blocks, studio, database, still_life, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    save_objects("objects.yaml", database)
    exec(
        code_blocks("docs/objects.md", "python")[0],
        {"photo": studio.photo(studio.albedo(still_life.things))},
    )
    assert capsys.readouterr().out.count("flag") == 2
