"""What is wrong with an entry, in the words of someone who writes TOML."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import hyperscan
import msgspec.inspect

from firstfault.knowledge.calculations import CALCULATIONS
from firstfault.knowledge.conditions import Clause, ConditionError, clauses, unquoted
from firstfault.knowledge.guidance import pack, unpack
from firstfault.knowledge.literals import SHORTEST, required_literals
from firstfault.knowledge.patterns import PatternError, any_found, compiled, recognises
from firstfault.knowledge.prose import placeholders, terms
from firstfault.knowledge.samples import (
    UNKNOWN_PLACEHOLDER,
    as_read,
    conditions_of,
    sentences_of,
    split_frames,
    wording_faults,
)
from firstfault.knowledge.schema import Advice, Entry, Issue, LineFormat, Marker, Named, Rule, RuleFile, Trait
from firstfault.knowledge.situation import GIVEN_VALUES, captures_of, shown_by
from firstfault.model.text import Text, verbatim

BAD_PATTERN = Text("pattern {pattern!r} is not valid: {reason}", "模式 {pattern!r} 不合法：{reason}")
POSIX_CLASS = Text(
    "write [a-z] or \\d in place of a class such as [:alpha:]", "请用 [a-z]、\\d 等写法代替 [:alpha:] 这类字符类"
)
WEAK_PATTERN = Text(
    "pattern {pattern!r} needs a run of at least {shortest} fixed characters that every match holds",
    "模式 {pattern!r} 必须包含至少 {shortest} 个连续的固定字符",
)
EMPTY_PREFIX = Text("pattern {pattern!r} matches an empty line", "模式 {pattern!r} 能匹配空行")
MISSING_KEY = Text("this entry needs `{key}`", "该条目缺少 `{key}`")
BAD_CONDITION = Text("cannot read the condition {condition!r} at {rest!r}", "条件 {condition!r} 在 {rest!r} 处无法解析")
BAD_CALCULATION = Text(
    "cannot work out `{term}`; the calculations are {known}", "无法计算 `{term}`，可用的计算有：{known}"
)
WORDS_OR_USE = Text(
    "a step needs either `en` or `use`, and a note `en`", "step 须有 `en` 或 `use` 之一，note 须有 `en`"
)
UNMATCHED_SAMPLE = Text("no pattern matches the sample {line!r}", "没有模式能匹配样例 {line!r}")
UNWANTED_MATCH = Text("matches {line!r}, which it must reject", "匹配了本应拒绝的 {line!r}")
UNPROVEN_PATTERN = Text("pattern {pattern!r} matches no sample", "模式 {pattern!r} 未匹配任何样例")
LONG_LITERAL = Text(
    "a pattern may hold a run of at most {most} fixed bytes", "模式中连续的固定内容不能超过 {most} 字节"
)
MISSING_CAPTURE = Text("pattern {pattern!r} must capture `{name}`", "模式 {pattern!r} 必须捕获 `{name}`")
UNEVEN_STEPS = Text("`steps.zh` must have one step for each in `steps.en`", "`steps.zh` 必须与 `steps.en` 逐条对应")
UNKNOWN_KEY = Text("there is no key `{key}`; did you mean `{meant}`?", "没有 `{key}` 这个键，是否想用 `{meant}`？")
NOT_A_CHOICE = Text("`{key}` cannot be {value}; it is one of {choices}", "`{key}` 不能为 {value}，可选值：{choices}")
MUST_BE = Text("`{key}` must be {what}", "`{key}` 必须是{what}")
EMPTY_VALUE = Text("`{key}` must not be empty", "`{key}` 不能为空")
AN_ID = Text("lower-case words joined by hyphens", "用连字符连接的小写单词")
ENTRIES = Text("written `[[{key}]]`, above each entry", "写在每个条目上方的 `[[{key}]]`")
TYPES = {
    "str": Text("a string in quotes", "带引号的字符串"),
    "int": Text("a whole number", "整数"),
    "bool": Text("true or false", "布尔值（true 或 false）"),
    "array": Text("a list in square brackets", "用方括号括起的数组"),
    "object": Text("a table, such as `{key}.en = ...`", "表，例如 `{key}.en = ...`"),
}
FOUND_ANYWHERE = ("progress", "complaint", "path", "mention", "key", "measure", "no-step", "notice")
LONGEST_LITERAL = 1000  # well within what Hyperscan compiles


def type_fault(error: msgspec.ValidationError) -> Text:
    """msgspec speaks of objects, enums and `$.rule[0]`, and in English only."""
    problem, _, path = str(error).partition(" - at `$")
    names = re.findall(r"\.(\w+)", path)
    key = ".".join(names[1:] or names)
    if found := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", problem, re.DOTALL):
        parent = "".join(f"{name}." for name in names[1:])
        if found[1] == "missing required":
            return MISSING_KEY.fill(key=parent + found[2])
        known = [field.name for field in _type_at(names).fields]
        return UNKNOWN_KEY.fill(key=parent + found[2], meant=parent + get_close_matches(found[2], known, 1, 0)[0])
    if problem.startswith("Invalid enum value "):
        return NOT_A_CHOICE.fill(key=key, value=problem.split(" ", 3)[3], choices=", ".join(_type_at(names).values))
    if "length >= 1" in problem:
        return EMPTY_VALUE.fill(key=key)
    if "matching regex" in problem:
        return MUST_BE.fill(key=key, what=AN_ID)
    if len(names) == 1 and names[0] not in ("version", "disable"):
        return MUST_BE.fill(key=key, what=ENTRIES.fill(key=key))
    expected = re.match(r"Expected `(\w+)", problem)
    return MUST_BE.fill(key=key, what=TYPES[expected[1]].fill(key=key)) if expected else verbatim(error)


def _type_at(names: list[str]) -> Any:
    found: Any = msgspec.inspect.type_info(RuleFile)
    for name in names:
        found = next(field.type for field in found.fields if field.name == name)
        found = getattr(found, "item_type", found)  # of a list
        found = next(each for each in getattr(found, "types", [found]) if each != msgspec.inspect.NoneType())
    return found


def faults(entry: Named) -> Iterator[Text]:
    """What makes an entry unusable; checked whenever rules are loaded."""
    steps = (entry,) if isinstance(entry, Issue) else (*getattr(entry, "step", ()), *getattr(entry, "note", ()))
    tested: list[Clause] = []
    for condition in (getattr(entry, "applies", ""), *(each for step in steps for each in conditions_of(step))):
        try:
            tested += clauses(condition)
        except (ConditionError, RecursionError) as error:
            yield BAD_CONDITION.fill(condition=condition, rest=error.args[0])
            return
    patterns = [each for key in ("patterns", "unless", "frames", "details") for each in getattr(entry, key, ())]
    for pattern in (
        *patterns,
        *(unquoted(clause.operand) for clause in tested if clause.test == "~" and clause.operand[0] != "{"),
    ):
        try:
            compiled(pattern)
            if re.search(r"\[:\^?[a-z]+:\]", pattern):
                # RE2 reads this as a class and Python as text, so the scan would look for the wrong literal.
                yield BAD_PATTERN.fill(pattern=pattern, reason=POSIX_CLASS)
                return
            required_literals(pattern)
        except (PatternError, re.error, RecursionError, OverflowError) as error:
            reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            yield BAD_PATTERN.fill(pattern=pattern, reason=reason)
            return
    wording = " ".join(text for pair in sentences_of(entry) for text in pair)
    asked = (term for clause in tested for term in (clause.term, *terms(clause.operand * (clause.test != "~"))))
    yield from filter(None, map(_calculation_fault, (*terms(wording), *asked)))
    if isinstance(entry, Rule | Advice):
        unworded = any(bool(step.en) == bool(step.use) for step in entry.step) or not all(n.en for n in entry.note)
        yield from [WORDS_OR_USE] * unworded
    if isinstance(entry, LineFormat):
        yield from _format_faults(entry)
    elif isinstance(entry, Rule | Marker | Issue):
        yield from _sought_faults(entry, wording)


def _calculation_fault(term: str) -> Text | None:
    name, call, arguments = term.partition("(")
    try:
        if call:
            inspect.signature(CALCULATIONS[name]).bind(*arguments.split(","))
    except (KeyError, TypeError):
        return BAD_CALCULATION.fill(term=term, known=", ".join(CALCULATIONS))
    return None


def _sought_faults(entry: Rule | Marker | Issue, wording: str) -> Iterator[Text]:
    for pattern in entry.patterns:
        if not (literals := required_literals(pattern)):
            yield WEAK_PATTERN.fill(pattern=pattern, shortest=SHORTEST)
        elif any(len(literal.encode()) > LONGEST_LITERAL for literal in literals):
            yield LONG_LITERAL.fill(most=LONGEST_LITERAL)
    if isinstance(entry, Marker) and entry.kind == "phase" and not entry.phase:
        yield MISSING_KEY.fill(key="phase")
    if isinstance(entry, Marker) and entry.kind == "recovery" and not entry.clears:
        yield MISSING_KEY.fill(key="clears")
    if isinstance(entry, Marker):
        unknown = placeholders(wording) - GIVEN_VALUES - set(captures_of(entry.patterns))
        yield from (UNKNOWN_PLACEHOLDER.fill(name=name) for name in sorted(unknown))
    elif entry.steps.zh and len(entry.steps.zh) != len(entry.steps.en):
        yield UNEVEN_STEPS
    if isinstance(entry, Rule) and entry.role == "cause":
        yield from (MISSING_KEY.fill(key=key) for key in ("category", "action") if not getattr(entry, key))


def _format_faults(entry: LineFormat) -> Iterator[Text]:
    for pattern in entry.patterns:
        if compiled(pattern).match(""):
            yield EMPTY_PREFIX.fill(pattern=pattern)
        elif entry.kind == "section" and "name" not in compiled(pattern).groupindex:
            yield MISSING_CAPTURE.fill(pattern=pattern, name="name")
    for trigger in entry.triggers:
        try:
            hyperscan.Database().compile([trigger.encode()])
        except (hyperscan.error, ValueError) as error:
            yield BAD_PATTERN.fill(pattern=trigger, reason=error)


def sample_faults(entry: Entry) -> Iterator[Text]:
    """Where patterns and samples disagree, in either direction."""
    anchored = isinstance(entry, LineFormat) and entry.kind not in FOUND_ANYWHERE

    def found(pattern: str, line: str) -> bool:
        if isinstance(entry, Trait | Rule | Issue) and "\n" in line:
            return bool(compiled(f"(?m){pattern}").search(line))
        return bool(compiled(pattern).match(line) if anchored else compiled(pattern).search(line))

    def accepted(line: str) -> bool:
        if isinstance(entry, Trait):
            return any(shown_by([entry], [line]))
        if isinstance(entry, Rule | Issue) and "\n" in line:
            frames, message = split_frames(line)
            needed = getattr(entry, "frames", ())
            fit = not frames or not needed or any_found(needed, as_read(frames))
            return fit and any(recognises(entry, each) for each in message.split("\n"))
        return recognises(entry, line) and any(found(pattern, line) for pattern in entry.patterns)

    yield from (UNMATCHED_SAMPLE.fill(line=line) for line in entry.matches if not accepted(line))
    yield from (UNWANTED_MATCH.fill(line=line) for line in entry.rejects if accepted(line))
    for pattern in entry.patterns:
        if not any(found(pattern, line) for line in entry.matches):
            yield UNPROVEN_PATTERN.fill(pattern=pattern)


def misnamed(entries: Sequence[Named]) -> Iterator[tuple[Named, Text]]:
    """Wording may use what any file defines, so its names are checked once all are read."""
    guidance = unpack(pack([entry for entry in entries if not isinstance(entry, Issue)]))
    for entry in entries:
        if isinstance(entry, Rule | Advice | Issue):
            yield from ((entry, fault) for fault in wording_faults(entry, guidance))
