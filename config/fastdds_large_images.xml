<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS drops best-effort messages that exceed its 512 kB shared-memory segment, even on one
  machine. Give this profile to the process that PUBLISHES large images:

    export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix bayes_color)/share/bayes_color/config/fastdds_large_images.xml

  It opens UDP on every interface, as Fast DDS does by default. To stay on one machine, add an
  interfaceWhiteList with 127.0.0.1 to the UDP transport.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
