# Every parameter of movdet_ros, at its default. Copy this file, or only the lines that you
# change, and pass it as params_file:= to the launch file or as --params to movdet.

/**/detector:
  ros__parameters:
    # Where networks run; auto takes CUDA when present. (auto, cpu, cuda or cuda:N)
    device: "auto"
    # auto takes fewer bits where they are faster: 8 for the default network on a CPU. (one of
    # auto, float32)
    precision: "auto"
    # CPU threads of the networks; 0: up to 4 cores, or torch's own setting. (0 to 64)
    threads: 0
    # Where motion does not count: 'x y w h' in shares of the frame, several joined by ';'.
    ignore_regions: ""
    # Least time between key frames, unless something is fast. (0 to 2 s)
    key_interval: 0.075
    # default runs on two cores; accurate wants a GPU; paper is the paper. (one of default,
    # accurate, paper)
    preset: "default"
    # A file that `make train` wrote, in place of the preset's own.
    weights: ""
    # Higher finds fainter motion, and more false alarms. (0 to 1)
    sensitivity: 0.5
    # Smallest target: sqrt(box area / frame area). (0 to 1)
    min_size: 0.015
    # Largest target: sqrt(box area / frame area). (0 to 1)
    max_size: 1.0
    # Most boxes per frame. (1 to 200)
    max_detections: 100
    # The working size grows by this while most movers are tiny; 1: never. (1 to 3)
    small_mover_zoom: 1.5
    # How long the background model remembers; 0 turns it off. (0 to 3600 s)
    background_memory: 20.0
    # How far the mask reaches beyond the movers. (0 to 500 px)
    mask_margin: 0
    # Largest gap between image and depth stamps. (0 to 1 s)
    depth_tolerance: 0.05
    # The images are rectified: use camera_info's P, not K and D.
    rectified: false
    # The fixed tf frame for positions and velocities.
    world_frame: "odom"
    # Configure and activate at start, without a lifecycle manager.
    autostart: true
    # auto takes image, or image/compressed if raw frames are missing or mostly lost. (one of
    # auto, raw, compressed)
    transport: "auto"
    # Of the image subscription; auto matches the camera. (one of auto, reliable, best_effort)
    reliability: "auto"
    # Time without frames before diagnostics say so. (0.1 to 3600 s)
    input_timeout: 2.0
    # Time per frame above which diagnostics warn. (0.001 to 60 s)
    latency_limit: 0.25
    paper:
      # What is differenced in Eq. 1. (raw, hog, layer3, layer14 or conv5_3, or several joined by +)
      features: "layer14"
      # Larger frames are shrunk to this. (64 to 2048 px)
      longest_side: 400
      # The moving area's share of the largest difference. (0.05 to 1)
      threshold: 0.8
      # Use the colour probability map (CPC).
      colour: true
      # Use the location probability map (LPC).
      location: true
      # Width of the location map, in frame sizes. (0.01 to 2)
      location_sigma: 0.2
      # Optimise the box (SGD).
      optimise: true
      # Lambda of Eq. 13. (0 to 20)
      size_reward: 2.0
      # Learning rate of Eq. 9-12. (0 to 10000)
      ascent_rate: 100.0
      # Step of the finite differences. (0.5 to 64 px)
      disturbance: 4.0
      # Most gradient steps. (0 to 10000)
      iterations: 100

