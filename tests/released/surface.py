"""Prints all that a program may rely on, a line each. At a release, keep that as `VERSION/surface.txt`."""

import inspect
import json
import sys
import tempfile
from pathlib import Path

import click
from click.testing import CliRunner

import firstfault
from firstfault.cli import main
from firstfault.knowledge.base import load_knowledge
from firstfault.preflight.wording import finding_kinds
from firstfault.render.schema import report_schema

RUN = str(Path(__file__).parent / "0.1.0/run")


def flags(command=main, path="firstfault"):
    yield f"command {path}"
    for option in command.params:
        for flag in option.opts + option.secondary_opts if isinstance(option, click.Option) else ():
            yield f"flag {path} {flag}" + " VALUE" * (not option.is_flag and not option.count)
            yield from (f"choice {path} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from flags(command.get_command(None, name), f"{path} {name}")


def names():
    for name in firstfault.__all__:
        exported = getattr(firstfault, name)
        yield f"name {name}"
        if inspect.isfunction(exported):
            for place, argument in enumerate(inspect.signature(exported).parameters.values()):
                yield f"argument {name} {argument.name}" + f" {place}" * (argument.kind != argument.KEYWORD_ONLY)
        else:
            known = set(dir(exported)) - set(dir(Exception))
            yield from (f"attribute {name}.{each}" for each in known if not each.startswith("_"))


def ids():
    catalogue = load_knowledge().catalogue
    yield from (f"id {id}" for id in catalogue.rules)
    yield from (f"id {entry.id}" for entry in (*catalogue.markers, *catalogue.formats))
    yield from (f"finding {id}" for id in finding_kinds())


def keys_in(value, path):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield f"key {path}.{key}"
        yield from keys_in(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from keys_in(inner, path)


def keys():
    for name, definition in report_schema()["$defs"].items():
        for key, described in definition.get("properties", {}).items():
            yield f"key {name}.{key}"
            yield from (f"value {name}.{key} {value}" for value in described.get("enum", ()))
    with tempfile.TemporaryDirectory() as folder:
        for job in ("a", "b"):
            Path(folder, job).mkdir()
            Path(folder, job, "job.log").write_text(
                "gpu-1:7:7 [0] NCCL INFO Bootstrap : Using eth0\n"
                "gpu-1:7:7 [0] NCCL WARN Cuda failure 'uncorrectable ECC error encountered'\n"
                "RuntimeError: CUDA error: uncorrectable ECC error encountered\n"
            )
        for call in (
            ["diagnose", RUN],
            ["survey", folder, "--no-cache"],
            ["explain", "507015"],
            ["rules", "list"],
            ["check", "--no-host", "--", "torchrun", "--nnodes", "2", "--node-rank", "7", "train.py"],
        ):
            split = call.index("--") if "--" in call else len(call)
            done = CliRunner().invoke(main, [*call[:split], "--format", "json", *call[split:]])
            yield from keys_in(json.loads(done.stdout), call[0])
        header = CliRunner().invoke(main, ["survey", folder, "--no-cache", "--format", "csv"]).stdout.splitlines()[0]
        yield from (f"column survey {name} {place}" for place, name in enumerate(header.split(",")))


def surface():
    return {*flags(), *names(), *ids(), *keys()}


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in sorted(surface()))
