/* Texts in groups: a Dictionary numbers them, and Sums adds up by them. groups.py defines both. */
#include "column.h"
#include "table.h"

typedef struct {
    PyObject_HEAD
    Table table;
    /* Sums only. */
    size_t group_count;
    uint64_t size_sum;
    uint8_t groups[256][COUNTER_LIMIT / 2 + 1]; /* for each code: how many, and which */
} Groups;

static void destroy(Groups *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    table_clear(&self->table);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *memory(Groups *self, PyObject *Py_UNUSED(args)) {
    return PyLong_FromSize_t(table_memory(&self->table));
}

static PyObject *create_dictionary(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    Groups *self = (Groups *)PyType_GenericAlloc(type, 0);
    if (self) self->table.value_words = 1;
    return (PyObject *)self;
}

static PyObject *encode(Groups *self, PyObject *texts) {
    Column *column = as_column(texts), *added = column_over(column);
    char *out;
    PyObject *ids = added ? new_bytes(4 * column->count, &out) : NULL;
    uint32_t id = 0;
    for (size_t row = 0; ids && row < column->count; row++) {
        Span text = text_at(column, row);
        if (!row || !equal_padded(text, text_at(column, row - 1))) {
            uint32_t entry = table_find(&self->table, text);
            if (!entry && (entry = table_add(&self->table, text))) {
                *table_value(&self->table, entry) = self->table.entry_count - 1;
                added->spans[added->count++] = text;
            }
            if (!entry) Py_CLEAR(ids);
            else id = (uint32_t)*table_value(&self->table, entry);
        }
        if (ids) memcpy(out + 4 * row, &id, 4);
    }
    column_drop(column);
    return ids ? Py_BuildValue("NN", ids, added) : column_done(added, false);
}

static PyObject *holds(Groups *self, PyObject *texts) {
    Column *column = as_column(texts);
    char *out;
    PyObject *mask = column ? new_bytes(column->count, &out) : NULL;
    for (size_t row = 0; mask && row < column->count; row++) {
        Span text = text_at(column, row);
        bool again = row && equal_padded(text, text_at(column, row - 1));
        out[row] = again ? out[row - 1] : table_find(&self->table, text) != 0;
    }
    column_drop(column);
    return mask;
}

static PyMethodDef dictionary_methods[] = {
    {"encode", (PyCFunction)encode, METH_O, NULL},
    {"holds", (PyCFunction)holds, METH_O, NULL},
    {"memory", (PyCFunction)memory, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot dictionary_slots[] = {
    {Py_tp_new, (void *)create_dictionary},
    {Py_tp_dealloc, (void *)destroy},
    {Py_tp_methods, dictionary_methods},
    {0, NULL},
};

PyType_Spec dictionary_spec = {"cdxtally._native.Dictionary", sizeof(Groups), 0, Py_TPFLAGS_DEFAULT, dictionary_slots};

static PyObject *create_sums(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    Py_ssize_t count;
    Column *codes;
    if (!PyArg_ParseTuple(args, "nO&", &count, to_column, &codes)) return NULL;
    Groups *self = (Groups *)PyType_GenericAlloc(type, 0);
    bool fits = count > 0 && 2 * count <= COUNTER_LIMIT && codes->count <= 256;
    for (size_t code = 0; self && fits && code < codes->count; code++) {
        Span groups = text_at(codes, code);
        fits = groups.size <= (size_t)count;
        self->groups[code][0] = (uint8_t)groups.size;
        for (size_t i = 0; fits && i < groups.size; i++)
            fits = (self->groups[code][i + 1] = (uint8_t)groups.at[i]) < count;
    }
    column_drop(codes);
    if (self) self->group_count = (size_t)count, self->table.value_words = 2 * (size_t)count;
    if (!self || fits) return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return PyErr_Format(PyExc_ValueError, "too many groups or codes");
}

#define AHEAD 32 /* rows whose memory is fetched at once, for input in no order */
#define KEY_WORDS (2 + TEXT_LIMIT / 8 + 4)

/* A cell's key is its label, padded to a word, the name's size, and the name, padded likewise. */
HOT Span cell_key(uint64_t *words, Span name, Span label) {
    put_words(words, 1, label, label.at + SLACK);
    words[1] = label.size << 32 | name.size;
    if (name.size <= 24) {
        put_words(words + 2, 3, name, name.at + SLACK);
        return (Span){(const char *)words, 40};
    }
    memset(put((char *)(words + 2), name), 0, 8);
    return (Span){(const char *)words, 16 + (name.size + 7) / 8 * 8};
}

HOT uint32_t cell_hash(Span key) { return key.size == 40 ? hash_of((Span){key.at, 40}) : hash_of(key); }

HOT uint32_t find_cell(Table *table, Span key, uint32_t hash) {
    uint32_t cell = key.size == 40 ? table_find_hashed(table, (Span){key.at, 40}, hash) : table_find_hashed(table, key, hash);
    return cell ? cell : table_add(table, key);
}

typedef struct {
    Column names, labels, sizes;
    const uint8_t *codes;
    char *left;
} Rows;

HOT bool fits_key(Span name, Span label) { return name.size <= TEXT_LIMIT && label.size <= 8; }

/* No counter can be larger than the sum of all sizes, so none overflows. */
HOT bool take_size(Groups *self, Span digits, uint64_t *size) {
    uint64_t sum;
    if (!read_number(digits, digits.at + SLACK, size) || __builtin_add_overflow(self->size_sum, *size, &sum)) return false;
    self->size_sum = sum;
    return true;
}

HOT void count_row(Groups *self, uint32_t cell, uint8_t code, uint64_t size) {
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(8), may_alias)); /* a group's rows and size */
    Pair *counters = (Pair *)table_value(&self->table, cell), row = {1, size};
    const uint8_t *groups = self->groups[code];
    if (__builtin_expect(groups[0] == 3, 1)) { /* read before the first store, which might alias them */
        uint8_t first = groups[1], second = groups[2], third = groups[3];
        counters[first] += row, counters[second] += row, counters[third] += row;
    } else {
        for (int j = groups[0]; j; j--) counters[groups[j]] += row;
    }
}

static void add_scattered(Groups *self, const Rows rows, size_t first, size_t some) {
    Table *table = &self->table;
    uint64_t words[AHEAD][KEY_WORDS];
    uint32_t hashes[AHEAD];
    Span keys[AHEAD];
    char *left = rows.left + first;
    for (size_t i = 0; i < some; i++) {
        Span name = text_at(&rows.names, first + i), label = text_at(&rows.labels, first + i);
        if ((left[i] = !fits_key(name, label))) continue;
        hashes[i] = cell_hash(keys[i] = cell_key(words[i], name, label));
        if (table->slot_count) __builtin_prefetch(&table->slots[hashes[i] & (table->slot_count - 1)]);
    }
    if (table->used > 1 << 16)
        for (size_t i = 0; i < some; i++) {
            uint32_t entry = left[i] ? 0 : table->slots[hashes[i] & (table->slot_count - 1)].entry;
            const uint64_t *counters = table_value(table, entry), *key = counters + table->value_words;
            if (!entry) continue;
            __builtin_prefetch(counters - 1);
            __builtin_prefetch(counters + 2 * self->groups[rows.codes[first + i]][1]);
            __builtin_prefetch(key - 6); /* the last groups are the commonest */
            __builtin_prefetch(key);
            __builtin_prefetch(key + 4);
        }
    for (size_t i = 0; i < some; i++) {
        uint64_t size;
        uint32_t cell = !left[i] && take_size(self, text_at(&rows.sizes, first + i), &size) ? find_cell(table, keys[i], hashes[i]) : 0;
        if (!(left[i] = !cell)) count_row(self, cell, rows.codes[first + i], size);
    }
}

/* For a stretch of one name, as in a sorted index, where the label alone tells the cell. Returns its end. */
static size_t add_stretch(Groups *self, const Rows rows, size_t row) {
    struct { uint64_t word; uint32_t size, cell; } recent[32] = {0};
    for (Span name = text_at(&rows.names, row); row < rows.names.count && is_same_span(name, text_at(&rows.names, row)); row++) {
        Span label = text_at(&rows.labels, row);
        fetch_ahead(&rows.sizes, row);
        uint64_t size, words[KEY_WORDS];
        if ((rows.left[row] = !fits_key(name, label) || !take_size(self, text_at(&rows.sizes, row), &size))) continue;
        uint64_t word = word_of(label, label.at + SLACK);
        size_t place = word * 0x00000A0100000000u >> 56 & 31; /* of a year, its last two digits */
        if (!recent[place].cell || recent[place].word != word || recent[place].size != label.size) {
            Span key = cell_key(words, name, label);
            recent[place].word = word, recent[place].size = (uint32_t)label.size;
            if ((rows.left[row] = !(recent[place].cell = find_cell(&self->table, key, cell_hash(key))))) continue;
        }
        count_row(self, recent[place].cell, rows.codes[row], size);
    }
    return row;
}

static PyObject *add(Groups *self, PyObject *args) {
    Column *columns[3];
    const char *codes;
    char *left = NULL;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&O&y#O&", to_column, &columns[0], to_column, &columns[1], &codes,
                          &count, to_column, &columns[2]))
        return NULL;
    bool fits = true;
    for (int i = 0; i < 3; i++) fits = fits && same_length(columns[i]->count, (size_t)count);
    PyObject *declined = fits ? new_bytes((size_t)count, &left) : NULL;
    const Rows rows = {*columns[0], *columns[1], *columns[2], (const uint8_t *)codes, left};
    for (size_t row = 0; declined && row < (size_t)count;) {
        size_t some = (size_t)count - row < AHEAD ? (size_t)count - row : AHEAD;
        if (is_same_span(text_at(&rows.names, row), text_at(&rows.names, row + (some - 1) / 8))) row = add_stretch(self, rows, row);
        else add_scattered(self, rows, row, some), row += some;
    }
    for (int i = 0; i < 3; i++) column_drop(columns[i]);
    return declined;
}

