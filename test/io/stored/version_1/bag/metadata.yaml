rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 0
  files:
  - duration:
      nanoseconds: 0
    message_count: 1
    path: bag.mcap
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 1
  relative_file_paths:
  - bag.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /bracket
      offered_qos_profiles: ''
      serialization_format: cdr
      type: bayes_color/msg/ExposureBracket
      type_description_hash: 
        RIHS01_a1abbac9f8d9bfcb3d2cb662c277faa63999f252b99211e1bce6ddb08fb588df
  version: 8
