#!/usr/bin/env bash
# Makes a virtual environment and builds the package, both under .build/. Needs no sudo.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/environment.bash

install_tools() {
  "$python" -c 'import cv_bridge' || fail "the tests need cv_bridge (apt install ros-$ROS_DISTRO-cv-bridge)."
  pip_install -c "$build/system.txt" -r requirements/tools.txt colcon-common-extensions
  # The system's own pytest or mypy would run outside this environment.
  pip_install --ignore-installed --no-deps -r requirements/tools.txt
}

install_ros_wheels() {
  [ "$(uname -sm)" = "Linux x86_64" ] &&
    "$python" -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' ||
    fail "no ROS 2 is sourced, and its wheels need Linux x86-64 with Python 3.11 or 3.12." \
      "Source your ROS 2's setup.bash, or set PYTHON=python3.12."
  "$python" -m venv "$venv"
  pip_install -c requirements/lock.txt -r requirements/library.txt -r requirements/tools.txt \
    -r requirements/ros-wheels.txt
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

if [ -n "${ROS_DISTRO:-}" ]; then
  once install_tools "Installing the test tools..." < <(cat requirements/*.txt)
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
  grep -rl --include='*.py' 'bayes_color._native.kernels' bayes_color | sort | xargs cat requirements/*.txt
)
