# A look at a file's first reads: where known miRNAs lie in them. Python draws the conclusions.

cdef enum:
    ANCHOR_BASES = 19
    ANCHOR_REACH = 64 - ANCHOR_BASES  # an anchor starts within so many bases
    EXAMPLES = 8
    GRADED = 10000  # reads whose qualities show the scale

ANCHOR_LENGTH = ANCHOR_BASES

cdef struct Anchor:
    uint64_t key
    int next  # the next mature with the same first bases, or 0
    int length
    int species

cdef struct Sampled:
    size_t at
    uint64_t count
    int length


cdef inline uint64_t anchor_key(const Planes *planes, int offset) noexcept nogil:
    return (planes.low >> offset & below(ANCHOR_BASES)) << 32 | planes.high >> offset & below(ANCHOR_BASES)


@cython.final
cdef class Anchors:
    """The first bases of known matures, from lines of `name`, tab, anything, tab, `sequence`."""

    cdef list species
    cdef Anchor *anchors
    cdef int *slots
    cdef uint64_t *filter  # a bit per hash, which turns most offsets away without a cache miss
    cdef int bits, count

    def __cinit__(self, bytes table):
        cdef bytes padded = table + b"\n" * PADDING
        cdef const uint8_t *text = padded
        cdef const uint8_t *prefix = text + len(table)
        cdef size_t prefix_length = 1
        cdef int species = -1
        self.species = []
        cdef const uint8_t *line = text
        cdef const uint8_t *last = text + len(table)
        cdef const uint8_t *end
        cdef const uint8_t *sequence
        cdef size_t most = len(table) // (ANCHOR_BASES + 3) + 1
        cdef Planes planes
        cdef uint64_t key, bit
        cdef int *slot
        self.bits = max(64 - leading_zeros(most), 8)
        self.anchors = <Anchor *>zeroed(most + 1, sizeof(Anchor))
        self.slots = <int *>zeroed(<size_t>1 << self.bits, sizeof(int))
        self.filter = <uint64_t *>zeroed(<size_t>1 << (self.bits - 2), sizeof(uint64_t))
        with nogil:
            while line < last:
                end = line_end(line)
                sequence = skip_range(min(skip_range(line, 32, 126) + 1, end), 32, 126) + 1
                planes = planes_of(sequence)
                if end - sequence >= ANCHOR_BASES and not planes.other & below(ANCHOR_BASES):
                    key = anchor_key(&planes, 0)
                    bit = self.hash(key)
                    self.filter[bit >> 6] |= <uint64_t>1 << (bit & 63)
                    slot = self.slot(key)
                    self.count += 1
                    if memcmp(line, prefix, prefix_length):
                        prefix, prefix_length = line, min(skip_range(line, c'0', c'z') + 1 - line, 16)
                        species += 1
                        with gil:
                            self.species.append(prefix[: prefix_length - 1].decode("latin-1").lower())
                    self.anchors[self.count] = Anchor(key, slot[0], <int>(end - sequence), species)
                    slot[0] = self.count
                line = end + 1

    def __dealloc__(self):
        free(self.anchors)
        free(self.slots)
        free(self.filter)

    cdef inline uint64_t hash(self, uint64_t key) noexcept nogil:
        return (key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> (60 - self.bits)

    cdef inline int *slot(self, uint64_t key) noexcept nogil:
        cdef size_t at = self.hash(key) >> 4
        while self.slots[at] and self.anchors[self.slots[at]].key != key:
            at = (at + 1) & below(self.bits)
        return self.slots + at

    cdef inline int find(self, uint64_t key) noexcept nogil:
        cdef uint64_t bit = self.hash(key)
        return self.slot(key)[0] if self.filter[bit >> 6] >> (bit & 63) & 1 else 0

    def anchor_of(self, bytes sequence):
        """The anchor that a sequence starts with, or 0."""
        cdef Planes planes = key_of(sequence)
        return self.find(anchor_key(&planes, 0))

    def lengths(self, int anchor):
        """For each species with a mature that starts with an anchor, that mature's length."""
        found = {}
        while 0 < anchor <= self.count:
            found[self.species[self.anchors[anchor].species]] = self.anchors[anchor].length
            anchor = self.anchors[anchor].next
        return found


@cython.final
cdef class Head:
    """The first reads of a file, less the fixed cuts. Only a few become Python objects."""

    cdef Vec text, reads, unwrapped
    cdef int most, labelled, cut_front, cut_back
    cdef readonly list names, tags
    cdef readonly int lowest_quality, highest_quality

    def __cinit__(self, int most, int labelled, cuts=(0, 0)):
        self.most, self.labelled = most, labelled
        self.cut_front, self.cut_back = cuts
        self.names, self.tags = [], []
        self.lowest_quality = 255

    def __dealloc__(self):
        vec_free(&self.text)
        vec_free(&self.reads)
        vec_free(&self.unwrapped)

    def __len__(self):
        return self.reads.size // sizeof(Sampled)

    def __getitem__(self, size_t number):
        if number >= self.reads.size // sizeof(Sampled):
            raise IndexError(number)
        cdef Sampled read = (<Sampled *>self.reads.data)[number]
        return bytes([UPPER_DNA[self.text.data[read.at + i]] for i in range(read.length)])

    def add(self, const uint8_t[::1] text, Py_ssize_t size, str format):
        """Take reads from a piece until there are enough. Returns the lines that were parsed."""
        cdef Parser parser = start_parser(text, size, format, &self.unwrapped)
        cdef Record records[256]
        cdef const uint8_t *tag
        cdef int i, count = 1
        while count and len(self) < self.most:
            count = parse_batch(&parser, records, min(256, self.most - len(self)))
            for i in range(count):
                self.keep(records + i, parser.format == FASTA)
            for i in range(min(count, self.labelled - len(self.names))):
                self.names.append(records[i].name[: first_word_end(records + i) - records[i].name])
                tag = records[i].label_end
                while tag != NULL and (tag - 1)[0] != c':':
                    tag -= 1
                self.tags.append(tag[: records[i].label_end - tag] if tag != NULL else b"")
        check_parser(&parser, text)
        return parser.lines

    cdef int keep(self, const Record *record, bint may_be_collapsed) except -1:
        cdef int i, start = min(self.cut_front, record.length)
        cdef Sampled read = Sampled(
            self.text.size, count_in_name(record) if may_be_collapsed else 1, max(record.length - start - self.cut_back, 0)
        )
        cdef uint8_t lowest = self.lowest_quality, highest = self.highest_quality
        vec_add(&self.text, record.sequence + start, read.length)
        vec_add(&self.reads, &read, sizeof(read))
        for i in range(record.length if record.quality != NULL and self.reads.size <= GRADED * sizeof(read) else 0):
            lowest = min(lowest, record.quality[i])
            highest = max(highest, record.quality[i])
        self.lowest_quality, self.highest_quality = lowest, highest
        return 0

    def find(self, Anchors anchors not None, bint collapsed):
        """(anchor, offset, reads, numbers of a few of the reads) for each anchor and offset seen."""
        cdef Bytes found = Bytes(), spare = Bytes()
        cdef const Sampled *reads = <Sampled *>self.reads.data
        cdef size_t i, start = 0, count = len(self)
        cdef Planes planes
        cdef uint64_t item, total
        cdef uint64_t *items
        cdef int offset
        with nogil:
            memset(vec_room(&self.text, PADDING), 0, PADDING)
            for i in range(count):
                planes = planes_of(self.text.data + reads[i].at)
                for offset in range(min(reads[i].length - ANCHOR_BASES + 1, ANCHOR_REACH)):
                    item = anchors.find(anchor_key(&planes, offset))
                    if item and not planes.other >> offset & below(ANCHOR_BASES):
                        item = item << 32 | <uint64_t>offset << 26 | i
                        vec_add(&found.vec, &item, sizeof(item))
            items, count = <uint64_t *>found.vec.data, found.vec.size // 8
            sort_by_bits(items, <uint64_t *>vec_room(&spare.vec, 8 * count), count, 26, 32 + anchors.bits)
        hits = []
        while start < count:
            i, total = start, 0
            while i < count and items[i] >> 26 == items[start] >> 26:
                total += reads[items[i] & below(26)].count if collapsed else 1
                i += 1
            examples = [items[j] & below(26) for j in range(start, min(i, start + EXAMPLES))]
            hits.append((items[start] >> 32, items[start] >> 26 & 63, total, examples))
            start = i
        return hits
