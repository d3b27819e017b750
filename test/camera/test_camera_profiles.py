import numpy as np
import pydantic
import pytest

from bayes_color.camera import CameraSettings
from bayes_color.errors import InputError
from bayes_color.io.profile_file import load_profile, save_profile, shipped_profiles

HEADER = "format: bayes_color/profile\nversion: 1\nname: Mine\n"


def test_the_shipped_profiles_hold_the_manuals_values():
    assert set(shipped_profiles()) == {"evi-330", "evi-d30", "evi-d31", "evi-d70", "uvc"}
    d30, d31, d70 = map(load_profile, ["evi-d30", "EVI_D31", "evi-d70"])
    assert (d30.shutter[0x11], d70.shutter[0x11]) == (1000, 2000)
    assert {code: n for code, n in d31.shutter.items() if n != d30.shutter[code]} == {0: 50, 5: 120}
    assert (d30.iris[0x11], d70.iris[0x10], d30.gain[1], d70.gain[0x0A]) == (1.8, 1.6, 0, 18)


def test_the_default_is_the_evi_330_and_says_that_its_tables_are_assumed():
    assert load_profile(CameraSettings().profile).assumed == ("shutter", "iris", "gain")


@pytest.mark.parametrize("name", ["evi-330", "evi-d31", "evi-d70"])
def test_any_number_of_exposures_is_spread_over_the_whole_range(name):
    profile = load_profile(name)
    codes = profile.shutter_codes(0.02)
    for count in range(2, 40):
        speeds = np.array([profile.shutter[code] for code in profile.spread(codes, count)])
        steps = np.log2(speeds[:-1] / speeds[1:])
        assert len(speeds) == min(count, len(codes))
        assert speeds[0] == 10000 and speeds[-1] in (50, 60)
        assert steps.min() > 0.13 and steps.max() < steps.mean() + 0.55


def test_a_users_file_is_read_and_survives_saving(tmp_path):
    (tmp_path / "a.yaml").write_text(HEADER + "shutter: {0x0A: 60, 11: 500, '0x1b': 4000}\n")
    profile = load_profile(tmp_path / "a.yaml")
    assert profile.shutter == {10: 60, 11: 500, 27: 4000}
    save_profile(tmp_path / "b.yaml", profile)
    assert load_profile(tmp_path / "b.yaml") == profile


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + "shutter: {1A: 60, 1B: 500}", "hexadecimal as 0x1B"),
        (HEADER + "shutter: {1: 0.0167, 2: 0.001}", "shutter.1"),
        (HEADER + "shutter: {1: 60, 2: 60}", "two different speeds"),
        (HEADER + "shutter: {1: 60, 2: .nan}", "shutter.2"),
        (HEADER + "shutter: {1: 60, 2: 500}\nirs: {1: 2}", "irs"),
        (HEADER.replace("1", "2"), "version 2"),
        ("format: bayes_color/camera\nversion: 1", "not a bayes_color profile"),
        ("{", "not valid YAML"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml.*{words}"):
        load_profile(tmp_path / "mine.yaml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="evi-d70, uvc"):
        load_profile("evi-999")


@pytest.mark.parametrize(
    "wrong", [{"schedule": "hourly"}, {"exposures": 1}, {"interval": float("nan")}, {"prot": "x"}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(pydantic.ValidationError):
        CameraSettings(**wrong)
