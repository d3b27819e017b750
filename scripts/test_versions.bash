#!/usr/bin/env bash
# Installs the built wheel beside one set of requirements/versions/, and runs the quick ROS-free
# tests on it from outside the checkout. After `make build`:
#   bash scripts/test_versions.bash humble [test/io ...]
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
pins="$root/requirements/versions/${1:?name a file in requirements/versions}.txt"
work="$root/.build/versions/$1"
pip=("$root/.build/${ROS_DISTRO:-wheels}/venv/bin/python" -m pip --disable-pip-version-check --quiet)
shift
[ $# -gt 0 ] || set -- test
python=$(sed -n '1s/^# //p' "$pins")
unset PYTHONPATH LD_LIBRARY_PATH

rm -rf "$work/source" "$work/wheel"
mkdir -p "$work/source"
# PYENV_VERSION lets pyenv find the interpreter, and means nothing without pyenv.
PYENV_VERSION=${python#python} "$python" -m venv --without-pip "$work/venv" ||
  { echo "SKIPPED $pins: it needs $python on PATH." >&2; exit 0; }
# From a copy, since setuptools leaves build/ behind and would pack stale files from it.
cp -r bayes_color config msg requirements setup.py pyproject.toml README.md LICENSE "$work/source"
"${pip[@]}" wheel --no-deps --wheel-dir "$work/wheel" "$work/source"
pip+=(--python "$work/venv/bin/python")
"${pip[@]}" install --no-compile -c "$pins" "$work"/wheel/*.whl pytest pytest-timeout
"${pip[@]}" install --no-deps --force-reinstall "$work"/wheel/*.whl

cd "$work"
source venv/bin/activate
python -c 'import sys, cv2, numpy; print("Python", sys.version.split()[0], "NumPy", numpy.__version__, "OpenCV", cv2.__version__)'
pytest --quiet -p no:cacheprovider -m 'not slow' --ignore "$root/test/ros" "${@/#/$root/}"
