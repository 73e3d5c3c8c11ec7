"""A single-node Slurm of our own: every file in one folder, every port on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.parallel.rig import family, free_ports, listeners, started, until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
KillWait=3
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def obstacle():
    """Why Slurm cannot start here."""
    if missing := [name for name in ("munged", "slurmctld", "slurmd") if not shutil.which(name)]:
        return f"{', '.join(missing)} not found; install slurm-wlm and munge"
    if os.getuid():
        return "slurmd needs root"
    # Slurm can bind only to every interface or to the address of the host's name.
    if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
        return "this host's name does not stand for 127.0.0.1"
    return None


def ask(*line):
    return subprocess.run(line, capture_output=True, text=True, check=False).stdout.strip()


def queue():
    """The ids of the jobs that are waiting, running or ending."""
    return ask("squeue", "--noheader", "--format=%i").split()


@contextmanager
def single_node(patch):
    with ExitStack() as stack:
        # Not pytest's folder, whose path can be too long for a socket.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        host = socket.gethostname().partition(".")[0]
        text = CONFIGURATION.format(host=host, ports=free_ports(2), folder=folder)
        (folder / "slurm.conf").write_text(text)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "spool").mkdir()
        (folder / "munge.key-file").touch(0o600)
        (folder / "munge.key-file").write_bytes(os.urandom(128))
        names = ("socket", "key-file", "pid-file", "seed-file")
        files = [f"--{name}={folder}/munge.{name}" for name in names]
        folder.chmod(0o755)  # munged wants its socket within everyone's reach.
        daemons = [stack.enter_context(started("munged", "--foreground", *files))]
        until(lambda: _alive(daemons) and (folder / "munge.socket").exists())
        daemons += [stack.enter_context(started(name, "-D")) for name in ("slurmctld", "slurmd")]
        until(lambda: _alive(daemons) and ask("sinfo", "--noheader", "--format=%t") == "idle")
        assert {each.ip for d in daemons for each in listeners(family(d))} == {"127.0.0.1"}
        try:
            yield
        finally:
            if jobs := queue():
                ask("scancel", *jobs)
            until(lambda: not queue())


def _alive(daemons):
    for daemon in daemons:
        assert daemon.poll() is None, daemon.said()
    return True
