"""The automaton that passes over routine lines."""

import random
import re

import pytest

from firstfault.knowledge.base import load_knowledge
from firstfault.scan.forms import ANYTHING, MOST_PIECES, Forms, fitting
from firstfault.scan.stems import Tokens

MASKS = load_knowledge().masks
SIGNPOSTS = rb"ERROR|(?i:fatal)"


def form_of(line, telling=()):
    return Tokens(MASKS.split(line)).form(0, None, MASKS, telling)


def strangers(forms, data):
    stop = 0
    while (stop := forms.end_of_stranger(data, stop)) < len(data):
        yield re.split(rb"[\r\n]", data[:stop])[-1]


@pytest.mark.parametrize("seed", range(20))
def test_it_stops_at_just_the_lines_that_have_a_signpost_and_no_known_form(seed):
    chance = random.Random(seed)
    known = [b"ERROR shard %d is late", b"ERROR shard %d", b"read /data/%d.jpg: FATAL \xe5\xa4\xb1"]
    plain = [b"step %d", b"ERRO%dR", b"\xff%d"]
    strange = [b"ERROR shard %d is lost", b"ERROR shard %d is late!", b"%d Fatal", b"xERROR shard %d"]
    drawn = [(kind, kind % chance.randrange(999)) for kind in chance.choices(known * 3 + plain + strange, k=200)]
    data = b"top\n" + b"".join(line + chance.choice([b"\n", b"\r", b"\r\n"]) for _, line in drawn)
    forms = Forms([form_of(kind % 7).pieces for kind in known], SIGNPOSTS)
    assert list(strangers(forms, data)) == [line for kind, line in drawn if kind in strange]


def test_a_form_is_known_only_from_those_who_have_said_it():
    line = b"node%d rank %d ERROR shard 7\n"
    form = form_of(line.rstrip() % (1, 2), telling=(1, 3))
    forms = Forms([form.said_by({(b"1", b"2"), (b"3", b"4")})], SIGNPOSTS)
    heard = [who for who in ((1, 2), (3, 4), (1, 4), (1, 22)) if forms.fit(line.rstrip() % who)]
    assert heard == [(1, 2), (3, 4)]


def test_forms_that_begin_alike_share_their_states():
    forms = [form_of(b"ERROR the shard is " + end).pieces for end in (b"late", b"lost", b"x" * 400, b"torn")]
    kept, states = fitting(forms, 100)
    assert kept == [forms[0], forms[1], forms[3]]
    assert states < 2 * fitting(forms[:1], 100)[1]


def test_a_gap_within_a_form_takes_many_states_and_an_open_end_few():
    open_end, gap = (b"ERROR", ANYTHING), (b"FATAL", ANYTHING, b"late")
    assert fitting([gap, open_end], 100)[0] == [open_end]


def test_a_very_long_form_is_left_out():
    short, long = (b"ERROR", b" ", b"late"), (b"ERROR", *[b" ", b"a"] * MOST_PIECES)
    assert fitting([long, short], 10_000)[0] == [short]
