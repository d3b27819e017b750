#!/usr/bin/env bash
# Installs bayes_color in a ROS 2 workspace. Run it in the workspace's top folder, with ROS 2 sourced
# and after rosdep. Its arguments go to `colcon build`. Needs no sudo.
set -euo pipefail
[ -n "${ROS_DISTRO:-}" ] || { echo "Source your ROS 2's setup.bash first." >&2; exit 1; }
source "$(dirname "$0")/environment.bash"
[[ $root == "$PWD"/* ]] || fail "run this in the top folder of the workspace that holds $root."

once fetch_backbone "Fetching the backbone's weights (22 MB)..." <"$root/requirements/library.txt"
# CMake looks for the environment when it configures, so it has to do that again.
colcon build --packages-select bayes_color --cmake-force-configure "$@"

echo "Compiling kernels (about a minute)..."
set +u
source install/local_setup.bash
"$venv/bin/python" -m bayes_color.precompile
echo "Done. Source install/setup.bash, and launch."
