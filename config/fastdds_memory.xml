<?xml version="1.0" encoding="UTF-8"?>
<!--
  Left alone, Fast DDS keeps the buffers of past messages for good: 174 MB for a topic of 1080p
  brackets. The launch files give the nodes this profile, which frees them, unless you configure
  Fast DDS yourself. In that case, copy these two elements into your profile and set RMW_FASTRTPS_USE_QOS_FROM_XML=1.

  All but the memory policy is what ROS 2 would have chosen.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <publisher profile_name="frugal_publisher" is_default_profile="true">
    <qos>
      <publishMode><kind>SYNCHRONOUS</kind></publishMode>
      <data_sharing><kind>OFF</kind></data_sharing>
    </qos>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
  </publisher>
  <subscriber profile_name="frugal_subscriber" is_default_profile="true">
    <qos>
      <data_sharing><kind>OFF</kind></data_sharing>
    </qos>
    <historyMemoryPolicy>DYNAMIC</historyMemoryPolicy>
  </subscriber>
</profiles>
