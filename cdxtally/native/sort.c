/* Sorts and merges columns in byte order. */
#include "column.h"

#define FEW 24

/* A text, and seven of its bytes from some depth on, with how many of them there are. Most
 * comparisons then need no visit to the text, which is seldom in the cache. */
typedef struct {
    uint64_t key;
    size_t row;
} Item;

HOT uint64_t key_at(Span text, size_t depth) {
    size_t size = text.size - depth < 8 ? text.size - depth : 8;
    uint64_t word = load8(text.at + depth);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return (word & ~(UINT64_MAX >> 8 * (size < 7 ? size : 7))) | size; /* 8: the text goes on */
}

static void sort_keys(Item *items, Item *spare, size_t count) {
    if (count <= FEW) {
        for (size_t i = 1; i < count; i++) {
            Item item = items[i];
            size_t at = i;
            for (; at && items[at - 1].key > item.key; at--) items[at] = items[at - 1];
            items[at] = item;
        }
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) differing |= items[i].key ^ items[0].key;
    if (!differing) return;
    int shift = (63 - __builtin_clzll(differing)) & ~7; /* the first byte that differs */
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++) starts[(items[i].key >> shift & 255) + 1]++;
    for (int i = 1; i < 256; i++) starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++) spare[starts[items[i].key >> shift & 255]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t i = 0, start = 0; i < 256; start = starts[i++])
        if (starts[i] - start > 1) sort_keys(items + start, spare, starts[i] - start);
}

/* Sorts texts whose first `depth` bytes are the same. Each step keeps the order of equals, so a
 * host's lines that came in order are soon found to be so. */
static void sort_items(const Column *in, Item *items, Item *spare, size_t count, size_t depth) {
    while (count > 1) {
        Span first = after(text_at(in, items[0].row), depth), before = first;
        size_t i = 1;
        for (; i < count; i++) {
            Span text = after(text_at(in, items[i].row), depth);
            if (compare_padded(before, text) > 0) break;
            before = text;
        }
        if (i == count) return;
        size_t shared = first.size;
        for (i = 1; i < count && shared; i++) {
            Span text = after(text_at(in, items[i].row), depth);
            size_t most = text.size < shared ? text.size : shared, same = mismatch(first.at, text.at, most);
            shared = same < most ? same : most;
        }
        depth += shared;
        for (i = 0; i < count; i++) {
            if (i + 16 < count) __builtin_prefetch(&in->spans[items[i + 16].row * in->stride]);
            if (i + 8 < count) __builtin_prefetch(text_at(in, items[i + 8].row).at + depth);
            items[i].key = key_at(text_at(in, items[i].row), depth);
        }
        sort_keys(items, spare, count);
        /* The largest group is left for this loop, so that calls nest log2(count) deep at most. */
        Item *largest = items;
        size_t most = 0;
        for (size_t start = 0, stop; start < count; start = stop) {
            for (stop = start + 1; stop < count && items[stop].key == items[start].key;) stop++;
            if ((items[start].key & 255) < 8) continue;
            Item *group = items + start;
            size_t size = stop - start;
            if (size > most) {
                Item *other = largest;
                size_t other_size = most;
                largest = group, most = size, group = other, size = other_size;
            }
            if (size > 1) sort_items(in, group, spare, size, depth + 7);
        }
        items = largest, count = most, depth += 7;
    }
}

static PyObject *sort(PyObject *Py_UNUSED(module), PyObject *texts) {
    Column *column = as_column(texts), *out = column_over(column);
    Item *items = out ? malloc(column->count * sizeof(Item) + 1) : NULL;
    _Static_assert(sizeof(Item) <= 2 * sizeof(Span), "the result's room is the spare room");
    bool whole = items && column_reserve(out, column->count * sizeof(Item) / sizeof(Span) + 1);
    if (whole) {
        Py_BEGIN_ALLOW_THREADS
        for (size_t i = 0; i < column->count; i++) items[i].row = i;
        sort_items(column, items, (Item *)out->spans, column->count, 0);
        for (size_t i = 0; i < column->count; i++) out->spans[i] = text_at(column, items[i].row);
        Py_END_ALLOW_THREADS
        out->count = column->count;
    }
    free(items);
    column_drop(column);
    return column_done(out, whole);
}

/* How many of a sorted column's texts, from `from` on, are not above `limit`. Sorted indexes give
 * long stretches from one side, so the steps double. */
HOT size_t stretch(const Column *column, size_t from, Span limit) {
    size_t low = from, step = 1, high;
    for (; (high = low + step - 1) < column->count; low = high + 1, step *= 1 + (low - from > 2))
        if (compare_padded(text_at(column, high), limit) > 0) break;
    for (high = high < column->count ? high : column->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_padded(text_at(column, middle), limit) > 0) high = middle;
        else low = middle + 1;
    }
    return low - from;
}

static void merge_two(const Column *a, const Column *b, Span *out) {
    for (size_t i = 0, j = 0, known = 0; i < a->count || j < b->count; known = 1) {
        /* The side that takes over is known to have the next text. */
        size_t stop = j < b->count ? i + known + stretch(a, i + known, text_at(b, j)) : a->count;
        while (i < stop) *out++ = text_at(a, i++);
        const Column *other = a;
        size_t at = i;
        a = b, i = j, b = other, j = at;
    }
}

static PyObject *merge_sorted(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *a, *b;
    if (!PyArg_ParseTuple(args, "O&O&", to_column, &a, to_column, &b)) return NULL;
    Column *out = column_new(a->count + b->count);
    bool whole = column_keep(out, a) && column_keep(out, b);
    if (whole) {
        Py_BEGIN_ALLOW_THREADS
        merge_two(a, b, out->spans);
        Py_END_ALLOW_THREADS
        out->count = a->count + b->count;
    }
    column_drop(a);
    column_drop(b);
    return column_done(out, whole);
}

PyMethodDef sort_functions[] = {
    {"sort", sort, METH_O, NULL},
    {"merge_sorted", merge_sorted, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