/* `put_number` with no branch on a number's length, for those of up to eight digits. */
HOT char *put_counter(char *out, uint64_t number) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (number - 1 < 99999999) { /* split into fours, pairs and digits, all lanes at once */
        uint64_t fours = number / 10000 | number % 10000 << 32;
        uint64_t high = fours * 10486 >> 20 & 0x0000007F0000007Fu, pairs = high | (fours - 100 * high) << 16;
        uint64_t tens = pairs * 103 >> 10 & 0x000F000F000F000Fu, digits = tens | (pairs - 10 * tens) << 8;
        int zeros = __builtin_ctzll(digits) / 8;
        digits = (digits | 0x3030303030303030u) >> 8 * zeros;
        *out = ' ';
        memcpy(out + 1, &digits, 8);
        return out + 9 - zeros;
    }
#endif
    return put_number(out, number);
}

/* The inverse of `put_words`. */
HOT char *put_unpadded(char *out, const char *words, size_t count, size_t size) {
    for (size_t i = 0; i < 8 * count; i++) out[i] = (char)(load8(words + i / 8 * 8) >> i % 8 * 8);
    return out + size;
}

/* Most counters are 0, so only the others are visited. */
HOT char *put_counters(char *out, const uint64_t *pairs, size_t groups) {
    static const char zeros[2 * COUNTER_LIMIT + 1] = " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0";
    uint64_t filled = 0;
    size_t done = 0, count = 2 * groups;
    for (size_t i = 0; i < groups; i++) filled |= (uint64_t)(pairs[2 * i] != 0) << i;
    for (filled |= filled << groups; filled; filled &= filled - 1) {
        size_t at = (size_t)__builtin_ctzll(filled);
        memcpy(out, zeros, 2 * COUNTER_LIMIT);
        out = put_counter(out + 2 * (at - done), pairs[at < groups ? 2 * at : 2 * (at - groups) + 1]);
        done = at + 1;
    }
    memcpy(out, zeros, 2 * COUNTER_LIMIT);
    return out + 2 * (count - done);
}

