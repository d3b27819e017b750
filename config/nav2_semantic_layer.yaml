# bayes_color in kiwicampus/semantic_segmentation_layer, which gives each material its own cost.
# Merge this into your Nav2 parameters, and name your scene's materials below.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["obstacle_layer", "colour_layer", "colour_watchdog", "inflation_layer"]
      colour_layer:
        plugin: "semantic_segmentation_layer::SemanticSegmentationLayer"
        enabled: true
        combination_method: 1  # maximum: our free space never lowers another layer's cost
        use_approximate_time_sync: false  # our stamps are equal
        observation_sources: colour
        colour:
          segmentation_topic: /labels/materials
          confidence_topic: /labels/confidence
          labels_topic: /label_info
          pointcloud_topic: /ground/points
          use_cost_selection: true  # an obstacle wins a cell that it shares with road
          min_obstacle_distance: 0.3
          max_obstacle_distance: 5.0
          tile_map_decay_time: 2.0
          class_types: ["drivable", "danger"]
          drivable:
            classes: ["pavement"]
            base_cost: 0
            max_cost: 0
            mark_confidence: 0
            samples_to_max_cost: 0
            dominant_priority: false
          danger:
            classes: ["unknown", "vegetation"]
            base_cost: 254
            max_cost: 254
            mark_confidence: 0
            samples_to_max_cost: 0
            dominant_priority: true
      # The semantic layer never goes stale, whatever its expected_update_rate. This layer marks
      # nothing (no point is that high), but goes stale when the node dies or is blind.
      colour_watchdog:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        enabled: true
        combination_method: 1
        footprint_clearing_enabled: false
        observation_sources: colour_obstacles
        colour_obstacles:
          topic: /ground/obstacles
          data_type: "PointCloud2"
          marking: true
          clearing: false
          expected_update_rate: 1.0
          min_obstacle_height: 100.0
          max_obstacle_height: 100.0
