# Source this after `make build`: it gives a shell with the package, its messages, the
# bayes-color command and the test tools. A sourced ROS 2 has a build of its own.
_bayes_color_build="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.build/${ROS_DISTRO:-wheels}"
if [ ! -f "$_bayes_color_build/install/local_setup.bash" ]; then
  echo "bayes_color is not built for ${ROS_DISTRO:-the ROS 2 wheels}: run 'make build'." >&2
  return 1
fi
# Neither this nor colcon's script below can run under `set -u`.
_bayes_color_flags=$-
set +u
source "$_bayes_color_build/venv/bin/activate"
[ -n "$ROS_DISTRO" ] || export AMENT_PREFIX_PATH="$VIRTUAL_ENV${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
source "$_bayes_color_build/install/local_setup.bash"
# Packages are installed without bytecode, and would otherwise be compiled at every start.
unset PYTHONDONTWRITEBYTECODE
[[ $_bayes_color_flags != *u* ]] || set -u
unset _bayes_color_build _bayes_color_flags
