"""A read file as pieces of whole records, handed to any number of threads."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, NoReturn, Self

from mirquant._native import engine
from mirquant.errors import InputError
from mirquant.formats.streams import BGZF_BLOCK, STDIN, Bgzf, Filled, open_source
from mirquant.parallel import Turns

PIECE_BYTES = 1 << 20  # stays in a core's own cache
SERIAL_PIECE_BYTES = 1 << 22  # threads take turns to inflate, and each handover has a cost
LONGEST_RECORD = 1 << 17
DAMAGE_SEARCH_BYTES = 1 << 32
NEWLINES = b"\n" * (engine.TEXT_PADDING + 1)


class Piece(NamedTuple):
    number: int
    text: memoryview  # `size` bytes of records, then the padding that the parser needs
    size: int
    share: float  # of the file, that has been read
    overlong: bool = False  # no record ends in it
    damage: str | None = None

    def lines(self) -> int:
        return self.text[: self.size].tobytes().count(b"\n")


class Fault(NamedTuple):
    piece: int
    line: int
    cause: str
    in_record: bool


class ReadFile:
    """FASTQ, FASTA, BAM or SAM; plain or compressed; a file, a pipe or `-` for standard input."""

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STDIN else path
        self.source = open_source(path)
        self.format = "sam" if self.source.packing == "alignments" else ""
        self._claiming = threading.Lock()
        self._stitching = Turns()
        self._claimed = 0
        self._ended = False
        self._carry = b""
        self._peeked: deque[Piece] = deque()
        self._lines: dict[int, int] = {}
        self._faults: list[Fault] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.source.close()

    def peek(self, look: Callable[[Piece], int], enough: Callable[[int], bool]) -> None:
        """Show `look` the first pieces, which `drain` will hand out again, until `enough(bytes seen)`.

        `look` returns a piece's lines, as `take` does below.
        """
        while not enough(len(self._peeked) * PIECE_BYTES) and (piece := self._next(self._buffer(PIECE_BYTES))):
            self._peeked.append(piece)
            self._hand(piece, look)
            self.check()
        if not self.format and self.source.packing == "plain" and self._ended:
            raise InputError(f"{self.name}: the file is empty")

    def drain(self, take: Callable[[Piece], int], threads: int = 1) -> None:
        """Hand pieces to `take` until none is left. Call it from each thread, and then call `check`."""
        serial = threads > 1 and not self.source.parallel
        buffer = None
        try:
            while not self._faults:
                try:
                    piece: Piece | None = self._peeked.popleft()
                except IndexError:
                    if buffer is None and not self._ended:
                        buffer = self._buffer(SERIAL_PIECE_BYTES if serial else PIECE_BYTES)
                    piece = self._next(buffer) if buffer else None
                if piece is None:
                    break
                self._hand(piece, take)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._ended = True
        self._peeked.clear()
        self._stitching.abandon()

    def check(self) -> None:
        """Raise the file's first fault, if it has one."""
        if self._faults:
            self._report(min(self._faults))

    def _report(self, fault: Fault) -> NoReturn:
        line = fault.line + sum(self._lines[number] for number in range(fault.piece))
        cause = fault.cause
        if fault.in_record and (damage := self._later_damage()):
            cause = f"{cause}, because {damage}"
        raise InputError(f"{self.name}, {'record' if self.format == 'sam' else 'line'} {line:,}: {cause}")

    def _later_damage(self) -> str | None:
        """Corrupt gzip inflates to nonsense long before its checksum shows the real cause."""
        filled = Filled(0, self._ended or self.source.packing != "gzip" or not self.source.file.seekable())
        buffer = memoryview(bytearray(SERIAL_PIECE_BYTES + 2 * BGZF_BLOCK))
        for _ in range(DAMAGE_SEARCH_BYTES // len(buffer)):
            if not filled.last:
                filled = self.source.claim(buffer)()
        return filled.damage or next((fault.cause for fault in self._faults if not fault.in_record), None)

    def _buffer(self, size: int) -> memoryview:
        """Room for a piece, behind room for the unfinished record of the piece before."""
        size += BGZF_BLOCK if isinstance(self.source, Bgzf) else 0
        return memoryview(engine.Bytes(LONGEST_RECORD + size + len(NEWLINES)))

    def _next(self, buffer: memoryview) -> Piece | None:
        with self._claiming:
            if self._ended:
                return None
            number = self._claimed
            self._claimed += 1
            fill = self.source.claim(buffer[LONGEST_RECORD : -len(NEWLINES)])
            share = self.source.share_read()
        filled = fill()
        with self._stitching.take(number):
            if self._ended:
                return None
            self._ended = filled.last
            return self._stitch(number, buffer, filled, share)

    def _stitch(self, number: int, buffer: memoryview, filled: Filled, share: float) -> Piece:
        """Put the last piece's unfinished record in front, and keep back this piece's own."""
        text = buffer[LONGEST_RECORD - len(self._carry) :]
        size = len(self._carry) + filled.size
        text[: len(self._carry)] = self._carry
        text[size : size + len(NEWLINES)] = NEWLINES
        if number == 0 and text[:3] == b"\xef\xbb\xbf":
            text, size = text[3:], size - 3
        if not self.format and (start := text[: min(size, LONGEST_RECORD)].tobytes().lstrip()):
            self.format = "fasta" if start.startswith(b">") else "fastq"
        end = size if filled.last else engine.last_record_start(text, size, self.format or "fastq")
        overlong = size - end > LONGEST_RECORD
        if overlong:
            end = size
        self._carry = text[end:size].tobytes()
        text[end : end + len(NEWLINES)] = NEWLINES
        if end and text[end - 1] != NEWLINES[0] and not filled.damage:
            end += 1
        return Piece(number, text, end, share, overlong, filled.damage)

    def _hand(self, piece: Piece, take: Callable[[Piece], int]) -> None:
        if piece.damage:
            self._faults.append(Fault(piece.number, piece.lines() + 1, piece.damage, False))
            return
        try:
            self._lines[piece.number] = take(piece)
            line, cause = 0, ""
        except engine.RecordError as error:
            line, cause = error.args
        if piece.overlong and line in (0, piece.lines()) and "limit" not in cause:
            line = piece.lines()
            cause = f"no record ends within the limit of {LONGEST_RECORD // 1024} KB; is this FASTQ or FASTA?"
        if cause:
            self._faults.append(Fault(piece.number, line, cause, "limit" not in cause))
