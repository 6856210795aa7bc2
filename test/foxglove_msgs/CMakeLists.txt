cmake_minimum_required(VERSION 3.16)
project(foxglove_msgs)
include(../messages.cmake)
