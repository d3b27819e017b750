#!/usr/bin/env bash
# Makes a virtual environment and builds the package, both under .build/. Needs no sudo.
set -euo pipefail
cd "$(dirname "$0")/.."
build="$PWD/.build/${ROS_DISTRO:-wheels}"
venv="$build/venv"
python="${PYTHON:-python3}"

fail() {
  echo "Cannot set up bayes_color: $*" >&2
  exit 1
}

check_tools() {
  local missing=()
  for tool in "${CC:-cc}" "${CXX:-c++}" cmake "$python"; do
    command -v "$tool" >/dev/null || missing+=("$tool")
  done
  [ ${#missing[@]} -eq 0 ] || fail "missing ${missing[*]}. Building the messages needs a C and" \
    "C++ compiler, cmake and Python (Debian, Ubuntu: apt install build-essential cmake python3)."
  "$python" -c 'import ensurepip' 2>/dev/null || fail "missing Python's venv (apt install python3-venv)."
  [ -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ] ||
    fail "missing Python's headers (apt install python3-dev)."
}

# Most modules are never imported, and Python compiles the others when they first are.
pip_install() {
  "$venv/bin/python" -m pip install --disable-pip-version-check --progress-bar off --no-compile \
    -r requirements/tools.txt "$@" >"$build/pip.log" 2>&1 ||
    { tail -n 20 "$build/pip.log" >&2; fail "pip failed; its log is $build/pip.log"; }
}

install_beside_sourced_ros() {
  "$python" -c 'import rclpy, cv_bridge' ||
    fail "ROS_DISTRO is $ROS_DISTRO, but $python lacks rclpy or cv_bridge" \
      "(apt install ros-$ROS_DISTRO-cv-bridge)."
  "$python" -m venv --system-site-packages "$venv"
  # ROS's compiled modules were built against the system's NumPy and OpenCV, so both stay.
  # Only Humble's NumPy is too old for ONNX Runtime: it gives way to the newest that its SciPy takes.
  "$python" -c 'import numpy; print("numpy==" + max(numpy.__version__, "1.24.4"))' >"$build/system.txt"
  pip_install -c "$build/system.txt" -r <(grep -v '^opencv' requirements/library.txt) \
    colcon-common-extensions
  # The system's own pytest or mypy would run outside this environment.
  pip_install --ignore-installed --no-deps
}

install_ros_wheels() {
  [ "$(uname -sm)" = "Linux x86_64" ] &&
    "$python" -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' ||
    fail "no ROS 2 is sourced, and its wheels need Linux x86-64 with Python 3.11 or 3.12." \
      "Source your ROS 2's setup.bash, or set PYTHON=python3.12."
  "$python" -m venv "$venv"
  pip_install -c requirements/lock.txt -r requirements/library.txt -r requirements/ros-wheels.txt
  # The wheels' CMake files name the include folders of the machine that built them.
  local python_headers numpy_headers
  python_headers="$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')"
  numpy_headers="$("$venv/bin/python" -c 'import numpy; print(numpy.get_include())')"
  sed -i -E -e "s|/opt/python/[^;\"]*/numpy/_?core/include|$numpy_headers|g" \
    -e "s|/opt/python/[^;\"/]*/include/python3\.[0-9]+|$python_headers|g" "$venv"/share/*/cmake/*.cmake
}

build_package() {
  if [ -z "${ROS_DISTRO:-}" ]; then
    export AMENT_PREFIX_PATH="$venv" CMAKE_PREFIX_PATH="$venv"
  fi
  # CMake refuses include folders below the source folder, where our NumPy lies: build from links.
  rm -rf "$build/src"
  mkdir -p "$build/src"
  cp -rs "$PWD"/{CMakeLists.txt,package.xml,bayes_color,config,launch,msg,scripts,srv} "$build/src"
  [ ! -d "$build/install" ] || find "$build/install" -xtype l -delete
  PATH="$venv/bin:$PATH" "$venv/bin/python" -m colcon --log-base "$build/log" \
    --log-level error build \
    --paths "$build/src" --build-base "$build/build" --install-base "$build/install" --symlink-install \
    --cmake-args -DPython3_EXECUTABLE="$venv/bin/python" -DBUILD_TESTING=OFF -Wno-dev
}

compile_kernels() {
  source scripts/env.bash
  find bayes_color "$build/install" -name '*.nb[ic]' -delete
  # From the top folder, Python would take the source for the built package.
  (cd "$build" && python -m bayes_color.precompile)
}

# The tests run with no network, so the weights have to be in the cache by then.
fetch_backbone() {
  "$venv/bin/python" -c 'from bayes_color.appearance import weights; weights.load_backbone(weights.DEFAULT)' \
    >"$build/backbone.log" 2>&1 ||
    echo "No backbone (see $build/backbone.log): teaching goes by colour alone, and its tests skip."
}

# Runs a step unless it has already succeeded with the same inputs, which come on standard input.
once() {
  local stamp="$build/$1.done" inputs
  inputs="$PWD $(sha256sum)"
  [ "$(cat "$stamp" 2>/dev/null)" != "$inputs" ] || return 0
  echo "$2"
  rm -f "$stamp"
  "$1"
  echo "$inputs" >"$stamp"
}

check_tools
mkdir -p "$build"
touch .build/COLCON_IGNORE
if [ -n "${ROS_DISTRO:-}" ]; then
  once install_beside_sourced_ros "Installing Python packages beside ROS 2 $ROS_DISTRO..." \
    < <(cat requirements/*.txt)
else
  once install_ros_wheels "Installing ROS 2 and Python packages (about two minutes)..." \
    < <(cat requirements/*.txt)
fi
once fetch_backbone "Fetching the backbone's weights (22 MB)..." <requirements/library.txt
# Sources are installed as links, so only a new file or a changed interface needs a build.
once build_package "Building bayes_color..." < <(
  cat CMakeLists.txt package.xml scripts/executable.in msg/* srv/* requirements/*.txt
  find bayes_color config launch -name __pycache__ -prune -o -type f -print | sort
)
once compile_kernels "Compiling kernels (about a minute)..." < <(
  grep -rl --include='*.py' 'bayes_color.kernels' bayes_color | sort | xargs cat requirements/*.txt
)
