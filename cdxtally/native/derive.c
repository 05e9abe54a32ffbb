/* What is derived from a capture's fields: its host, its URL's key and its digest's spelling.
 * Only the plainest forms are taken. The rest is declined, for the rules in Python to judge. */
#include "column.h"

#define ARGUMENT_LIMIT 64

/* Writes a row's result at `out`, which has the room that was asked for. NULL declines. */
typedef char *Deriver(char *out, Span first, Span second);

HOT Matches label_bytes(Vector text) {
    return within(text, 'a', 'z') | within(text, '0', '9') | (text == '-') | (text == '_');
}

/* The size of a start made of labels with a separator between them, or 0 if a label is empty.
 * `cuts` gets a bit for each separator. Longer names than 63 bytes are rare enough to decline. */
HOT size_t labels_size(Span text, char separator, uint64_t *cuts) {
    uint64_t fitting = 0;
    *cuts = 0;
    size_t size = 0;
    for (size_t at = 0; at < 64 && size == at; at += 16) {
        Vector some = load16(text.at + at);
        Matches found = some == (uint8_t)separator;
        *cuts |= bits_of(found) << at;
        fitting |= bits_of(found | label_bytes(some)) << at;
        size = ~fitting ? (size_t)__builtin_ctzll(~fitting) : 64;
    }
    size = size < text.size ? size : text.size;
    if (size == 64) return 0;
    *cuts &= ((uint64_t)1 << size) - 1;
    return *cuts & (*cuts << 1 | 1) ? 0 : size;
}

/* `lu,bnl,data)/`, also with a port, or as `(lu,bnl,data,)/`. `head` gets the size of all that. */
HOT char *surt_host(char *out, Span key, size_t *head) {
    Span text = after(key, key.size && *key.at == '(');
    uint64_t cuts;
    size_t size = labels_size(text, ',', &cuts), at = size;
    if (!size || (unsigned char)(*text.at - 'a') > 25) return NULL;
    if (at < text.size && text.at[at] == ':')
        for (at++; at < text.size && is_digit(text.at[at]);) at++;
    if (at + 2 > text.size || text.at[at] != ')' || text.at[at + 1] != '/') return NULL;
    if (text.at[size - 1] == ',') cuts ^= (uint64_t)1 << --size;
    if (!cuts) return NULL; /* a bare ending may have lost its domain */
    *head = (size_t)(text.at - key.at) + at + 2;
    while (cuts) {
        size_t last = (size_t)(63 - __builtin_clzll(cuts));
        out = put_padded(out, span(text.at + last + 1, text.at + size));
        *out++ = '.';
        cuts ^= (uint64_t)1 << (size = last);
    }
    return put_padded(out, (Span){text.at, size});
}

static PyObject *plain_hosts(PyObject *Py_UNUSED(module), PyObject *texts) {
    Column *keys = as_column(texts), *out = keys ? column_new(keys->count) : NULL;
    char *left;
    PyObject *declined = out ? new_bytes(keys->count, &left) : NULL;
    Span head = {BLANK, SIZE_MAX}, host = {BLANK, 0};
    for (size_t row = 0, count = declined ? keys->count : 0; row < count; row++) {
        Span key = text_at(keys, row);
        fetch_ahead(keys, row);
        if (key.size < head.size || mismatch(key.at, head.at, head.size) < head.size) {
            char *start = arena_room(&out->arena, 64);
            head = (Span){key.at, SIZE_MAX};
            char *end = start ? surt_host(start, key, &head.size) : NULL;
            host = end ? span(start, out->arena.at = end) : (Span){BLANK, 0};
        }
        out->spans[row] = host;
        left[row] = !host.size;
    }
    if (declined) out->count = keys->count;
    column_drop(keys);
    return declined ? Py_BuildValue("NN", out, declined) : column_done(out, false);
}

HOT Vector lowered(Vector text) { return text | ((Vector)within(text, 'A', 'Z') & 32); }

HOT int hex_value(char c) {
    return is_digit(c) ? c - '0' : (unsigned char)((c | 32) - 'a') < 6 ? (c | 32) - 'a' + 10 : -1;
}

