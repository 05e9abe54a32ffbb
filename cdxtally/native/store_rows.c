/* The rows of a cdx-lookup store, for URLs with a plain host. RowMaker in rows.py defines them,
 * and takes the captures that are declined here. */
#include "column.h"

#define FACTS 7
#define HOST_LIMIT 255
#define ROW_EXTRA 32 /* tabs, dashes and the like */

/* What the rows under one scheme and authority start with. */
typedef struct {
    Span start; /* as written */
    Span own, pooled;
    bool is_origin; /* `start` is spelt as its origin is */
    char text[6 * HOST_LIMIT + 2 * SLACK];
} Site;

HOT bool is_hex(char c) { return is_digit(c) || (unsigned char)((c | 32) - 'a') < 6; }

HOT char *put_field(char *out, Span text) {
    out = put_padded(out, text);
    *out++ = '\t';
    return out;
}

/* Whether it is UTF-8 with no control character. */
HOT bool is_printable(Span text) {
    for (size_t at = 0; at < text.size; at += 16) {
        if (!(bits_of(~within(load16(text.at + at), ' ', '~')) & first_bits(text.size - at))) continue;
        for (; at < text.size; at++)
            if ((uint8_t)text.at[at] < ' ' || text.at[at] == 127) return false;
        PyObject *decoded = PyUnicode_DecodeUTF8(text.at, (Py_ssize_t)text.size, NULL);
        if (!decoded) PyErr_Clear();
        Py_XDECREF(decoded);
        return decoded != NULL;
    }
    return true;
}

/* How many labels the suffix has, by the longest ending of the host that `depths` knows.
 * `starts` are where the labels start, the last one first. */
static size_t suffix_depth(PyObject *depths, const char **starts, size_t count, const char *end) {
    size_t depth = 1;
    for (size_t i = 0; i < count; i++) {
        PyObject *ending = PyBytes_FromStringAndSize(starts[i], end - starts[i]);
        PyObject *found = ending ? PyDict_GetItem(depths, ending) : NULL;
        Py_XDECREF(ending);
        if (!found) break;
        depth = PyLong_AsSize_t(found);
    }
    if (!PyErr_Occurred()) return depth;
    PyErr_Clear();
    return count;
}

static bool find_site(Site *site, Span start, PyObject *depths) {
    size_t scheme = STARTS(start, "https://") ? 8 : STARTS(start, "http://") ? 7 : 0;
    if (!scheme || start.size > HOST_LIMIT) return false;
    Span host = after(start, scheme);
    Span port = after(host, find_padded(host, ':'));
    host.size -= port.size;
    if (port.size && (port.size < 2 || port.at[1] == '0')) return false;
    for (size_t i = 1; i < port.size; i++)
        if (!is_digit(port.at[i])) return false;

    const char *starts[HOST_LIMIT], *end = host.at + host.size;
    size_t count = 0;
    for (const char *at = end; at > host.at; at--) {
        char c = at[-1];
        if (c == '.' ? at == end || *at == '.' || at - 1 == host.at
                     : (unsigned char)(c - 'a') > 25 && !is_digit(c) && c != '-' && c != '_')
            return false;
        if (c == '.') starts[count++] = at;
    }
    if (!count || is_digit(*starts[0])) return false;
    bool has_www = STARTS(host, "www") && skip_digits(host.at + 3, end) + 1 == starts[count - 1];
    starts[count++] = host.at;
    size_t depth = suffix_depth(depths, starts, count, end);
    if (!depth || depth >= count - has_www) return false;

    Span subdomain = span(host.at, starts[depth] - (starts[depth] > host.at));
    Span usual = scheme == 8 ? (Span){":443", 4} : (Span){":80", 3};
    site->is_origin = !equal(port, usual);
    char *out = put_field(site->text, span(starts[depth], starts[depth - 1] - 1));
    Span domain = span(site->text, out = put_field(out, span(starts[depth - 1], end)));
    if (equal(subdomain, (Span){"www", 3})) subdomain.size = 0;
    for (size_t i = subdomain.size; i--;) *out++ = subdomain.at[i];
    *out++ = '\t';
    site->own = span(site->text, out = put_field(out, site->is_origin ? start : span(start.at, end)));
    site->pooled = span(out, subdomain.size ? put(put(out, domain), (Span){" \t\t", 3}) : out);
    site->start = start;
    return true;
}

