<?xml version="1.0" encoding="UTF-8"?>
<!-- A camera's default shared-memory segment loses part of every image. Ask for it again at once,
     where Fast DDS would wait 5 ms. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_reader profile_name="prompt_repair" is_default_profile="true">
    <times>
      <heartbeatResponseDelay>
        <sec>0</sec>
        <nanosec>100000</nanosec>
      </heartbeatResponseDelay>
    </times>
  </data_reader>
</profiles>
