/* Kernels that test, cut and join the texts of columns. texts.py defines them. */
#include "column.h"
#include "marks.h"

#define PART_LIMIT 64

/* The body of a kernel that gives a byte, or a span, for each `text` of `column`. */
#define EACH_GIVES_BYTE(expression)                                \
    char *filled;                                                  \
    PyObject *result = new_bytes(column->count, &filled);          \
    const Column in = *column;                                     \
    for (size_t row = 0; result && row < in.count; row++) {        \
        Span text = text_at(&in, row);                             \
        filled[row] = (char)(expression);                          \
    }                                                              \
    column_drop(column)

#define EACH_GIVES_SPAN(expression)                                \
    Column *result = column_over(column);                          \
    const Column in = *column;                                     \
    Span *filled = result ? result->spans : NULL;                  \
    for (size_t row = 0; result && row < in.count; row++) {        \
        Span text = text_at(&in, row);                             \
        filled[row] = (expression);                                \
    }                                                              \
    if (result) result->count = in.count;                          \
    column_drop(column)

/* Takes a column and a sequence of texts to compare its own with. */
#define WITH_OTHERS(expression)                                                               \
    Column *column, *others;                                                                  \
    if (!PyArg_ParseTuple(args, "O&O&", to_column, &column, to_column, &others)) return NULL; \
    EACH_GIVES_BYTE(expression);                                                              \
    column_drop(others);                                                                      \
    return result

enum Place { WHOLE, START, END, ANYWHERE };

HOT bool holds_at(Span text, Span other, enum Place place) {
    if (place == WHOLE) return equal_padded(text, other);
    if (text.size < other.size) return false;
    size_t last = text.size - other.size;
    if (place != ANYWHERE || !other.size)
        return mismatch(text.at + (place == END ? last : 0), other.at, other.size) >= other.size;
    for (size_t at = 0; (at += find_padded(after(text, at), *other.at)) <= last; at++)
        if (mismatch(text.at + at, other.at, other.size) >= other.size) return true;
    return false;
}

HOT bool holds_any(Span text, const Column *others, enum Place place) {
    for (size_t i = 0; i < others->count; i++)
        if (holds_at(text, text_at(others, i), place)) return true;
    return false;
}

static PyObject *equals(PyObject *Py_UNUSED(module), PyObject *args) { WITH_OTHERS(holds_any(text, others, WHOLE)); }
static PyObject *starts_with(PyObject *Py_UNUSED(module), PyObject *args) { WITH_OTHERS(holds_any(text, others, START)); }
static PyObject *ends_with(PyObject *Py_UNUSED(module), PyObject *args) { WITH_OTHERS(holds_any(text, others, END)); }
static PyObject *contains(PyObject *Py_UNUSED(module), PyObject *args) { WITH_OTHERS(holds_any(text, others, ANYWHERE)); }

HOT int rank_among(Span text, const Column *bounds) {
    int rank = 0;
    for (size_t i = 0; i < bounds->count; i++) rank += compare_padded(text, text_at(bounds, i)) >= 0;
    return rank;
}

static PyObject *ranks(PyObject *Py_UNUSED(module), PyObject *args) { WITH_OTHERS(rank_among(text, others)); }

static PyObject *changes(PyObject *Py_UNUSED(module), PyObject *texts) {
    Column *column = as_column(texts);
    if (!column) return NULL;
    EACH_GIVES_BYTE(!row || !equal_padded(text, text_at(&in, row - 1)));
    return result;
}

HOT Span sliced(Span text, Py_ssize_t start, Py_ssize_t stop) {
    Py_ssize_t size = (Py_ssize_t)text.size;
    start = start < 0 ? (start + size < 0 ? 0 : start + size) : start < size ? start : size;
    stop = stop < 0 ? stop + size : stop < size ? stop : size;
    return (Span){text.at + start, stop > start ? (size_t)(stop - start) : 0};
}

static PyObject *cut(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    Py_ssize_t start, stop = PY_SSIZE_T_MAX;
    if (!PyArg_ParseTuple(args, "O&n|n", to_column, &column, &start, &stop)) return NULL;
    EACH_GIVES_SPAN(sliced(text, start, stop));
    return (PyObject *)result;
}

/* One pass over the separators, which are numbered from 1. */
HOT Span some_fields(Span text, char separator, size_t start, size_t count) {
    size_t from = start ? text.size : 0, seen = 0;
    for (size_t at = 0; count && at < text.size; at += 64) {
        uint64_t bits = marks64(text.at + at, separator, separator, false);
        if (text.size - at < 64) bits &= ((uint64_t)1 << (text.size - at)) - 1;
        for (; bits; bits &= bits - 1) {
            size_t place = at + (size_t)__builtin_ctzll(bits);
            if (++seen == start) from = place + 1;
            if (seen > start && seen - start == count) return span(text.at + from, text.at + place);
        }
    }
    return (Span){text.at + from, count ? text.size - from : 0};
}

static PyObject *fields(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    char separator;
    Py_ssize_t start, count;
    if (!PyArg_ParseTuple(args, "O&cnn", to_column, &column, &separator, &start, &count)) return NULL;
    EACH_GIVES_SPAN(some_fields(text, separator, (size_t)start, (size_t)count));
    return (PyObject *)result;
}

