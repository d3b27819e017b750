# Every parameter of every node, at its default. Copy this file and pass it as params_file:=.
# A node ignores the parameters of the others. [""] is an empty list.
/**:
  ros__parameters:
    # ---- All nodes ----
    # Configure and activate without waiting for a lifecycle manager.
    autostart: true
    # The most threads for a frame; 0: all cores.
    threads: 0

    # ---- Models: hdr_node and recognition_node ----
    # The scene file from `bayes-color train`.
    scene: ""
    # The object file from `bayes-color acquire`.
    objects: ""
    # The camera file; empty: the one that the scene or the objects record.
    camera: ""

    # ---- camera_node ----
    # The camera: evi-330, evi-d30, evi-d31, evi-d70, uvc (a webcam), or a file.
    profile: "evi-330"
    # The VISCA serial port, or a pyserial URL. A webcam needs none.
    port: "/dev/ttyUSB0"
    # The serial line's speed.
    baud_rate: 9600
    # The camera's place in a VISCA daisy chain.
    address: 1
    # The V4L2 grabber or webcam, or the URL of a live stream.
    video: "/dev/video0"
    # The grabber's input socket; -1 leaves it as it is.
    video_input: -1
    # The width asked of a V4L2 device.
    width: 640
    # The height asked of a V4L2 device.
    height: 480
    # The most seconds that the video may lag; 0: 0.6 for a device, 3 for a stream.
    max_delay: 0.0
    # When to take brackets: continuous, interval or trigger.
    schedule: "continuous"
    # Seconds from one bracket's start to the next, on the interval schedule.
    interval: 300.0
    # Exposures in a bracket.
    exposures: 14
    # Take only the exposures that the scene needs, 2 stops apart.
    fewest_exposures: false
    # The slowest shutter to use, in seconds.
    longest_exposure: 0.02
    # The most ordinary frames a second between brackets.
    frame_rate: 30.0
    # The fixed white balance: outdoor (5800 K) or indoor (3200 K).
    white_balance: "outdoor"
    # The zoom position; -1 holds it where it is found.
    zoom: -1
    # The focus position; -1 holds it where it is found.
    focus: -1
    # The camera's optical frame.
    frame_id: "camera_optical"
    # A ROS lens calibration (YAML); empty: camera_info says uncalibrated.
    camera_info_file: ""
    # Drive an emulated camera over the simulated site, not port and video.
    simulate: false
    # The site, as in `bayes-color simulate --seed`.
    sim_seed: 0
    # The day at the start; 0 to 6 are trained on.
    sim_day: 7
    # The solar hour at the start.
    sim_hour: 10.0
    # Simulated hours between brackets.
    sim_step: 0.0

    # ---- hdr_node ----
    # Where self-calibration is kept; empty: $ROS_HOME/bayes_color/<node>/.
    calibration_file: ""

    # ---- recognition_node ----
    # The topic to read; auto: the first on which a frame arrives.
    input: "auto"
    # Factors on p(material): NAME=WEIGHT.
    material_priors: [""]
    # Factors on p(light): NAME=WEIGHT, or NAME@FROM-TO=WEIGHT in local hours.
    light_priors: [""]
    # The objects that may occur; empty: all.
    only: [""]
    # The canonical lights that may occur; empty: all.
    illuminants: [""]
    # An image, white where to search for objects.
    mask: ""
    # Search for this object alone.
    where: ""
    # Stop after this many objects; 0: all.
    n_best: 0
    # Report no object less probable than this.
    min_probability: -1.0
    # Seconds to search a frame for; 0: no limit.
    time_budget: 0.0
    # Draw attention's path in labels/overlay.
    draw_attention: false
    # Materials' colours in labels/overlay: NAME=COLOUR, in hex or a CSS name.
    colours: [""]
    # Where events count, each 'NAME: x,y x,y x,y' in pixels; empty: everywhere.
    zones: [""]
    # The fewest pixels for an event.
    min_area: 0
    # The most; 0: no limit.
    max_area: 0
    # How long a thing stays before it has appeared.
    appear_seconds: 0.5
    # How long it is unseen before it has left.
    leave_seconds: 1.0
    # The time constant of the site map's adaptation; 0: none.
    adapt_hours: 48.0
    # How long a picture may repeat exactly; 0: for ever; below 0: 1, or 0 with use_sim_time.
    frozen_seconds: -1.0

    # ---- ground_node ----
    # The materials that the robot may drive on.
    drivable: [""]
    # How sure a drivable pixel must be to be free.
    min_confidence: 0.9
    # Metres above the ground; 0: take the pose from tf.
    camera_height: 0.0
    # Degrees below the horizon.
    camera_pitch: 0.0
    # Degrees, right side down.
    camera_roll: 0.0
    # With tf: a frame whose z is up.
    ground_frame: "base_footprint"
    # With tf: the ground's z in that frame.
    ground_height: 0.0
    # Whether the images are already rectified.
    rectified: false
    # Limits the range: the share of it by which a degree of pitch may move a point.
    pitch_tolerance: 0.1
    # An image, white where the camera sees the robot.
    body_mask: ""
    # Metres by which obstacle and free points are lifted.
    point_height: 0.1
    # Metres that a thing must be wide or tall to be marked.
    min_size: 0.1
    # Where tf has this frame, two frames must agree on a mark; empty: never.
    fixed_frame: "odom"
    # With depth: the metres that the robot can step.
    max_step: 0.05
    # With depth: the degrees that it can climb.
    max_slope: 15.0
    # With depth: what is more metres up is no obstacle.
    clearance: 2.0

    # ---- pipeline_node, which also takes all of the above ----
    # camera drives the rig; the others read their usual topics.
    first_stage: "camera"
