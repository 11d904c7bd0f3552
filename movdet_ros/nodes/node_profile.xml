<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for the nodes' own processes: see dds_profile.py. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <!-- Holds a 1920x1080 overlay, and leaves room for all nodes in a container's 64 MB. -->
    <transport_descriptor>
      <transport_id>movdet_outputs</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="movdet_nodes" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>movdet_outputs</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <!-- Publishers send to the addresses that a reader offers, and these are UDP's alone. -->
  <data_reader profile_name="movdet_readers" is_default_profile="true">
    <unicastLocatorList>
      <locator><udpv4/></locator>
    </unicastLocatorList>
  </data_reader>
  <!-- This reader of ROS's wants a port of its own, and logs an error if it is given addresses. -->
  <data_reader profile_name="ros_discovery_info"/>
</profiles>
