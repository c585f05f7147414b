"""`firstfault diagnose`: name the cause of a failed job."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from firstfault.cli import options
from firstfault.cli.output import deliver, screen, spare_inputs, spare_logs, wants_colour, width_of
from firstfault.cli.scanning import encoding_option, jobs_option, scanning, scheduler_option
from firstfault.model.errors import InputError
from firstfault.model.text import Language, Text
from firstfault.pipeline.heap import prepare_heap

if TYPE_CHECKING:
    from firstfault.model.report import Report
    from firstfault.model.scheduled import Asked

NO_INPUT = Text(
    "give a log file or folder, as in `firstfault diagnose logs/`, or pipe a log in",
    "请指定日志文件或目录，例如 `firstfault diagnose logs/`，也可以通过管道传入日志",
)
ONE_SCHEDULER = Text("give --slurm-job or --k8s-job, not both", "--slurm-job 与 --k8s-job 只能指定其一")
NAMESPACE_ALONE = Text("--namespace goes with --k8s-job", "--namespace 需与 --k8s-job 一起使用")
_TIME = click.DateTime(
    [f"%Y-%m-%d{time}" for time in ("", " %H:%M", "T%H:%M", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%S.%f")]
)


@click.command("diagnose")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@options.format_option("text", "json", "markdown", "html")
@options.output_option
@options.language_option
@options.verbose_option
@options.rules_option
@encoding_option
@click.option("--slurm-job", metavar="ID", help="Ask Slurm for this job's state and output.")
@click.option("--k8s-job", metavar="NAME", help="Ask kubectl for this job's logs, status and events.")
@click.option("-n", "--namespace", metavar="NAME", help="Of the Kubernetes job; otherwise kubectl's own.")
@click.option(
    "--launch", type=click.IntRange(1), metavar="N", help="Diagnose the Nth launch in the logs, not the last."
)
@click.option("--since", type=_TIME, metavar="TIME", help="Ignore lines stamped earlier, as in '2026-07-15 20:47'.")
@click.option("--until", type=_TIME, metavar="TIME", help="Ignore lines stamped later.")
@click.option("--good", multiple=True, metavar="PATH", help="Say what differs from this run, which went well.")
@click.option("--why", is_flag=True, help="Show each candidate for the cause, and what spoke for and against it.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if the job failed.")
@jobs_option
@scheduler_option
def command(
    paths: tuple[str, ...],
    form: str,
    output: Path | None,
    language: Language,
    verbose: bool,
    rules: tuple[Path, ...],
    encoding: str,
    slurm_job: str | None,
    k8s_job: str | None,
    namespace: str | None,
    launch: int | None,
    since: datetime | None,
    until: datetime | None,
    good: tuple[str, ...],
    why: bool,
    exit_code: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Say which process of a job failed first, why, and what to do.

    Each PATH is a log, a folder, an archive, a URL such as s3://bucket/job, or - for standard input, which is also
    read when there is no PATH. Together they are one job.
    """
    ask = _question(slurm_job, k8s_job, namespace)
    if not (paths or ask):
        if not sys.stdin or sys.stdin.isatty():
            raise InputError(NO_INPUT)
        paths = ("-",)
    prepare_heap()
    with _answer(ask) as asked, scanning(language) as on_progress:
        from firstfault.pipeline.diagnose import checked_options, diagnose_paths
        from firstfault.pipeline.dispatch import Dispatch
        from firstfault.privacy.secrets import redact_names

        logs = [*paths, *(asked.jobs[-1].outputs if asked and asked.jobs else ())]
        spare_inputs(output, [*logs, *good, *rules])
        spare_logs(output, (*logs, *good))
        how, dispatch = checked_options(rules, encoding, since, until), Dispatch(jobs, scheduler, on_progress)
        if asked:
            from firstfault.pipeline.scheduled import diagnose_scheduled

            report = diagnose_scheduled(asked, logs, how, dispatch, launch, good, why=why)
        else:
            report = diagnose_paths(logs, how, dispatch, launch, good, why=why)
    deliver(render(redact_names(report), form, language, output, verbose), output)
    sys.exit(1 if exit_code and report.outcome == "failed" else 0)


def _question(slurm_job: str | None, k8s_job: str | None, namespace: str | None) -> Callable[[Path], Asked] | None:
    if slurm_job is not None and k8s_job is not None:
        raise InputError(ONE_SCHEDULER)
    if k8s_job is not None:
        from firstfault.schedulers import kubernetes_jobs

        return partial(kubernetes_jobs.one, k8s_job, namespace)
    if namespace is not None:
        raise InputError(NAMESPACE_ALONE)
    if slurm_job is not None:
        from firstfault.schedulers import slurm_jobs

        return partial(slurm_jobs.one, slurm_job)
    return None


@contextmanager
def _answer(ask: Callable[[Path], Asked] | None) -> Iterator[Asked | None]:
    """What the scheduler gave is kept only while it is read."""
    if not ask:
        yield None
        return
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="firstfault-") as folder:
        yield ask(Path(folder))


def render(report: Report, form: str, language: Language, output: Path | None, verbose: bool) -> str | bytes:
    if form == "json":
        from firstfault.render.json import json_bytes

        return json_bytes(report, language)
    if form == "markdown":
        from firstfault.render.markdown import render_markdown

        return render_markdown(report, language, verbose=verbose)
    if form == "html":
        from firstfault.render.html import render_html

        return render_html(report, language)
    from firstfault.render.text import render_text

    stream = screen(output)
    return render_text(report, language, colour=wants_colour(stream), width=width_of(stream), verbose=verbose)
