"""What a terminal report says, in what order, and how it is cut to a screen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from firstfault.model.course import Concern
from firstfault.model.evidence import Evidence
from firstfault.model.report import ABRIDGED, Cause, Consequence, KnownIssue, Report
from firstfault.model.text import Language, Text, verbatim
from firstfault.render import wording as words
from firstfault.render.cells import cell_width, clip
from firstfault.render.escape import printable
from firstfault.render.processes import how_widely, locate, locate_briefly, only_repeats_pid, who_printed
from firstfault.render.quotes import path_within, place
from firstfault.render.terminal import INDENT, Terminal
from firstfault.render.text import brief
from firstfault.render.text.quoting import BAR, quote

SEE_MORE = Text("{read}. Add -v for everything.", "{read}。加 -v 查看全部细节。")
GUTTER = INDENT + BAR
SCREEN = 42  # lines
LONGEST_CHECKPOINT = 44  # columns of its path
LABEL_COLUMN = 12


class Room(NamedTuple):
    """How many of each thing to show; None is all of them."""

    quotes: int | None = None
    codes: int | None = None
    remarks: int | None = None
    steps: int | None = None
    consequences: int | None = None


EVERYTHING = Room()
# The short report is the first of these that fits the screen, or else the last.
SHORTER_AND_SHORTER = (Room(3, 2, 3, 3, 3), Room(2, 2, 3, 3, 3), Room(2, 2, 3, 3, 2), Room(1, 2, 3, 3, 2))


def render_text(report: Report, language: Language, *, colour: bool, width: int = 80, verbose: bool = False) -> str:
    def written(of: Report, room: Room) -> str:
        return _Writer(of, Terminal(language, colour=colour, width=width), room).write()

    if verbose:
        return written(report, EVERYTHING)
    unasked = replace(report, changes=None, candidates=None)  # what was asked for takes no room from the rest
    for room in SHORTER_AND_SHORTER:
        text = written(unasked, room)
        if text.count("\n") < SCREEN:
            break
    return text if unasked == report else written(report, room)


class _Writer:
    def __init__(self, report: Report, out: Terminal, room: Room) -> None:
        self.report = report
        self.out = out
        self.room = room
        self.verbose = room == EVERYTHING

    def write(self) -> str:
        report, out = self.report, self.out
        self.verdict()
        if report.cause:
            self.evidence(report.cause)
            self.reasons(report.cause)
        elif (concern := words.headline_concern(report)) and concern.evidence:
            out.heading(words.EVIDENCE)
            for evidence in concern.evidence[: self.room.quotes]:
                quote(out, evidence, whole=self.verbose, main=True)
        if report.changes is not None:
            from firstfault.render.text.details import write_changes

            write_changes(out, report.changes, verbose=self.verbose)
        self.steps(words.next_steps(report), report.cause.known_issues if report.cause else ())
        self.other_causes()
        self.concerns()
        self.consequences()
        self.remarks(words.NOTES, report.notes)
        counts_shown = self.verbose or not report.cause
        warnings = [warning for warning in report.warnings if counts_shown or warning != ABRIDGED]
        self.remarks(words.WARNINGS, warnings, "!", fg="yellow")
        if report.candidates:
            from firstfault.render.text.details import write_candidates

            write_candidates(out, report.candidates, verbose=self.verbose)
        if self.verbose:
            from firstfault.render.text.details import write_everything_else

            write_everything_else(out, report)
        out.blank()
        read = words.what_was_read(report)
        out.paragraph(read if self.verbose else SEE_MORE.fill(read=read), "", dim=True)
        return str(out)

    def verdict(self) -> None:
        report, out = self.report, self.out
        time = report.cause.time if report.cause else None
        phase, progress = words.phase_worth_saying(report), self.progress()
        if phase and progress and not time and not self.verbose:  # the phase needs no row of its own
            progress, phase = words.SEMICOLON.join_texts([progress, words.when(None, phase)]), None
        rows = [words.when_row(time, phase), (words.PROGRESS, progress)]
        if not report.cause:
            out.paragraph(report.summary, "", fg="green" if words.is_all_well(report) else "yellow", bold=True)
            out.fields(rows)
            return
        if not self.verbose and (concerns := words.other_concerns(report)):
            rows.append((words.ALSO, self.in_one_line(concerns)))
        self.headline(words.FAILED, report.cause, rows, words.incomplete(report))

    def progress(self) -> Text:
        """A checkpoint's path is cut, and all the more where a step gives it whole."""
        progress = self.report.progress
        if self.verbose or not (progress and progress.summary):
            return words.progress(self.report) or verbatim("")
        steps = self.to_show(words.next_steps(self.report), self.room.steps)
        path = progress.last_checkpoint.path if progress.last_checkpoint else None
        longest = 0 if path and any(path in step for step in steps) else LONGEST_CHECKPOINT
        return words.with_path_cut(brief.without_paths_in(steps, progress.summary), path, longest)

    def headline(
        self, status: Text, cause: Cause, rows: Sequence[tuple[Text, Text]], doubt: Text | None = None
    ) -> None:
        out = self.out
        out.paragraph(cause.title, out.say(status) + out.say(words.COLON), {"fg": "red", "bold": True}, bold=True)
        if doubt:
            out.paragraph(doubt, fg="yellow", bold=True)
        who = cause.processes, cause.ranks
        where = locate(*who) if self.verbose else locate_briefly(*who, out.width - LABEL_COLUMN)
        if not self.verbose and only_repeats_pid(where, cause):
            where = verbatim("")
        out.fields([(words.KIND, words.kind(cause)), (words.WHERE, where), *rows])

    def in_one_line(self, concerns: Sequence[Concern]) -> Text:
        more = words.MORE.fill(count=len(concerns) - 1) if concerns[1:] else verbatim("")
        room = self.out.width - LABEL_COLUMN - cell_width(self.out.say(words.with_aside(verbatim(""), more)))
        return words.with_aside(verbatim(clip(self.out.say(concerns[0].title), room)), more)

    def evidence(self, cause: Cause) -> None:
        out = self.out
        if cause.evidence or cause.frame or cause.codes:
            out.heading(words.EVIDENCE)
        quoted = cause.evidence if self.verbose else brief.without_repeats(cause.evidence)
        for index, evidence in enumerate(quoted[: self.room.quotes]):
            quote(out, evidence, whole=self.verbose, main=index == 0)
        if frame := cause.frame:
            room = out.width - len(INDENT) - cell_width(out.say(words.frame(replace(frame, path=""))))
            path = frame.path if self.verbose else path_within(frame.path, room)
            out.paragraph(words.frame(replace(frame, path=path)), dim=True)
            if frame.code:
                out.line(clip(printable(frame.code.strip()), out.width - len(GUTTER)), GUTTER)
        codes = cause.codes if self.verbose else brief.own_codes(cause, self.report.consequences)
        meanings = [(code, words.decoded(code) if self.verbose else code.meaning) for code in codes]
        for code, meaning in [(code, meaning) for code, meaning in meanings if meaning][: self.room.codes]:
            out.paragraph(meaning, f"{INDENT}{out.say(words.code_label(code))} = ")

    def quotes(self, lines: Sequence[Evidence], indent: str = INDENT) -> None:
        for evidence in lines:
            quote(self.out, evidence, indent, whole=self.verbose)

    def reasons(self, cause: Cause) -> None:
        known = any(issue.confirmed for issue in cause.known_issues)  # which says more than the rule's paragraph
        if cause.explanation and (self.verbose or not known):
            self.out.heading(words.WHY)
            self.out.paragraph(cause.explanation)
        guesses = cause.hypotheses
        if cause.explanation and not (self.verbose or known):
            self.out.bullets(self.to_show(cause.notes, self.room.remarks))
            if all(any(issue.url in guess for issue in cause.known_issues) for guess in guesses):  # these say "may"
                self.out.bullets(guesses, "?", fg="yellow")
                guesses = ()
        else:
            self.remarks(words.PROVEN, cause.notes)
        self.remarks(words.LIKELY, guesses, "?", fg="yellow")

    def steps(self, steps: Sequence[Text], issues: Sequence[KnownIssue]) -> None:
        out = self.out
        if shown := self.to_show(steps, self.room.steps):
            self.heading(words.STEPS, steps, len(shown))
            once = [brief.without_paths_in(shown[:index], step) for index, step in enumerate(shown)]
            out.numbered(shown if self.verbose else once)
        for issue in issues:
            if issue.url not in str(out):  # the remark that tells of it was left out
                out.paragraph(words.labelled(words.KNOWN_ISSUE[issue.confirmed], issue.url))

    def other_causes(self) -> None:
        out, causes = self.out, self.report.other_causes
        if self.verbose:
            for cause in causes:
                out.blank()
                self.headline(words.OTHER_CAUSES, cause, [words.when_row(cause.time, None)])
                self.evidence(cause)
                self.reasons(cause)
                self.steps(cause.next_steps, cause.known_issues)
        elif causes:
            self.heading(words.OTHER_CAUSES, causes, self.room.remarks)
            for cause in causes[: self.room.remarks]:
                out.bullets([cause.title])
                for evidence in cause.evidence[:1]:
                    out.line(place(evidence), INDENT * 2, dim=True)

    def concerns(self) -> None:
        """The short report of a failure gives them one line, under its headline."""
        out, concerns = self.out, words.other_concerns(self.report)
        if not concerns or (self.report.cause and not self.verbose):
            return
        self.heading(words.CONCERNS, concerns, self.room.remarks)
        for concern in concerns[: self.room.remarks]:
            out.bullets([concern.title])
            if self.verbose:
                self.quotes(concern.evidence, INDENT * 2)
                for step in concern.next_steps:
                    out.paragraph(step, INDENT * 2)

    def consequences(self) -> None:
        report, out = self.report, self.out
        listed = [each for each in report.consequences if self.verbose or each.role != "noise" or not report.cause]
        shown = listed
        if report.cause and not self.verbose:
            shown = brief.telling_consequences(report.cause, listed)
            if len(shown) == 1 and self.lone_consequence(shown[0], len(listed) - 1):
                return
        if shown := shown[: self.room.consequences]:
            self.heading(words.CONSEQUENCES if report.cause else words.HARMLESS, listed, len(shown))
        for each in shown:
            if self.verbose:
                out.bullets([words.with_aside(words.effect(each), how_widely(each))])
                self.quotes([each.evidence], INDENT * 2)
            else:
                who = who_printed(each)
                taken = cell_width(out.say(words.with_aside(verbatim(INDENT + "- "), who)))
                title = words.effect(each, max(out.width - taken, out.width // 2))
                out.bullets([words.with_aside(title, who)])

    def lone_consequence(self, consequence: Consequence, others: int) -> bool:
        """Writes it on its heading's line, if it fits there or is a quotation, which may be cut."""
        out, more = self.out, words.MORE.fill(count=others) if others else None
        aside = words.SEMICOLON.join_texts(filter(None, [who_printed(consequence), more]))
        lead = out.say(words.CONSEQUENCE) + out.say(words.COLON)
        room = out.width - cell_width(out.say(words.with_aside(verbatim(lead), aside)))
        needed = out.width // 2 if words.is_quotation(consequence) else cell_width(out.say(consequence.title))
        if needed <= room:
            out.blank()
            out.paragraph(words.with_aside(words.effect(consequence, room), aside), lead, {"bold": True})
        return needed <= room

    def remarks(self, heading: Text, texts: Sequence[Text], mark: str = "-", **look: str) -> None:
        if shown := self.to_show(texts, self.room.remarks):
            self.heading(heading, texts, len(shown), **look)
            self.out.bullets(shown, mark, **look)

    def to_show(self, texts: Sequence[Text], room: int | None) -> Sequence[Text]:
        return texts if self.verbose else brief.foremost(texts)[:room]

    def heading(self, text: Text, items: Sequence[object], shown: int | None, **look: str) -> None:
        self.out.heading(words.counted(text, shown, len(items)), **look)
