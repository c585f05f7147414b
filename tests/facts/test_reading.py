"""The forms in which jobs state facts, and the lines that only look like them."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import prefixed, traceback

from firstfault.parse import facts as gathering

DUMPS = {
    "dotted": (
        "  micro_batch_size ...... 4\n  data_path ... ['/a', '/b']\n",
        {"micro_batch_size": "4", "data_path": "['/a', '/b']"},
    ),
    "dotted repr": (
        "  zero_config ...... stage=3 overlap_comm=True\n",
        {"zero_config.stage": "3", "zero_config.overlap_comm": "True"},
    ),
    "one per line": ("Arguments(\nbf16=True,\nfsdp=[],\n)\n", {"bf16": "True", "fsdp": "[]"}),
    "namespace": (
        "Namespace(lr=0.1, name='a, b=c', betas=(0.9, 0.95))\n",
        {"lr": "0.1", "name": "a, b=c", "betas": "(0.9, 0.95)"},
    ),
    "nested repr": (
        "Args(optim=Adam(lr=0.1, kind=<Kind.A: 1>), seed=7)\n",
        {"optim.lr": "0.1", "optim.kind": "<Kind.A: 1>", "seed": "7"},
    ),
    "labelled list": (
        "Starting the engine with config: model='m', dtype=half, tp=2\n",
        {"model": "m", "dtype": "half", "tp": "2"},
    ),
    "dict": ("non-default args: {'port': 80, 'lora': {'r': 8}}\n", {"args.port": "80", "args.lora.r": "8"}),
    "pprint": ("{'a': {'x': 1,\n       'y': 2},\n 'b': 3}\n", {"a.x": "1", "a.y": "2", "b": "3"}),
    "json": ('{\n  "fp16": {\n    "enabled": true\n  },\n  "clip": 1.0\n}\n', {"fp16.enabled": "true", "clip": "1.0"}),
    "yaml": (
        "train:\n  size: 8  # each\n  loader:\n    size: 2\nsize: 1\n",
        {"train.size": "8", "train.loader.size": "2", "size": "1"},
    ),
    "words": (
        "  Num examples = 1,024\nworld size: 8, data-parallel size: 4\n",
        {"Num examples": "1,024", "world size": "8", "data-parallel size": "4"},
    ),
    "python": ("data = dict(\n    size=2,\n    train=dict(type='A'))\n", {"data.size": "2", "data.train.type": "A"}),
    "chinese": ("学习率：0.001\n", {"学习率": "0.001"}),
    "table": ("| weight_decay | 0.1 |\n", {"weight_decay": "0.1"}),
    "model": (
        "Net(\n  (up): Scale(factor=8.0)\n  (2): Block(\n    (fc): Linear(bias=True)\n  )\n)\n",
        {"up.factor": "8.0"},
    ),
    "trace": (
        "+ export NCCL_IB_HCA=mlx5_0,mlx5_1\n++ ARGS='--tp 2 --fp16'\n",
        {"NCCL_IB_HCA": "mlx5_0,mlx5_1", "ARGS": "--tp 2 --fp16", "tp": "2", "fp16": "True"},
    ),
    "command": (
        "+ python t.py --lr=-1 --bf16 --seq-length 8\n",
        {"command": "python t.py --lr=-1 --bf16 --seq-length 8", "lr": "-1", "bf16": "True", "seq-length": "8"},
    ),
    "nccl": ("h:1:1 [0] NCCL INFO NCCL_IB_DISABLE set by environment to 1.\n", {"NCCL_IB_DISABLE": "1"}),
    "warned of": ("Warning: NCCL_BLOCKING_WAIT is deprecated\n", {"NCCL_BLOCKING_WAIT": "set"}),
    "packages": (
        "peft        0.12.0\ntrl==0.9.6\nPyTorch version: 2.4.0\n",
        {"peft": "0.12.0", "trl": "0.9.6", "torch": "2.4.0"},
    ),
    "unknown logger": ("LOGS | workers: 4\n", {"workers": "4"}),
}
PREFIXES = ["", "[rank3]: ", " 7: [default1]:", "2026-03-01 08:00:01,123 - INFO - ", "\x1b[36m(Runner pid=81)\x1b[0m "]
PREFIXES += ["2026-03-01T08:00:01.123456789Z stdout F ", "node-1: "]


def values(facts):
    return {fact.key: fact.value for fact in facts if fact.kind != "remark"}


@pytest.mark.parametrize("form", DUMPS)
def test_each_form_is_read_behind_any_prefix(stated, form):
    text, expected = DUMPS[form]
    for prefix in PREFIXES if form != "nccl" else PREFIXES[:3]:
        assert values(stated(prefixed(prefix, text))) == expected, prefix


@pytest.mark.parametrize("form", DUMPS)
def test_each_form_is_read_as_users_save_it(stated, form):
    text, expected = DUMPS[form]
    assert values(stated("\ufeff" + text.replace("\n", "\r\n"))) == expected
    assert values(stated(text, "gbk")) == expected
    assert values(stated("".join(json.dumps({"log": f"{line}\n"}) + "\n" for line in text.splitlines()))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: bad size=3, want=4\n",
        "If memory is fragmented try setting PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to avoid it\n",
        "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n",
        "the loader is going to run all night with workers=4 on this machine\n",
        traceback("ValueError", code="run(\n        use_cache=False,\n    )"),
        "2026-03-01 08:00:01,123 - ERROR - size=3, want=4\n",
        "{'loss': 1.2345, 'learning_rate': 0.001}\n",
        "iteration  12/ 100 | global batch size: 8 |\n",
        "# batch_size: 8\n",
        "    group=mpu.get_group(),\n",
        "gpu1:812:813 NCCL CALL ncclGroupEnd()\n",
        " 50%|#####     | 1/2 [00:01<00:01, size=3]\n",
        "".join(f"free_memory: {n}\n" for n in range(4)),
    ],
)
def test_lines_that_state_nothing(stated, text):
    assert values(stated(text)) == {}


def test_a_fact_quotes_its_own_part_of_its_line(stated):
    _, fact = stated("starting\n[rank0]: Namespace(lr=0.1, seed=7)\n")
    assert (fact.line, fact.text, fact.kind, fact.ranks) == (2, "seed=7", "setting", (0,))


def test_ranks_that_print_at_once_keep_their_own_nesting(stated):
    text = "[rank0]: a:\n[rank1]: a:\n[rank0]:   x: 1\n[rank0]: b:\n[rank1]:   x: 1\n[rank0]:   x: 2\n"
    assert [(fact.key, fact.value, fact.ranks) for fact in stated(text)] == [("a.x", "1", (0, 1)), ("b.x", "2", (0,))]


def test_each_host_may_have_a_value_of_its_own(stated):
    facts = stated("".join(f"node-{n}: threads: {n}\n" for n in range(6)))
    assert [fact.hosts for fact in facts] == [(f"node-{n}",) for n in range(6)]


def test_each_launch_states_its_facts_anew(gatherer):
    reading, filler = gatherer(), b"working\n" * (gathering.WINDOW // 8)
    lines = filler.count(b"\n")
    reading.feed(b"seed: 1\n" + filler + b"late: 1\n", 1, [1])
    reading.feed(b"late: 2\nseed: 1\n", lines + 3, [1, lines + 4])
    reading.feed(b"size: 2\n", lines + 5, [1, lines + 4])
    assert [(fact.key, fact.line) for fact in reading.facts()] == [
        ("seed", 1),
        ("seed", lines + 4),
        ("size", lines + 5),
    ]


def test_of_many_launches_the_first_and_the_latest_are_kept(gatherer):
    reading = gatherer()
    for line in range(1, 21):
        reading.feed(b"seed: %d\n" % line, line, [line])
    assert [fact.line for fact in reading.facts()] == [1, 16, 17, 18, 19, 20]


def letters(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def test_noise_does_not_hide_a_later_dump(stated):
    noise = "".join(f"Preparing {letters(n)}: now what\n" for n in range(1200))
    assert values(stated(noise + "  seq_length ...... 8\n"))["seq_length"] == "8"


def test_hundreds_of_different_errors_end_the_set_up_but_one_that_recurs_does_not(stated):
    different = "".join(f"ERROR: cannot open {letters(n)}\n" for n in range(500))
    assert "size" not in values(stated(different + "size: 8\n"))
    assert values(stated("ERROR: cannot open the card\n" * 5000 + "size: 8\n"))["size"] == "8"


def test_a_fact_below_pages_of_known_lines_keeps_its_line(stated):
    fact = stated("".join(f"step {n} is done\n" for n in range(9000)) + "size: 8\n")[-1]
    assert (fact.key, fact.line) == ("size", 9001)


def test_the_number_of_facts_is_bounded(stated):
    facts = stated("".join(f"key_{letters(n)}: 1\n" for n in range(50_000)))
    assert 1000 < len(facts) <= gathering.MOST_FACTS


PIECES = [
    "a",
    "b_c",
    "=",
    ": ",
    " ",
    "\n",
    "\r",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "'",
    '"',
    ",",
    "--",
    " .... ",
    "1",
    "é",
    "[rank1]: ",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.integers(0, 5))
def test_any_text_gives_facts_that_stand_in_their_lines_however_it_is_cut(gatherer, stated, text, cut):
    lines = text.split("\n")
    facts = stated(text)
    assert all(fact.text in lines[fact.line - 1] for fact in facts)
    reading = gatherer()
    pieces = re.findall(r"[^\n]*\n|[^\n]+", text)
    reading.feed("".join(pieces[:cut]).encode(), 1)
    reading.facts()
    reading.feed("".join(pieces[cut:]).encode(), cut + 1)
    assert reading.facts() == facts


def test_chatter_that_keeps_its_keys_leaves_effort_for_a_later_dump(stated):
    letters = random.Random(0)
    sent = "sending piece: buffer=0x{} count=7 kind=float peer=left stream=main channel=ring order=first tag=none\n"
    chatter = "".join(sent.format("".join(letters.choices("abcdef", k=10))) for _ in range(1500))
    assert "warmup" in {fact.key for fact in stated(chatter + "Namespace(warmup=30, rate=0.1)\n")}


def test_long_lines_that_begin_alike_are_read_while_they_bring_new_keys(stated):
    names = [f"SITE_{first}{second}" for first in "ABCDEFGH" for second in "ABCDEFGH"]
    exports = "".join(f"+ export {name}=/{'x' * 90}\n" for name in names)
    assert [fact.key for fact in stated(exports)] == names