/* In lower case, up to any fragment, with just the escapes that plain text needs. */
HOT char *put_escaped(char *out, Span text) {
    for (size_t at = 0; at < text.size;) {
        Vector some = lowered(load16(text.at + at));
        memcpy(out, &some, 16);
        uint64_t odd = bits_of(~within(some, '!', '~') | (some == '%') | (some == '#'));
        size_t plain = (size_t)__builtin_ctzll(odd | 1 << 16);
        if (at + plain >= text.size) return out + (text.size - at);
        at += plain, out += plain;
        if (plain == 16) continue;
        int byte = (uint8_t)text.at[at++];
        if (byte == '#') break;
        if (byte == '%') {
            if (at + 2 > text.size || (hex_value(text.at[at]) | hex_value(text.at[at + 1])) < 0) return NULL;
            byte = hex_value(text.at[at]) << 4 | hex_value(text.at[at + 1]), at += 2;
            if (byte == '%') return NULL; /* escaped twice, perhaps */
        }
        if (byte > ' ' && byte < 127 && byte != '#') {
            *out++ = (char)((unsigned)(byte - 'A') < 26 ? byte | 32 : byte);
            continue;
        }
        *out++ = '%', *out++ = "0123456789abcdef"[byte >> 4], *out++ = "0123456789abcdef"[byte & 15];
    }
    return out;
}

/* Whether a text has two bytes in a row, the second being any of three. */
HOT bool has_pair(Span text, uint8_t first, uint8_t a, uint8_t b, uint8_t c) {
    for (size_t at = 0; at + 1 < text.size; at += 16) {
        Vector next = load16(text.at + at + 1);
        Matches found = (load16(text.at + at) == first) & ((next == a) | (next == b) | (next == c));
        if (bits_of(found) & first_bits(text.size - at - 1)) return true;
    }
    return false;
}

HOT size_t count_of(Span text, char byte) {
    size_t count = 0;
    for (size_t at = 0; (at += find_padded(after(text, at), byte)) < text.size; at++) count++;
    return count;
}

HOT bool has_text(Span text, const char *other) { return memmem(text.at, text.size, other, strlen(other)); }

/* `query` lies at least its own size and the slack beyond `out`. */
HOT char *put_sorted(char *out, Span query) {
    Span arguments[ARGUMENT_LIMIT];
    size_t count = 0;
    if (has_pair(query, 'i', 'd', 'd', 'd') &&
        (has_text(query, "sid=") || has_text(query, "sessionid") || has_text(query, "cfid=")))
        return NULL;
    for (size_t at = 0, size; at < query.size; at += size + 1) {
        if (!(size = find_padded(after(query, at), '&'))) continue;
        if (count == ARGUMENT_LIMIT) return NULL;
        Span argument = {query.at + at, size};
        size_t place = count++;
        for (; place && compare_padded(arguments[place - 1], argument) > 0; place--)
            arguments[place] = arguments[place - 1];
        arguments[place] = argument;
    }
    for (size_t i = 0; i < count; i++) *out++ = i ? '&' : '?', out = put_padded(out, arguments[i]);
    return out;
}

