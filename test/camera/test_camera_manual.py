import pytest

from bayes_color.io.profile_file import load_profile


def test_the_manuals_profile_loads(code_blocks, tmp_path):
    (tmp_path / "mine.yaml").write_text(code_blocks("docs/camera.md", "yaml")[0])
    assert load_profile(tmp_path / "mine.yaml").shutter[3] == 4000


@pytest.mark.slow
def test_the_manuals_rig_takes_a_bracket(code_blocks):
    names = {}
    exec("".join(code_blocks("docs/camera.md", "python")), names)
    assert len(names["brackets"][0]) == 14
