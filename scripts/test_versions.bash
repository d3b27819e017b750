#!/usr/bin/env bash
# Installs the built wheel beside one set of requirements/versions/, and runs the ROS-free tests that
# are not marked slow on it, from outside the checkout. `make test-on-humble` calls it as:
#   bash scripts/test_versions.bash humble [test/io ...]
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
name=${1:?name a file in requirements/versions}
pins="$root/requirements/versions/$name.txt"
work="$root/.build/versions/$name"
shift
[ $# -gt 0 ] || set -- test
python=$(sed -n '1s/^# //p' "$pins")
unset PYTHONPATH LD_LIBRARY_PATH

uv() { "$root/.build/uv/bin/uv" --quiet "$@"; }

# Keeps the outcome in one line, which `make test` repeats at its end.
conclude() { echo "$name: $*" | tee "$work/outcome"; }

rm -rf "$work"
mkdir -p "$work/source"
# PYENV_VERSION lets pyenv find the interpreter, and means nothing without pyenv.
if ! interpreter=$(PYENV_VERSION=${python#python} "$python" -c 'import sys; print(sys.executable)' 2>/dev/null); then
  if [ -n "${REQUIRE_PYTHONS:-}" ]; then
    conclude "FAILED, since $python is not on PATH"
    exit 1
  fi
  conclude "SKIPPED, since $python is not on PATH"
  exit 0
fi

# From a copy, since setuptools leaves build/ behind and would pack stale files from it.
cp -r bayes_color config msg requirements setup.py pyproject.toml README.md LICENSE "$work/source"
cd "$work"
uv venv --python "$interpreter" venv
source venv/bin/activate
uv build --wheel --python "$interpreter" --out-dir wheel source
# As in a workspace: the system's packages come first, and only those that are too old are replaced.
uv pip install --requirement "$pins" pytest pytest-timeout
uv pip install --constraint <(grep -E '^(numpy|opencv)' "$pins") wheel/*.whl
versions=$(python -c 'import platform, cv2, numba, numpy; print(f"Python {platform.python_version()},",
  f"NumPy {numpy.__version__}, OpenCV {cv2.__version__}, Numba {numba.__version__}")')

# The first test that needs a kernel compiles it, perhaps with a small share of a core.
status=0 chosen='not slow and not browser'
if [ "$name" = newest ]; then
  chosen='not slow'
  uv pip install playwright
fi
pytest --quiet -p no:cacheprovider --timeout 900 -m "$chosen" \
  --ignore "$root/test/ros" "${@/#/$root/}" >pytest.log 2>&1 || status=$?
[ $status -eq 0 ] || cat pytest.log
conclude "$versions: $(tail -n 1 pytest.log)"
exit $status
