# All that Nav2 needs to start a small differential-drive robot, on Humble, Jazzy and Kilted. What
# is left out keeps Nav2's default, since the defaults follow each release's names for plugins.
amcl:
  ros__parameters: {use_sim_time: false}
map_server:
  ros__parameters: {use_sim_time: false, yaml_filename: ""}
map_saver:
  ros__parameters: {use_sim_time: false}
bt_navigator:
  ros__parameters: {use_sim_time: false}
bt_navigator_navigate_to_pose_rclcpp_node:
  ros__parameters: {use_sim_time: false}
bt_navigator_navigate_through_poses_rclcpp_node:
  ros__parameters: {use_sim_time: false}
planner_server:
  ros__parameters: {use_sim_time: false}
smoother_server:
  ros__parameters: {use_sim_time: false}
behavior_server:
  ros__parameters: {use_sim_time: false}
waypoint_follower:
  ros__parameters: {use_sim_time: false}
controller_server:
  ros__parameters:
    use_sim_time: false
    failure_tolerance: 0.3
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: dwb_core::DWBLocalPlanner
      max_vel_x: 0.4
      max_speed_xy: 0.4
      max_vel_theta: 1.0
      acc_lim_x: 2.0
      acc_lim_theta: 3.0
      decel_lim_x: -2.0
      decel_lim_theta: -3.0
      critics: [RotateToGoal, Oscillation, BaseObstacle, PathAlign, PathDist, GoalDist]
      BaseObstacle: {scale: 0.02}
      RotateToGoal: {scale: 30.0}
      PathAlign: {scale: 30.0}
      PathDist: {scale: 30.0}
      GoalDist: {scale: 25.0}
velocity_smoother:
  ros__parameters: {use_sim_time: false}
local_costmap:
  local_costmap:
    ros__parameters:
      use_sim_time: false
      global_frame: odom
      rolling_window: true
      resolution: 0.05
      robot_radius: 0.3
      plugins: [lidar_layer, inflation_layer]
      lidar_layer: &lidar
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -1000.0
        observation_sources: scan
        scan:
          topic: /scan
          clearing: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 2.0
      inflation_layer: &inflation
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.7
        cost_scaling_factor: 3.0
global_costmap:
  global_costmap:
    ros__parameters:
      use_sim_time: false
      global_frame: map
      update_frequency: 1.0
      track_unknown_space: true
      resolution: 0.05
      robot_radius: 0.3
      plugins: [static_layer, lidar_layer, inflation_layer]
      static_layer: {plugin: "nav2_costmap_2d::StaticLayer"}
      lidar_layer: *lidar
      inflation_layer: *inflation
collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    polygons: [approach]
    approach: {type: polygon, action_type: approach, footprint_topic: local_costmap/published_footprint}
# Nav2 starts this server from Jazzy on, and it refuses to run without a plugin.
docking_server:
  ros__parameters:
    dock_plugins: [dock]
    dock: {plugin: "opennav_docking::SimpleChargingDock"}