static PyObject *drain(Groups *self, PyObject *Py_UNUSED(args)) {
    Table *table = &self->table;
    Column *lines = column_new(table->entry_count);
    bool whole = lines;
    for (uint32_t cell = 0; whole && (cell = table_next(table, cell));) {
        const char *key = table_key(table, cell).at;
        uint64_t sizes = load8(key + 8);
        char *start = arena_room(&lines->arena, TEXT_LIMIT + 9 + COUNTER_LIMIT * NUMBER_ROOM), *out = start;
        if (!(whole = start)) break;
        out = (uint32_t)sizes > 24 ? put(out, (Span){key + 16, (uint32_t)sizes}) : put_unpadded(out, key + 16, 3, (uint32_t)sizes);
        *out++ = ' ';
        out = put_counters(put_unpadded(out, key, 1, sizes >> 32), table_value(table, cell), self->group_count);
        lines->spans[lines->count++] = span(start, lines->arena.at = out);
    }
    if (whole) table_empty(table), self->size_sum = 0;
    return column_done(lines, whole);
}

static PyMethodDef sums_methods[] = {
    {"add", (PyCFunction)add, METH_VARARGS, NULL},
    {"drain", (PyCFunction)drain, METH_NOARGS, NULL},
    {"memory", (PyCFunction)memory, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot sums_slots[] = {
    {Py_tp_new, (void *)create_sums},
    {Py_tp_dealloc, (void *)destroy},
    {Py_tp_methods, sums_methods},
    {0, NULL},
};

PyType_Spec sums_spec = {"cdxtally._native.Sums", sizeof(Groups), 0, Py_TPFLAGS_DEFAULT, sums_slots};