/**/tracker:
  ros__parameters:
    # Where networks run; auto takes CUDA when present. (auto, cpu, cuda or cuda:N)
    device: "auto"
    # auto takes fewer bits where they are faster: 8 for the default network on a CPU. (one of
    # auto, float32)
    precision: "auto"
    # CPU threads of the networks; 0: up to 4 cores, or torch's own setting. (0 to 64)
    threads: 0
    # The filter and its parts: -o occlusion gate, -d deformation gate, -m motion assist.
    # (default, kcf, dsst, hcft, ccot or eco, then any of -o, -d, -m)
    tracker: "default"
    # Polygons: 'name: x y, x y, x y' in shares of the frame, several joined by ';'.
    zones: ""
    # Lines whose crossings count: 'name: x y, x y', written as zones are.
    lines: ""
    # Most tracks at one time. (1 to 200)
    max_tracks: 50
    # Follow one target only; a user's box replaces it.
    single_target: false
    # If false, only users' boxes start tracks.
    start_from_detections: true
    # While detections size a track's box, the box head is skipped.
    size_from_detections: true
    # With size_from_detections, such tracks use this share of eco.cells, to save time. (0.5 to 1)
    detected_resolution: 0.8
    # Detections below this score are ignored. (0 to 1)
    min_score: 0.0
    # How long clear motion must persist; faint motion needs longer. (0 to 10 s)
    confirm_time: 0.075
    # How far, in its own sizes, a target must travel first; 0 admits still ones. (0 to 10)
    confirm_travel: 0.06
    # Also report the `objects` that have never moved.
    report_standing: false
    # How long a target that has stopped is kept. (0 to 86400 s)
    hold_time: 10.0
    # How long a hidden target is searched for. (0 to 600 s)
    lost_time: 2.5
    # The same for a target that you started or selected. (0 to 86400 s)
    chosen_lost_time: 300.0
    # How late a detection may come and still count. (0 to 10 s)
    buffer_time: 1.0
    # Where motion does not count: 'x y w h' in shares of the frame, several joined by ';'.
    ignore_regions: ""
    # Least time between key frames, unless something is fast. (0 to 2 s)
    key_interval: 0.075
    # Largest gap between image and depth stamps. (0 to 1 s)
    depth_tolerance: 0.05
    # The images are rectified: use camera_info's P, not K and D.
    rectified: false
    # The fixed tf frame for positions and velocities.
    world_frame: "odom"
    # Configure and activate at start, without a lifecycle manager.
    autostart: true
    # auto takes image, or image/compressed if raw frames are missing or mostly lost. (one of
    # auto, raw, compressed)
    transport: "auto"
    # Of the image subscription; auto matches the camera. (one of auto, reliable, best_effort)
    reliability: "auto"
    # Time without frames before diagnostics say so. (0.1 to 3600 s)
    input_timeout: 2.0
    # Time per frame above which diagnostics warn. (0.001 to 60 s)
    latency_limit: 0.25
    # How long a frame may wait for its detections. (0 to 30 s)
    detection_wait: 0.1
    # The side of a square that `objects` are in, with the image centred; 0: none. (0 to 8192 px)
    objects_letterbox: 0
    # How far ahead obstacles sweeps each mover. (0 to 10 s)
    prediction_time: 1.0
    # A frame in which to draw the camera's markers upright while tf does not link the two.
    marker_frame: ""
    eco:
      # Side of the square window, in target sizes. (2 to 8)
      search_area: 4.0
      # HOG cells across the window: precision against time. (20 to 80)
      cells: 40
      # Weight of each new sample. (0.0001 to 0.5)
      learning_rate: 0.018
      # Width of the wanted peak, in target sizes. (0.01 to 1)
      label_sigma: 0.0625
      # Spatial regularisation at the target's edge. (0.0001 to 1)
      edge_penalty: 0.015
      # New samples that wait for one training. (1 to 20)
      samples_per_training: 4
      # Conjugate gradient steps in one training. (1 to 100)
      iterations: 5
      # Say of the colour histogram in the position. (0 to 0.9)
      colour_weight: 0.38
      # Share of a measured change of size that is taken. (0 to 1)
      scale_gain: 0.65
    kcf:
      # The window is the target times (1 + padding). (0.2 to 5)
      padding: 1.5
      # Ridge term, lambda. (1e-08 to 1)
      regularisation: 0.0001
      # Weight of each new sample. (0 to 1)
      learning_rate: 0.02
      # Width of the wanted peak, in target sizes. (0.01 to 1)
      label_sigma: 0.1
      # Width of the Gaussian kernel. (0.05 to 10)
      kernel_sigma: 0.5
    dsst:
      # The window is the target times (1 + padding). (0.2 to 5)
      padding: 1.0
      # Ridge term, lambda. (1e-08 to 1)
      regularisation: 0.01
      # Weight of each new sample. (0 to 1)
      learning_rate: 0.025
      # Width of the wanted peak, in target sizes. (0.01 to 1)
      label_sigma: 0.0625
      # Sizes in the scale pyramid. (3 to 65)
      scales: 33
      # Ratio of neighbouring sizes. (1.001 to 1.1)
      scale_step: 1.02
      # Width of the scale peak, times sqrt(scales). (0.05 to 2)
      scale_sigma: 0.25
    hcft:
      # The window is the target times (1 + padding). (0.2 to 5)
      padding: 1.8
      # Padding of a target above 5% of the frame. (0.2 to 5)
      large_padding: 1.0
      # Vertical padding of a target over twice as tall. (0.2 to 5)
      tall_padding: 0.4
      # Ridge term, lambda. (1e-08 to 1)
      regularisation: 0.0001
      # Weight of each new sample. (0 to 1)
      learning_rate: 0.01
      # Width of the wanted peak, in target sizes. (0.01 to 1)
      label_sigma: 0.1
      # Weights of conv5_3, conv4_3 and conv3_3. (0 to 10)
      layer_weights: [1.0, 0.5, 0.25]
      # Side of the window as VGG16 sees it. (64 to 448 px)
      input_size: 160
    ccot:
      # Side of the square window, in target sizes. (2 to 8)
      search_area: 5.0
      # Weight of each new sample. (0.0001 to 0.5)
      learning_rate: 0.0075
      # Width of the wanted peak, in target sizes. (0.01 to 1)
      label_sigma: 0.0833
      # Spatial regularisation at the centre. (1e-06 to 1)
      centre_penalty: 0.0001
      # Spatial regularisation at the target's edge. (1e-06 to 1)
      edge_penalty: 0.01
      # Size of the sample set. (2 to 1000)
      samples: 400
      # Conjugate gradient steps on the first frame. (1 to 1000)
      first_iterations: 100
      # Conjugate gradient steps on later frames. (1 to 100)
      iterations: 5
      # Sizes searched in each frame. (1 to 11)
      scales: 5
      # Ratio of neighbouring sizes. (1.001 to 1.2)
      scale_step: 1.02
    relative_gate:
      # Share of the usual response needed to learn. (0 to 1)
      learn_above: 0.45
      # Share of the usual response needed to follow. (0 to 1)
      follow_above: 0.25
    box_head:
      # Expected IoU of the fitted box needed to learn. (0 to 1)
      learn_above: 0.4
    occlusion_gate:
      # Peak response above which the filter learns. (0 to 1)
      learn_above: 0.3
      # Peak response below which the target is lost. (0 to 1)
      follow_above: 0.2
      # Each track's responses are scaled to be usually this; 0 takes them literally. (0 to 1)
      usual_response: 0.42
    deformation_gate:
      # Correlation above which the filter learns. (-1 to 1)
      learn_above: 0.9
      # learn_above is a share of the track's usual correlation.
      relative: true
      # What is correlated between the shallow and the deep layer. (one of responses, activations)
      compare: "responses"
    motion_assist:
      # Where the location map is centred: on the filter's result or on the moving area. (one of
      # filter, motion)
      centre: "motion"
      # Weight of each new box in the colour model. (0 to 1)
      colour_rate: 0.04
      # Learning rate of Eq. 9-10. (0 to 1000)
      ascent_rate: 1.0
      # Most gradient steps. (0 to 1000)
      iterations: 100

