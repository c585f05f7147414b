"""Holds the product to each release: its folder has what that release offered, and files that it wrote or read."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from logs import traceback
from released.surface import surface

import firstfault
from firstfault.cli import main

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
since_the_second = pytest.mark.parametrize("release", RELEASES[1:], ids=lambda release: release.name)


@each_release
def test_every_flag_name_id_and_key_is_still_there(release):
    assert set((release / "surface.txt").read_text().splitlines()) - surface() == set()


@each_release
def test_its_rule_file_loads_and_words_a_report(release, diagnosed):
    rules = [release / "rules.toml"]
    assert CliRunner().invoke(main, ["rules", "test", "--rules", str(rules[0])]).exit_code == 0
    cause = diagnosed("<gpu-3/17> RuntimeError: licence server lic-1 did not answer\n", rules=rules).cause
    assert cause.title == "Rank 17 got no answer from the licence server lic-1"
    assert cause.next_steps == ("See whether it is up: `ping -c 1 lic-1`.", "Ask the operators.")
    assert diagnosed("solver converged after 12 rounds\n", rules=rules).ended


@since_the_second
def test_its_conditions_and_known_issues_still_choose_the_steps(release, diagnosed):
    log = "lm_timeout = 5\n" + traceback("ValueError: mesh of 40 cells is too coarse, use at least 90")
    assert diagnosed(log, rules=[release / "rules.toml"]).cause.next_steps == (
        "Raise lm_timeout from 5 to 30.",
        "If it is that known issue: Upgrade to solver 4.2.",
        "Open a ticket.",
    )


@since_the_second
def test_its_record_of_a_stuck_job_is_read_whole(release):
    report = firstfault.diagnose(release / "stuck")
    assert (report.cause.category, report.files_read, report.warnings) == ("hang", 5, ())


@each_release
@pytest.mark.parametrize("stored", ["run", "bundle.tar.gz"])
def test_what_it_stored_gives_the_answer_that_it_gave(release, stored):
    with tarfile.open(release / "bundle.tar.gz") as bundle:
        then = json.load(bundle.extractfile("firstfault-bundle/report.json"))
    now = firstfault.diagnose(release / stored)
    assert (now.cause.category, list(now.cause.ranks)) == (then["cause"]["category"], then["cause"]["ranks"])
    assert now.cause.evidence[0].text == then["cause"]["evidence"][0]["text"]
    assert now.files_read >= then["files_read"]
    assert not now.warnings
    assert any("OOM kills" in note for note in now.notes)


@each_release
def test_its_run_folder_can_be_collected_and_surveyed(release, tmp_path):
    run = shutil.copytree(release / "run", tmp_path / "runs/7")
    assert CliRunner().invoke(main, ["collect", str(run), "--no-host", "-o", str(tmp_path / "b.zip")]).exit_code == 0
    assert firstfault.diagnose(tmp_path / "b.zip").cause.ranks == (1,)
    surveyed = CliRunner().invoke(main, ["survey", str(run.parent), "--no-cache", "--format", "jsonl"])
    assert [json.loads(line)["category"] for line in surveyed.stdout.splitlines()] == ["program"]
