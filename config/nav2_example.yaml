# Lines to merge into Nav2 Jazzy's stock parameters. See docs/mobile-robot.md, also for Humble.
# This is no safety device: it misses movers, and sees nothing that stands. Keep your range sensors.
#
# A YAML list replaces the one before it. The three lists below therefore repeat Nav2's stock
# entries. If yours differ, keep yours and add MoverAhead, movers and mover_layer to them.

collision_monitor:
  ros__parameters:
    polygons: ["FootprintApproach", "MoverAhead"]
    MoverAhead:
      type: "polygon"
      points: "[[1.2, 0.6], [1.2, -0.6], [-0.3, -0.6], [-0.3, 0.6]]"
      action_type: "slowdown"
      slowdown_ratio: 0.3
      min_points: 3
      # Without this, the scan would slow the robot beside every wall.
      sources_names: ["movers"]
    observation_sources: ["scan", "movers"]
    movers:
      type: "pointcloud"
      topic: "obstacles"
      # obstacles stops while no mover could be seen. The monitor stops the robot after this long.
      source_timeout: 1.0
      # The default of 0.5 m would leave out most of a person's points.
      min_height: 0.0
      max_height: 2.0

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["voxel_layer", "mover_layer", "inflation_layer"]
      # A flat layer of its own: in the voxel layer, a level scan could not clear points above it.
      mover_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        observation_sources: "scan movers"
        # The scan only clears here. Without it, movers would leave trails.
        scan:
          topic: "/scan"
          data_type: "LaserScan"
          max_obstacle_height: 2.0
          marking: false
          clearing: true
          inf_is_valid: true
          raytrace_max_range: 6.0
        movers:
          topic: "/obstacles"
          data_type: "PointCloud2"
          # In seconds. After so long without a cloud the costmap is stale, and the controller waits.
          expected_update_rate: 1.0
          # Ranges count from this frame. Without it they would count from odom's origin.
          sensor_frame: "base_link"
          # The default of 0 would leave out every point.
          max_obstacle_height: 2.0
          obstacle_max_range: 5.0
          marking: true
          clearing: false