/* urls.path_key */
HOT char *put_path(char *out, Span rest) {
    if (!rest.size || *rest.at != '/') *out++ = '/';
    for (size_t at = 0; at < rest.size;) {
        Vector some = load16(rest.at + at);
        memcpy(out, &some, 16);
        size_t plain = (size_t)__builtin_ctzll(bits_of(~within(some, '!', '~') | (some == '%')) | 1 << 16);
        if (at + plain >= rest.size) return out + (rest.size - at);
        at += plain, out += plain;
        if (plain == 16) continue;
        uint8_t byte = (uint8_t)rest.at[at++];
        *out++ = '%';
        if (byte != '%') *out++ = "0123456789ABCDEF"[byte >> 4], *out++ = "0123456789ABCDEF"[byte & 15];
        for (int digits = 0; byte == '%' && digits < 2 && at < rest.size && is_hex(rest.at[at]); digits++, at++)
            *out++ = rest.at[at] >= 'a' ? rest.at[at] - 32 : rest.at[at];
    }
    return out;
}

/* The scheme and authority of a URL that has both. */
HOT Span start_of(Span url) {
    size_t size = url.size < 8 ? url.size : 8;
    while (size < url.size && url.at[size] != '/' && url.at[size] != '?' && url.at[size] != '#') size++;
    return (Span){url.at, size};
}

/* Appends a capture's one or two rows. False declines it. */
HOT bool add_rows(Column *rows, Site *site, Span url, const Span *facts, Span notes, PyObject *depths) {
    size_t size = 3 * HOST_LIMIT + 4 * url.size + notes.size + ROW_EXTRA;
    for (int i = 0; i < FACTS; i++) {
        if (!is_printable(facts[i])) return false;
        size += facts[i].size;
    }
    Span start = start_of(url), rest = after(url, start.size);
    if (!is_printable(url)) return false;
    if (!(site->start.size && equal_padded(start, site->start)) && !find_site(site, start, depths)) return false;
    char *row = arena_room(&rows->arena, 2 * size);
    if (!row) return false;

    char *out = put_padded(row, site->own);
    Span path = span(out, put_path(out, rest));
    out += path.size;
    *out++ = '\t';
    out = put_field(out, site->is_origin && equal_padded(path, rest) ? (Span){BLANK, 0} : url);
    char *first_fact = out;
    for (int i = 0; i < FACTS; i++) {
        if (!facts[i].size) *out++ = '-';
        out = put_field(out, facts[i]);
    }
    Span tail = span(first_fact, out = put(out - 1, notes));
    rows->spans[rows->count++] = span(row, out);
    if (site->pooled.size) {
        out = put(put_padded(row = out, site->pooled), path);
        *out++ = '\t';
        out = put(put_field(out, url), tail);
        rows->spans[rows->count++] = span(row, out);
    }
    rows->arena.at = out;
    return true;
}

static PyObject *plain_store_rows(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *texts[1 + FACTS], *depths, *declined = NULL;
    const char *notes;
    Py_ssize_t notes_size;
    if (!PyArg_ParseTuple(args, "O(OOOOOOO)y#O!", texts, texts + 1, texts + 2, texts + 3, texts + 4, texts + 5,
                          texts + 6, texts + 7, &notes, &notes_size, &PyDict_Type, &depths))
        return NULL;
    Column *columns[1 + FACTS] = {NULL}, *rows = NULL;
    bool sound = true;
    for (int i = 0; sound && i <= FACTS; i++)
        sound = (columns[i] = as_column(texts[i])) && same_length(columns[0]->count, columns[i]->count);
    char *left;
    if (sound && (rows = column_new(2 * columns[0]->count))) declined = new_bytes(columns[0]->count, &left);
    Site site = {0};
    for (size_t row = 0; declined && row < columns[0]->count; row++) {
        Span facts[FACTS];
        for (int i = 0; i < FACTS; i++) facts[i] = text_at(columns[1 + i], row);
        left[row] = !add_rows(rows, &site, text_at(columns[0], row), facts, (Span){notes, (size_t)notes_size}, depths);
    }
    for (int i = 0; i <= FACTS; i++) column_drop(columns[i]);
    return declined ? Py_BuildValue("NN", rows, declined) : column_done(rows, false);
}

PyMethodDef store_row_functions[] = {
    {"plain_store_rows", plain_store_rows, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
