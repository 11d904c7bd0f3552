<?xml version="1.0" encoding="UTF-8"?>
<!-- For the benchmark and the soak run: the shipped profile without its way out of this host. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_segment" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