/**/overlay:
  ros__parameters:
    # Configure and activate at start, without a lifecycle manager.
    autostart: true
    # auto takes image, or image/compressed if raw frames are missing or mostly lost. (one of
    # auto, raw, compressed)
    transport: "auto"
    # Of the image subscription; auto matches the camera. (one of auto, reliable, best_effort)
    reliability: "auto"
    # Time without frames before diagnostics say so. (0.1 to 3600 s)
    input_timeout: 2.0
    # Time per frame above which diagnostics warn. (0.001 to 60 s)
    latency_limit: 0.25
    # Length of the trail behind each track. (0 to 30 s)
    trail_time: 1.0
    # Also record to this .mp4 file; a name in use gets a number.
    video: ""

/**/player:
  ros__parameters:
    # Largest gap between image and depth stamps. (0 to 1 s)
    depth_tolerance: 0.05
    # The images are rectified: use camera_info's P, not K and D.
    rectified: false
    # The fixed tf frame for positions and velocities.
    world_frame: "odom"
    # The image topic of a bag that has several.
    topic: ""
    # A bag's depth, scan or cloud; empty finds the image's own.
    depth_topic: ""
    # Of a folder or video; 0 takes the video's times, or 30. (0 to 1000 Hz)
    frame_rate: 0.0
    # Configure and activate at start, without a lifecycle manager.
    autostart: true
    # A video, a URL, an image folder, a bag, a camera's number, scene or scene-scan.
    source: "scene"
    # Times real time; 0 plays as fast as the nodes answer. (0 to 100)
    speed: 1.0
    # Start again at the end.
    loop: false
    # Publish JPEG on image/compressed instead of raw images.
    compressed: false
    # Slow a recording down rather than let the nodes drop frames.
    lockstep: true
    # Nodes that must be ready first, by spaces; empty: any subscriber.
    wait_for: ""
