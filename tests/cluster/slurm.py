"""A real Slurm cluster with accounting, in namespaces of its own: only loopback, and every node with its own processes.

The first process of each namespace waits on a pipe from us, and the kernel ends the rest with it. So nothing outlives
us, however we end.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
GPUS = 8
PATIENCE = 180
OVER = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY"}
TORCH = Path(__file__).parents[2] / ".venv-torch/bin"
_OWN_PROCESSES = ("--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child")

_SLURM = """
    ClusterName=test
    SlurmctldHost=head
    SlurmUser=root
    AuthInfo=socket={home}/munge.socket
    StateSaveLocation={home}/state
    SlurmctldPidFile={home}/slurmctld.pid
    SlurmdPidFile={home}/%n.pid
    SlurmdSpoolDir={home}/spool-%n
    SlurmdLogFile={home}/%n.log
    MailProg=/bin/true
    # Two cores pose as four nodes, without cgroups.
    SlurmdParameters=config_overrides
    ProctrackType=proctrack/linuxproc
    TaskPlugin=task/none
    MpiDefault=none
    SelectType=select/cons_tres
    SelectTypeParameters=CR_CPU_Memory
    DefMemPerCPU=4000
    GresTypes=gpu
    JobAcctGatherType=jobacct_gather/linux
    JobAcctGatherParams=OverMemoryKill
    JobAcctGatherFrequency=2
    AccountingStorageType=accounting_storage/slurmdbd
    AccountingStorageHost=head
    AccountingStoragePass={home}/munge.socket
    AccountingStorageTRES=gres/gpu
    SchedulerParameters=batch_sched_delay=0,sched_interval=1
    MessageTimeout=30
    SlurmdTimeout=40
    ReturnToService=2
    KillWait=20
    PartitionName=gpu Nodes=ALL Default=YES MaxTime=INFINITE
"""
_SLURMDBD = """
    AuthInfo=socket={home}/munge.socket
    DbdHost=head
    SlurmUser=root
    PidFile={home}/slurmdbd.pid
    StorageType=accounting_storage/mysql
    StorageHost=127.0.0.1
    StorageUser=root
"""
_HEAD = """
    set -e
    hostname head
    ip link set lo up
    ip addr add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo() finds no address family in use
    mount --bind hosts /etc/hosts
    mungekey --create --keyfile "$PWD/munge.key"
    munged --force --socket "$PWD/munge.socket" --key-file "$PWD/munge.key" --pid-file "$PWD/munge.pid" \\
        --log-file "$PWD/munge.log" --seed-file "$PWD/munge.seed"
    mkdir database
    mount -t tmpfs none database
    mariadbd --no-defaults --user root --datadir "$PWD/database" --socket "$PWD/database.socket" \\
        --bind-address 127.0.0.1 --skip-grant-tables --innodb-log-file-size 16M --innodb-use-native-aio=0 &
    until [ -S database.socket ]; do sleep 0.1; done
    slurmdbd -D &
    until ss -Hltn 'sport = 6819' | grep -q .; do sleep 0.1; done
    slurmctld -D &
    touch started
    read -r _
