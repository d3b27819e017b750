"""Builds the library and the command without ROS. colcon uses CMakeLists.txt instead."""

from setuptools import find_packages, setup

# The wheel carries the interface definitions and camera profiles inside the package.
DATA_FOLDERS = {
    "bayes_color.share.msg": "msg",
    "bayes_color.share.profiles": "config/profiles",
}

setup(
    packages=[*find_packages(include=["bayes_color*"]), *DATA_FOLDERS],
    package_dir=DATA_FOLDERS,
    package_data={"": ["*.msg", "*.pyi", "py.typed", "*.yaml", "*.html", "*.css", "static/*"]},
)