HOT Span ending(Span text, char separator, Py_ssize_t count) {
    for (size_t at = (text.size + 15) & ~(size_t)15; at;) {
        at -= 16;
        uint64_t bits = bits_of(load16(text.at + at) == (uint8_t)separator) & first_bits(text.size - at);
        while (bits) {
            size_t last = (size_t)(63 - __builtin_clzll(bits));
            if (--count <= 0) return after(text, at + last + 1);
            bits ^= (uint64_t)1 << last;
        }
    }
    return text;
}

static PyObject *last_fields(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    char separator;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "O&cn", to_column, &column, &separator, &count)) return NULL;
    Span before = {NULL, 0}; /* a sorted index gives the very same host many times */
    EACH_GIVES_SPAN(is_same_span(text, before) ? filled[row - 1] : ending(before = text, separator, count));
    return (PyObject *)result;
}

/* A column, or one text that stands in every row: its stride is then 0. */
static Column *as_part(PyObject *part) {
    if (!part || !PyBytes_Check(part)) return as_column(part);
    PyObject *alone = PyTuple_Pack(1, part);
    Column *column = as_column(alone);
    if (column) column->stride = 0;
    Py_XDECREF(alone);
    return column;
}

static PyObject *choose(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *mask;
    Py_ssize_t size;
    PyObject *given[2];
    if (!PyArg_ParseTuple(args, "y#OO", &mask, &size, &given[1], &given[0])) return NULL;
    Column *out = column_new((size_t)size), sides[2];
    bool whole = out;
    for (int i = 0; whole && i < 2; i++) {
        Column *side = as_part(given[i]);
        whole = column_keep(out, side) && (!side->stride || same_length(side->count, (size_t)size));
        if (whole) sides[i] = *side;
        column_drop(side);
    }
    for (Py_ssize_t i = 0; whole && i < size; i++) out->spans[i] = text_at(&sides[mask[i] != 0], (size_t)i);
    if (whole) out->count = (size_t)size;
    return column_done(out, whole);
}

typedef struct {
    Column *each[PART_LIMIT];
    size_t count, rows, size;
} Parts;

static bool read_parts(PyObject *sequence, Parts *parts) {
    Py_ssize_t count = PySequence_Size(sequence);
    bool has_column = false;
    parts->count = parts->rows = parts->size = 0;
    for (Py_ssize_t i = 0; i < count && count <= PART_LIMIT; i++) {
        PyObject *given = PySequence_GetItem(sequence, i);
        Column *part = as_part(given);
        Py_XDECREF(given);
        if (!part) return false;
        parts->each[parts->count++] = part;
        if (!part->stride) continue;
        if (has_column && !same_length(parts->rows, part->count)) return false;
        has_column = true, parts->rows = part->count;
    }
    if (!has_column && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "up to %d parts are needed, one of them a column", PART_LIMIT);
    for (size_t i = 0; i < parts->count; i++) {
        const Column in = *parts->each[i];
        size_t size = 0;
        for (size_t row = 0; row < parts->rows; row++) size += text_at(&in, row).size;
        parts->size += size;
    }
    return has_column;
}

/* `out` has room for `parts->size` bytes and no slack. Fills `spans`, if given. */
static void write_parts(const Parts *parts, char *out, Span *spans) {
    const Span *next[PART_LIMIT];
    size_t stride[PART_LIMIT], count = parts->count, rows = parts->rows;
    const char *end = out + parts->size;
    for (size_t i = 0; i < count; i++) next[i] = parts->each[i]->spans, stride[i] = parts->each[i]->stride;
    for (size_t row = 0; row < rows; row++) {
        const char *start = out;
        __builtin_prefetch(next[0][row + 12 < rows ? (row + 12) * stride[0] : 0].at); /* sorted texts lie scattered */
        for (size_t i = 0; i < count; i++) {
            Span text = next[i][row * stride[i]];
            out = (size_t)(end - out) >= text.size + 32 ? put_padded(out, text) : put(out, text);
        }
        if (spans) spans[row] = span(start, out);
    }
}

static void drop_parts(Parts *parts) {
    for (size_t i = 0; i < parts->count; i++) column_drop(parts->each[i]);
}

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *sequence) {
    Parts parts;
    Column *out = read_parts(sequence, &parts) ? column_new(parts.rows) : NULL;
    char *room = out ? arena_room(&out->arena, parts.size) : NULL;
    if (room) write_parts(&parts, room, out->spans), out->count = parts.rows;
    drop_parts(&parts);
    return column_done(out, room);
}

static PyObject *render(PyObject *Py_UNUSED(module), PyObject *sequence) {
    Parts parts;
    char *room;
    PyObject *text = read_parts(sequence, &parts) ? new_bytes(parts.size, &room) : NULL;
    if (text) {
        Py_BEGIN_ALLOW_THREADS
        write_parts(&parts, room, NULL);
        Py_END_ALLOW_THREADS
    }
    drop_parts(&parts);
    return text;
}

