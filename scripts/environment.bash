# What setup.bash and install.bash share: a virtual environment under .build/, and steps that run once.
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
build="$root/.build/${ROS_DISTRO:-wheels}"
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
    "$@" >"$build/pip.log" 2>&1 ||
    { tail -n 20 "$build/pip.log" >&2; fail "pip failed; its log is $build/pip.log"; }
}

install_beside_sourced_ros() {
  "$python" -c 'import rclpy, cv2' ||
    fail "ROS_DISTRO is $ROS_DISTRO, but $python lacks rclpy or OpenCV. Run rosdep first, and" \
      "leave any other virtual environment."
  "$python" -m venv --system-site-packages "$venv"
  # ROS's compiled modules were built against the system's NumPy and OpenCV, so both stay.
  # Only Humble's NumPy is too old for ONNX Runtime: it gives way to the newest that its SciPy takes.
  "$python" -c 'import numpy; print("numpy==" + max(numpy.__version__, "1.24.4"))' >"$build/system.txt"
  pip_install -c "$build/system.txt" -r <(grep -v '^opencv' "$root/requirements/library.txt")
}

# Tests and robots may have no network, so the weights are fetched beforehand.
fetch_backbone() {
  PYTHONPATH="$root" "$venv/bin/python" -c 'from bayes_color.appearance import weights; weights.load_backbone(weights.DEFAULT)' \
    >"$build/backbone.log" 2>&1 ||
    echo "No backbone (see $build/backbone.log): teaching goes by colour alone."
}

# Runs a step unless it has already succeeded with the same inputs, which come on standard input.
once() {
  local stamp="$build/$1.done" inputs
  inputs="$root $(sha256sum)"
  [ "$(cat "$stamp" 2>/dev/null)" != "$inputs" ] || return 0
  echo "$2"
  rm -f "$stamp"
  "$1"
  echo "$inputs" >"$stamp"
}

check_tools
mkdir -p "$build"
touch "$root/.build/COLCON_IGNORE"
if [ -n "${ROS_DISTRO:-}" ]; then
  once install_beside_sourced_ros "Installing Python packages beside ROS 2 $ROS_DISTRO..." \
    <"$root/requirements/library.txt"
fi
