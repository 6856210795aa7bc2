"""Camera image in, prior out. `ros2 launch ctx_priming_ros priming.launch.py -s` lists the arguments."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ctx_priming_ros.bringup.graph import ARGUMENTS, dds_environment, plan
from launch import LaunchContext, LaunchDescription


def nodes(context: LaunchContext) -> list[Node]:
    return [
        Node(
            package=process.package,
            executable=process.executable,
            name=process.executable,
            namespace=process.namespace or None,
            parameters=[
                *process.params_files,
                {
                    name: ParameterValue(value, value_type=type(value))
                    for name, value in process.parameters.items()
                },
            ],
            remappings=list(process.remappings.items()),
            arguments=list(process.arguments),
            additional_env=dds_environment(process.executable),
            respawn=process.respawn,
            respawn_delay=1.0,
            output="screen",
        )
        for process in plan(context.launch_configurations)
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