static PyObject *gathered(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    const char *starts;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "y#O&", &starts, &count, to_column, &column)) return NULL;
    Column *out = same_length(column->count, (size_t)count) ? column_new(column->count) : NULL;
    size_t size = 0, last = 0;
    for (size_t row = 0; row < column->count; row++) size += text_at(column, row).size;
    char *room = out ? arena_room(&out->arena, size) : NULL, *write = room, *start = room;
    for (size_t row = 0; room && row < column->count; row++) {
        bool is_start = row && starts[row];
        last += is_start, start = is_start ? write : start;
        write = put_padded(write, text_at(column, row));
        out->spans[last] = span(start, write);
    }
    if (room && count) out->count = last + 1;
    column_drop(column);
    return column_done(out, room);
}

#define RANGE_LIMIT 8
#define FEW_RANGES 3

/* Some byte values, as a table and as ranges for vectors to test. Too many ranges are merged. */
typedef struct {
    bool has[256];
    int count;
    Vector first[RANGE_LIMIT], more[RANGE_LIMIT]; /* each range's first value, and how many follow it */
} ByteSet;

static void add_byte(ByteSet *set, int byte) { /* in ascending order */
    bool extends = set->count && (set->has[byte - 1] || set->count == RANGE_LIMIT);
    if (!extends) set->first[set->count++] += (uint8_t)byte;
    set->more[set->count - 1] = (uint8_t)byte - set->first[set->count - 1];
    set->has[byte] = true;
}

HOT size_t find_in_ranges(Span text, const ByteSet *set, int count) {
    for (size_t at = 0; at < text.size; at += 16) {
        Vector some = load16(text.at + at);
        Matches found = {0};
        for (int i = 0; i < count; i++) found |= (Vector)(some - set->first[i]) <= set->more[i];
        for (uint64_t bits = bits_of(found); __builtin_expect(bits != 0, 0); bits &= bits - 1) {
            size_t place = at + (size_t)__builtin_ctzll(bits);
            if (place >= text.size) break;
            if (set->has[(uint8_t)text.at[place]]) return place;
        }
    }
    return text.size;
}

/* Most sets have few ranges, and a loop of fixed length keeps those in registers. */
HOT size_t find_any(Span text, const ByteSet *set) {
    return set->count <= FEW_RANGES ? find_in_ranges(text, set, FEW_RANGES) : find_in_ranges(text, set, set->count);
}

static PyObject *has_any(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    const char *bytes;
    Py_ssize_t size;
    ByteSet set = {0};
    if (!PyArg_ParseTuple(args, "O&y#", to_column, &column, &bytes, &size)) return NULL;
    for (int byte = 0; byte < 256; byte++)
        if (memchr(bytes, byte, (size_t)size)) add_byte(&set, byte);
    EACH_GIVES_BYTE(find_any(text, &set) < text.size);
    return result;
}

static PyObject *escape(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *column;
    PyObject *table, *key, *value;
    if (!PyArg_ParseTuple(args, "O&O!", to_column, &column, &PyDict_Type, &table)) return NULL;
    Span spelling[256] = {0};
    ByteSet set = {0};
    size_t longest = 1;
    bool whole = true;
    for (Py_ssize_t at = 0; whole && PyDict_Next(table, &at, &key, &value);)
        whole = bytes_span(value, &spelling[PyLong_AsLong(key) & 255]) && !PyErr_Occurred();
    for (int byte = 0; byte < 256; byte++) {
        if (spelling[byte].at) add_byte(&set, byte);
        if (spelling[byte].size > longest) longest = spelling[byte].size;
    }
    Column *out = whole ? column_over(column) : NULL;
    for (size_t row = 0; out && row < column->count; row++) {
        Span text = text_at(column, row);
        size_t plain = find_any(text, &set);
        if (plain < text.size) {
            char *start = arena_room(&out->arena, text.size * longest), *write = start;
            if (!(whole = start)) break;
            for (; plain < text.size; text = after(text, plain + 1), plain = find_any(text, &set))
                write = put(put(write, (Span){text.at, plain}), spelling[(uint8_t)text.at[plain]]);
            text = span(start, out->arena.at = put(write, text));
        }
        out->spans[out->count++] = text;
    }
    column_drop(column);
    return column_done(out, whole);
}

PyMethodDef text_functions[] = {
    {"equals", equals, METH_VARARGS, NULL},
    {"starts_with", starts_with, METH_VARARGS, NULL},
    {"ends_with", ends_with, METH_VARARGS, NULL},
    {"contains", contains, METH_VARARGS, NULL},
    {"ranks", ranks, METH_VARARGS, NULL},
    {"has_any", has_any, METH_VARARGS, NULL},
    {"changes", changes, METH_O, NULL},
    {"cut", cut, METH_VARARGS, NULL},
    {"fields", fields, METH_VARARGS, NULL},
    {"last_fields", last_fields, METH_VARARGS, NULL},
    {"choose", choose, METH_VARARGS, NULL},
    {"escape", escape, METH_VARARGS, NULL},
    {"gathered", gathered, METH_VARARGS, NULL},
    {"join", join, METH_O, NULL},
    {"render", render, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
