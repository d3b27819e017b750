import pytest

from bayes_color._native import kernels

FILES = {
    "a/kernel.py": "from bayes_color.b.c import (\n    tables,\n)\nfrom bayes_color.c import X\n",
    "b/c/tables.py": "from bayes_color.limits import SIZE\n",
    "c/__init__.py": "X = 1\n",
    "limits.py": "SIZE = 1\n",
    "unrelated.py": "Y = 1\n",
}


@pytest.mark.parametrize("edited", FILES)
def test_the_digest_follows_every_import_and_nothing_else(tmp_path, edited):
    digests = []
    for package in (tmp_path / "before", tmp_path / "after"):
        for name, text in FILES.items():
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_text(
                text + "Z = 2\n" * (package.name == "after" and name == edited)
            )
        digests.append(kernels.source_digest(package / "a/kernel.py", package))
    assert (digests[0] == digests[1]) == (edited == "unrelated.py")
