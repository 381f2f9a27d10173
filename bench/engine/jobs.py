"""The job for each kind of work."""

from collections.abc import Sequence

from bench.compiler.binary import Binaries
from bench.devices.interface import Device
from bench.engine.call_job import CallJob
from bench.engine.job import Job
from bench.engine.launch_job import LaunchJob
from bench.engine.set_up.instance import instances
from bench.engine.set_up.job import SetUpJob
from bench.model.array import Array
from bench.model.work import Call, Work


def job_for(device: Device, work: Work, arrays: Sequence[Array], outputs: Sequence[str], binaries: Binaries) -> Job:
    if not isinstance(work, Call):
        return LaunchJob(device, work, arrays, binaries)
    return SetUpJob(device, work, instances.get(device, work.set_up)) if work.set_up else CallJob(device, work, outputs)
