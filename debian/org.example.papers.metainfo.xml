<?xml version="1.0" encoding="UTF-8"?>
<component type="console-application">
  <id>org.example.papers</id>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <name>PAPERS</name>
  <summary>Barriers and aggregate functions for a small cluster</summary>
  <description>
    <p>PAPERS synchronizes the nodes of a cluster through a box made from a Raspberry Pi Pico. Its command starts jobs, and loads the firmware.</p>
  </description>
  <provides>
    <binary>papers</binary>
    <modalias>usb:v1209p0001d*</modalias>
    <modalias>usb:v2E8Ap0003d*</modalias>
  </provides>
</component>