static char *put_url_key(char *out, Span key, Span url) {
    size_t scheme = STARTS(url, "https://") ? 8 : STARTS(url, "http://") ? 7 : 0;
    if (!scheme || (uint8_t)(url.at[url.size - 1] - '!') > '~' - '!') return NULL;
    url = after(url, scheme);
    char name[64 + SLACK];
    for (int at = 0; at < 64; at += 16) {
        Vector some = lowered(load16(url.at + at));
        memcpy(name + at, &some, 16);
    }
    uint64_t dots;
    size_t size = labels_size((Span){name, url.size}, '.', &dots), start = 0;
    if (!size || !dots || name[size - 1] == '.' || is_digit(name[64 - __builtin_clzll(dots)])) return NULL;
    for (; dots & (dots - 1) && !memcmp(name + start, "www", 3); dots &= dots - 1) {
        size_t dot = (size_t)__builtin_ctzll(dots);
        if (skip_digits(name + start + 3, name + dot) != name + dot) break;
        start = dot + 1;
    }
    out = put_padded(out, span(name + start, name + size));
    Span rest = after(url, size);
    if (rest.size && *rest.at == ':') {
        Span port = span(rest.at, skip_digits(rest.at + 1, rest.at + rest.size));
        if (port.size < 2 || port.size > 6 || port.at[1] == '0') return NULL;
        if (!equal(port, (Span){":80", 3}) && !equal(port, (Span){":443", 4})) out = put(out, port);
        rest = after(rest, port.size);
    }
    if (rest.size && *rest.at != '/' && *rest.at != '?') return NULL;
    char *end = put_escaped(out, rest);
    if (!end) return NULL;
    Span all = span(out, end), path = {out, find_padded(all, '?')}, query = after(all, path.size);
    if (has_pair(path, '/', '/', '.', '(') || has_pair(path, ';', 'j', 'j', 'j')) return NULL;
    if (query.size) {
        bool beyond_ascii = find_padded(key, '%') < key.size || has_pair(key, '-', '-', '-', '-');
        if (beyond_ascii && count_of(url, '?') > count_of(key, '?')) return NULL;
        query = span(end + 2 * SLACK, put(end + 2 * SLACK, after(query, 1)));
    } else if (rest.size != all.size && count_of(url, '?')) {
        return NULL; /* in the fragment */
    }
    out += path.size > 1 && path.at[path.size - 1] == '/' ? path.size - 1 : path.size;
    if (!path.size) *out++ = '/';
    return put_sorted(out, query);
}

HOT bool all_within(const char *at, size_t size, uint8_t first, uint8_t last, uint8_t low, uint8_t high) {
    Matches found = ~(Matches){0};
    for (size_t i = 0; i < size; i += 16) found &= within(load16(at + i), first, last) | within(load16(at + i), low, high);
    return bits_of(found) == 0xFFFF;
}

#define PUT(out, text) put(out, (Span){text, sizeof(text) - 1})

static char *put_digest(char *out, Span digest, Span Py_UNUSED(other)) {
    if (!digest.size || (digest.size == 1 && *digest.at == '-')) return PUT(out, "none:-");
    Span value = after(digest, STARTS(digest, "sha1:") ? 5 : 0);
    if (value.size == 32 && all_within(value.at, 32, 'A', 'Z', '2', '7')) return put_padded(PUT(out, "sha1:"), value);
    value = after(digest, STARTS(digest, "sha256:") ? 7 : STARTS(digest, "sha-256:") ? 8 : 0);
    if (value.size == 64 && all_within(value.at, 64, 'a', 'f', '0', '9')) return put_padded(PUT(out, "sha256:"), value);
    return NULL;
}

/* Gives a column, and a mask of the rows that it declined. A result needs at most `growth` times
 * the size of the second text. */
HOT PyObject *derive(Deriver *deriver, size_t growth, PyObject *firsts, PyObject *seconds) {
    Column *a = as_column(firsts), *b = a ? as_column(seconds) : NULL;
    Column *out = b && same_length(a->count, b->count) ? column_new(a->count) : NULL;
    char *left;
    PyObject *declined = out ? new_bytes(a->count, &left) : NULL;
    for (size_t row = 0; declined && row < a->count; row++) {
        Span second = text_at(b, row);
        char *start = second.size < 1 << 14 ? arena_room(&out->arena, growth * second.size + 4 * SLACK) : NULL;
        char *end = start ? deriver(start, text_at(a, row), second) : NULL;
        out->spans[out->count++] = end ? span(start, out->arena.at = end) : (Span){BLANK, 0};
        left[row] = !end;
    }
    column_drop(a);
    column_drop(b);
    return declined ? Py_BuildValue("NN", out, declined) : column_done(out, false);
}

static PyObject *plain_url_keys(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *keys, *urls;
    return PyArg_ParseTuple(args, "OO", &keys, &urls) ? derive(put_url_key, 6, keys, urls) : NULL;
}

static PyObject *plain_digests(PyObject *Py_UNUSED(module), PyObject *digests) {
    return derive(put_digest, 0, digests, digests);
}

PyMethodDef derive_functions[] = {
    {"plain_hosts", plain_hosts, METH_O, NULL},
    {"plain_url_keys", plain_url_keys, METH_VARARGS, NULL},
    {"plain_digests", plain_digests, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
