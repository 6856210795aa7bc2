"""Camera image in, prior or detections out. `ros2 launch ... -s` lists the arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction, TimerAction
from launch.logging import launch_config
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ctx_priming_ros.bringup.arguments import ARGUMENTS
from ctx_priming_ros.bringup.graph import Process, plan
from ctx_priming_ros.core.errors import PrimingError
from launch import LaunchContext, LaunchDescription


def restart(process: Process, first_run: bool = True) -> Callable[[Any, LaunchContext], Any]:
    """launch's own `respawn` would go on starting a node that refuses its parameters."""

    def on_exit(ended: Any, context: LaunchContext) -> Any:
        if context.is_shutdown or not process.restarts(ended.returncode, first_run):
            return None
        again = ExecuteProcess(
            cmd=ended.cmd,
            cwd=ended.cwd,
            env=ended.env,
            name=process.executable,
            output="screen",
            sigterm_timeout=str(process.grace),
            on_exit=restart(process, first_run=False),
        )
        return TimerAction(period=1.0, actions=[again])

    return on_exit


def refuse(_: LaunchContext, cause: str) -> None:
    raise PrimingError(f"ctx_priming_ros: {cause}")


def nodes(context: LaunchContext) -> list[Any]:
    try:
        processes = plan(context.launch_configurations, Path(launch_config.log_dir), context.environment)
    except PrimingError as error:
        # Raised here, it would make launch lose track of all that a parent has started, and orphan it.
        return [TimerAction(period=0.0, actions=[OpaqueFunction(function=refuse, args=[str(error)])])]
    return [
        Node(
            package=process.package,
            executable=process.executable,
            name=process.executable,
            namespace=process.namespace,
            parameters=[
                {
                    name: ParameterValue(value, value_type=type(value))
                    for name, value in process.parameters.items()
                }
            ],
            remappings=list(process.remappings.items()),
            arguments=list(process.arguments),
            additional_env=process.environment,
            output="screen",
            sigterm_timeout=str(process.grace),
            on_exit=restart(process),
        )
        for process in processes
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # The group keeps these defaults from reaching a file that is included after this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=nodes)])])
