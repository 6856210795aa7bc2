<?xml version="1.0" encoding="UTF-8"?>
<!-- The nodes' own profile, for a kernel whose net.core.rmem_max is 4 MB or more. They receive over
     UDP, so a camera's small default shared-memory segment cannot overflow, whatever its profile. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>4194304</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <listenSocketBufferSize>4194304</listenSocketBufferSize>
      <!-- Here and not on the readers: Fast DDS moves this port if another process holds it, as a
           discovery server does, but lets a reader announce a port that it could not open. -->
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
