cmake_minimum_required(VERSION 3.16)
project(bayes_color)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs)

# The generator has already called ament_python_install_package for this name, and a second call
# fails, so the modules are installed beside the generated ones.
set(python_package "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY bayes_color/ DESTINATION "${python_package}" PATTERN "__pycache__" EXCLUDE
  PATTERN "*.pyc" EXCLUDE PATTERN "*.nbi" EXCLUDE PATTERN "*.nbc" EXCLUDE)
install(DIRECTORY msg config/profiles DESTINATION "${python_package}/share")
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

# The programs run in the environment that scripts/install.bash makes, or else in the one on PATH.
set(interpreter "${PROJECT_SOURCE_DIR}/.build/$ENV{ROS_DISTRO}/venv/bin/python3")
if(NOT EXISTS "${interpreter}")
  set(interpreter python3)
endif()
string(REPLACE "'" "'\"'\"'" interpreter "${interpreter}")

function(install_executable name module)
  set(script "${PROJECT_BINARY_DIR}/executables/${name}")
  configure_file(scripts/executable.in "${script}" @ONLY)
  foreach(destination ${ARGN})
    install(PROGRAMS "${script}" DESTINATION "${destination}")
  endforeach()
endfunction()

foreach(node camera hdr recognition ground pipeline)
  install_executable(${node}_node ros.nodes.${node} lib/${PROJECT_NAME} bin)
endforeach()
install_executable(bag_tool ros.nodes.bag_tool lib/${PROJECT_NAME})
install_executable(bayes-color cli.main lib/${PROJECT_NAME} bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
