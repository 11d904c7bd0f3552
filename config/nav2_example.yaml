# Lines to merge into your Nav2 parameters, checked against Nav2 Jazzy's source.
# This is no safety device: it misses movers, and sees nothing that stands. Keep your range sensors.

collision_monitor:
  ros__parameters:
    # obstacles falls silent when depth does. The monitor then stops the robot after this long.
    source_timeout: 1.0
    polygons: ["MoverAhead"]
    MoverAhead:
      type: "polygon"
      points: "[[1.2, 0.6], [1.2, -0.6], [-0.3, -0.6], [-0.3, 0.6]]"
      action_type: "slowdown"
      slowdown_ratio: 0.3
      min_points: 3
    observation_sources: ["movers"]
    movers:
      type: "pointcloud"
      topic: "/obstacles"
      # The default of 0.5 m would leave out most of a person's points.
      min_height: 0.0
      max_height: 2.0

local_costmap:
  local_costmap:
    ros__parameters:
      obstacle_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        # The movers only mark. A scan in the same layer must clear, or they leave trails.
        observation_sources: "scan movers"
        scan:
          topic: "/scan"
          data_type: "LaserScan"
          max_obstacle_height: 2.0
          marking: true
          clearing: true
          inf_is_valid: true
          raytrace_max_range: 6.0
        movers:
          topic: "/obstacles"
          data_type: "PointCloud2"
          # Ranges count from this frame. Without it they would count from odom's origin.
          sensor_frame: "base_link"
          # The default of 0 would leave out every point.
          max_obstacle_height: 2.0
          obstacle_max_range: 5.0
          marking: true
          clearing: false
