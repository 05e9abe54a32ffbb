/* A column: many texts, as spans of memory that it keeps alive. To Python it is a sequence of bytes.
 *
 * Each text is followed by SLACK readable bytes, so kernels load whole words and vectors and never
 * test for the end of a buffer. */
#ifndef CDXTALLY_COLUMN_H
#define CDXTALLY_COLUMN_H

#include "vectors.h"

#define SLACK 64

/* Memory that never moves. It needs no GIL. */
typedef struct {
    char *at, *end;
    void *chunks;
} Arena;

bool arena_grow(Arena *arena, size_t size);

/* Room for `size` bytes and the slack, or NULL. Set `arena->at` to keep what was written. */
HOT char *arena_room(Arena *arena, size_t size) {
    bool fits = arena->at && (size_t)(arena->end - arena->at) >= size;
    return fits || arena_grow(arena, size) ? arena->at : NULL;
}

HOT bool arena_copy(Arena *arena, Span text, Span *copy) {
    char *out = arena_room(arena, text.size);
    if (!out) return false;
    arena->at = put(out, text);
    *copy = (Span){out, text.size};
    return true;
}

typedef struct {
    PyObject_HEAD
    Span *spans;
    size_t count, stride, room; /* no room: the spans are those of the only owner */
    Arena arena;
    PyObject *owners; /* a list */
} Column;

extern PyTypeObject *column_type;
extern const char BLANK[SLACK + 1];

HOT Span text_at(const Column *column, size_t row) { return column->spans[row * column->stride]; }

/* Asks early for a later row's text. A batch's fields lie too far apart for the processor to guess. */
HOT void fetch_ahead(const Column *column, size_t row) {
    if (row + 16 < column->count) __builtin_prefetch(text_at(column, row + 16).at);
}

/* These return NULL or false with an exception set, and pass a NULL column through. */
Column *column_new(size_t room);
Column *as_column(PyObject *texts); /* a new reference; a list of bytes is copied */
/* An empty column that may point into `source`, with room for as many texts. */
Column *column_over(Column *source);
bool column_keep(Column *column, void *owner);
PyObject *column_done(Column *column, bool whole); /* MemoryError unless whole */
bool column_reserve(Column *column, size_t count); /* sets no exception, and needs no GIL */

/* For "O&" in PyArg_ParseTuple. Release the column with `column_drop`. */
int to_column(PyObject *texts, void *column);
HOT void column_drop(Column *column) { Py_XDECREF((PyObject *)column); }
bool same_length(size_t a, size_t b);

/* A bytes object to be filled, such as a mask. */
HOT PyObject *new_bytes(size_t size, char **at) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    *at = bytes ? PyBytes_AsString(bytes) : NULL;
    return bytes;
}

/* The following need the slack, in what they read and in what they write. */

HOT char *put_padded(char *out, Span text) {
    size_t i = 0;
    do {
        Vector low = load16(text.at + i), high = load16(text.at + i + 16);
        memcpy(out + i, &low, 16);
        memcpy(out + i + 16, &high, 16);
    } while ((i += 32) < text.size);
    return out + text.size;
}

/* The position of the first byte that differs, or at least `size`. */
HOT size_t mismatch(const char *a, const char *b, size_t size) {
    for (size_t i = 0;; i += 16) {
        uint64_t bits = bits_of(load16(a + i) != load16(b + i));
        if (bits) return i + (size_t)__builtin_ctzll(bits);
        if (i + 16 >= size) return size;
    }
}

HOT bool equal_padded(Span a, Span b) {
    return a.size == b.size && mismatch(a.at, b.at, a.size) >= a.size;
}

HOT int compare_padded(Span a, Span b) {
    size_t size = a.size < b.size ? a.size : b.size, at = mismatch(a.at, b.at, size);
    if (at < size) return (uint8_t)a.at[at] - (uint8_t)b.at[at];
    return (a.size > b.size) - (a.size < b.size);
}

/* The position of the first such byte, or the text's size. */
HOT size_t find_padded(Span text, char byte) {
    for (size_t i = 0; i < text.size; i += 16) {
        uint64_t bits = bits_of(load16(text.at + i) == (uint8_t)byte);
        if (!bits) continue;
        i += (size_t)__builtin_ctzll(bits);
        return i < text.size ? i : text.size;
    }
    return text.size;
}

HOT Span after(Span text, size_t skipped) { return (Span){text.at + skipped, text.size - skipped}; }

#define STARTS(text, start) ((text).size >= sizeof(start) - 1 && !memcmp((text).at, start, sizeof(start) - 1))

#endif
