# bayes_color as a stock obstacle layer. Merge this into your Nav2 parameters.
local_costmap:
  local_costmap:
    ros__parameters:
      # A layer of its own, after the lidar's: a layer's rays clear only that layer's marks.
      plugins: ["obstacle_layer", "colour_layer", "inflation_layer"]
      colour_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        enabled: true
        combination_method: 1  # maximum: our free space never lowers another layer's cost
        observation_sources: colour_obstacles colour_free
        colour_obstacles:
          topic: /ground/obstacles
          data_type: "PointCloud2"
          marking: true
          clearing: false
          # Seconds. The cloud stops when the node dies or is blind; the layer then goes stale.
          expected_update_rate: 1.0
          # The default limits of 0.0 would discard every point. Ours are 0.1 m above the ground.
          min_obstacle_height: -0.5
          max_obstacle_height: 1.0
          obstacle_max_range: 5.0
        colour_free:
          topic: /ground/free
          data_type: "PointCloud2"
          marking: false
          clearing: true
          min_obstacle_height: -0.5
          max_obstacle_height: 1.0
          raytrace_max_range: 5.5
          # At least ground_node's "blind range" in /diagnostics, or rays would erase a mark that
          # has passed below the camera's view.
          raytrace_min_range: 1.5