"""
_NODE = 'hostname "$0"; mount -t tmpfs none /dev/shm; slurmd -D -N "$0" & read -r _'


def wait_until(condition, what="it never happened"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, what() if callable(what) else what
        time.sleep(0.25)
    return result


class Cluster:
    """Commands run on the head node in `folder`, which all nodes share. `firstfault` and `torchrun` are on PATH."""

    def __init__(self):
        assert shutil.which("slurmctld", path="/usr/sbin"), "run .ci/install-cluster"
        # Not under pytest's folder: the path of a socket must be short, and other users must reach it.
        self.home = self.folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.home.chmod(0o755)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))} | {
            "SLURM_CONF": str(self.home / "slurm.conf"),
            "PATH": f"{Path(sys.executable).parent}:{TORCH}:/usr/sbin:/usr/bin:/sbin:/bin",
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "LC_ALL": "C.UTF-8",
        }
        self._head = None
        self._nodes = {}

    def start(self):
        self._configure()
        self._head = self._daemon("head", ["unshare", "--net", *_OWN_PROCESSES, "bash", "-c", textwrap.dedent(_HEAD)])
        wait_until(lambda: (self.home / "started").exists() or self._head.poll() is not None, self._logs)
        assert self._head.poll() is None, self._logs()
        self.revive(*NODES)

    def close(self):
        if self._head:
            for first in psutil.Process(self._head.pid).children() if self._head.poll() is None else ():
                first.kill()
            self._head.communicate()
        for node in self._nodes.values():
            node.communicate()
        shutil.rmtree(self.home)

    def run(self, *command, env=None, **options):
        """Any command, such as sbatch, sacct or firstfault, with its output as text."""
        options = {"capture_output": True, "text": True, "timeout": PATIENCE} | options
        return subprocess.run(self._on_head(command), env=self.env | (env or {}), **options)

    def ask(self, *command):
        """The output of a command that must succeed."""
        done = self.run(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def submit(self, script, *options):
        """The job's id. The script is its text, with or without a first line of `#!`."""
        script = textwrap.dedent(script).lstrip("\n")
        done = self.run(
            "sbatch", "--parsable", *options, input=script if script[:2] == "#!" else f"#!/bin/bash\n{script}"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def output(self, job):
        """What the job has printed so far, in the default place. A task of an array is `8_0`."""
        path = self.folder / f"slurm-{job}.out"
        return path.read_text(errors="replace") if path.exists() else ""

    def wait_for_output(self, job, text, count=1):
        wait_until(lambda: self.output(job).count(text) >= count, lambda: f"no {text!r} in:\n{self.output(job)}")

    def states(self, job):
        """One for each task of an array."""
        return self.ask("squeue", "--noheader", "--states=all", "--array", "--format=%T", "--jobs", job).split()

    def wait(self, job):
        """The state that it ends in; of an array, its first task's."""
        wait_until(lambda: OVER.issuperset(self.states(job)), lambda: f"it never ended:\n{self.output(job)}")
        return self.states(job)[0]

    def accounting(self, job, *fields):
        """Rows of `sacct`, one for each task of an array and each run of a requeued job, once the last has ended."""

        def rows():
            listing = self.ask("sacct", "-nPXD", "--jobs", job, "--format", ",".join(["End", *fields]))
            found = [line.split("|") for line in listing.splitlines()]
            whole = len(found) >= tasks and all(end != "Unknown" for end, *_ in found)
            return whole and [rest for _, *rest in found]

        self.wait(job)
        tasks = len(self.states(job))  # the accounts learn of each a moment later
        return wait_until(rows)

    def requeue(self, job):
        """Soon: Slurm would hold it back for two minutes."""
        self.ask("scontrol", "requeue", job)
        wait_until(lambda: self.states(job) == ["PENDING"])
        time.sleep(2)  # a node refuses a launch from the second in which it revoked the last one's credential
        self.ask("scontrol", "update", f"job={job}", "StartTime=now")

    def kill_node(self, node, *, noticed=True):
        """Its processes vanish without a word. Left to itself, Slurm takes about a minute to notice."""
        self._nodes.pop(node).communicate()
        if noticed:
            self.ask("scontrol", "update", f"node={node}", "state=down", "reason=Not responding")

    def revive(self, *nodes):
        for node in nodes:
            command = self._on_head(["unshare", *_OWN_PROCESSES, "bash", "-c", _NODE, node])
            self._nodes[node] = self._daemon(f"{node}-console", command)
        wait_until(lambda: self._idle_nodes() >= set(nodes), self._logs)

    def reset(self):
        """No jobs, and all nodes up. Accounting keeps what has run."""
        if jobs := self.ask("squeue", "--noheader", "--format=%A").split():
            self.run("scancel", "--signal=KILL", "--full", *jobs)
            self.run("scancel", *jobs)
        self.revive(*(node for node in NODES if node not in self._nodes))
        wait_until(lambda: self._idle_nodes() == set(NODES), self._logs)
        self.folder = self.home

    def _idle_nodes(self):
        listing = self.run("sinfo", "--noheader", "--Node", "--format=%N %t").stdout
        return {line.split()[0] for line in listing.splitlines() if line.endswith(" idle")}

    def _on_head(self, command):
        # Slurm's programs run nowhere else: without a configuration they would ask the network for one.
        (first,) = psutil.Process(self._head.pid).children()
        enter = ["nsenter", f"--target={first.pid}", "--net", "--mount", "--uts", "--ipc", "--pid"]
        return [*enter, f"--wdns={self.folder}", *map(str, command)]

    def _daemon(self, name, command):
        with (self.home / f"{name}.log").open("ab") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            return subprocess.Popen(command, cwd=self.home, env=self.env, start_new_session=True, **streams)

    def _configure(self):
        addresses = {node: f"127.0.0.{11 + number}" for number, node in enumerate(NODES)}
        nodes = [
            f"NodeName={node} NodeAddr={address} Port={17001 + number} CPUs=8 RealMemory=64000 Gres=gpu:{GPUS}\n"
            for number, (node, address) in enumerate(addresses.items())
        ]
        self.write("hosts", "".join(["127.0.0.1 localhost head\n", *(f"{a} {n}\n" for n, a in addresses.items())]))
        self.write("slurm.conf", textwrap.dedent(_SLURM).format(home=self.home) + "".join(nodes))
        self.write("slurmdbd.conf", _SLURMDBD.format(home=self.home)).chmod(0o600)
        self.write("gres.conf", f"Name=gpu File={self.home}/gpu[0-{GPUS - 1}]\n")
        for number in range(GPUS):
            (self.home / f"gpu{number}").symlink_to(os.devnull)

    def _logs(self):
        return "\n".join(f"== {log.name}\n{log.read_text()[-3000:]}" for log in sorted(self.home.glob("*.log")))
