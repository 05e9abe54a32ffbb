/* The SURT keys of plain URLs. urls/surt.py defines them, and takes the URLs that are declined. */
#include "column.h"

#define ARGUMENT_LIMIT 64

HOT int hex_digit(char c) {
    return is_digit(c) ? c - '0' : (unsigned char)((c | 32) - 'a') < 6 ? (c | 32) - 'a' + 10 : -1;
}

HOT bool has_text(Span text, const char *other) { return memmem(text.at, text.size, other, strlen(other)); }

/* The labels backwards, without one leading `www`. */
HOT char *put_host(char *out, Span host) {
    const char *end = host.at + host.size, *first = host.at, *top = NULL;
    if (STARTS(host, "www") && (first = skip_digits(host.at + 3, end)) < end && *first == '.') first++;
    else first = host.at;
    for (const char *at = end;; at--) {
        if (at > first && at[-1] != '.') {
            if ((unsigned char)(at[-1] - 'a') > 25 && !is_digit(at[-1]) && at[-1] != '-' && at[-1] != '_') return NULL;
            continue;
        }
        if (at == end || (!top && (unsigned char)(*(top = at) - 'a') > 25)) return NULL;
        out = put_padded(out, span(at, end));
        if (at == first) return out;
        *out++ = ',';
        end = at - 1;
    }
}

/* In lower case, with only the escapes that are needed. */
HOT char *put_plain(char *out, Span text) {
    for (size_t at = 0; at < text.size;) {
        Vector some = load16(text.at + at);
        some |= (Vector)within(some, 'A', 'Z') & 32;
        memcpy(out, &some, 16);
        size_t plain = (size_t)__builtin_ctzll(bits_of(~within(some, '!', '~') | (some == '%') | (some == '#')) | 1 << 16);
        if (at + plain >= text.size) return out + (text.size - at);
        at += plain, out += plain;
        if (plain == 16) continue;
        if (text.at[at] != '%' || at + 3 > text.size) return NULL;
        int high = hex_digit(text.at[at + 1]), low = hex_digit(text.at[at + 2]), byte = high * 16 + low;
        if ((high | low) < 0 || byte == '%') return NULL; /* escaped twice, perhaps */
        at += 3;
        if (byte > ' ' && byte < 127 && byte != '#') *out++ = (char)((unsigned)(byte - 'A') < 26 ? byte | 32 : byte);
        else *out++ = '%', *out++ = "0123456789abcdef"[high], *out++ = "0123456789abcdef"[low];
    }
    return out;
}

/* By name, and then by the rest. */
HOT int compare_arguments(Span a, Span b) {
    int order = compare_padded((Span){a.at, find_padded(a, '=')}, (Span){b.at, find_padded(b, '=')});
    return order ? order : compare_padded(a, b);
}

HOT char *put_query(char *out, Span query) {
    if (has_text(query, "id") && (has_text(query, "sid=") || has_text(query, "sessionid") || has_text(query, "cfid=")))
        return NULL;
    Span arguments[ARGUMENT_LIMIT];
    size_t count = 0;
    for (size_t at = 0; at <= query.size; count++) {
        if (count == ARGUMENT_LIMIT) return NULL;
        Span argument = {query.at + at, find_padded(after(query, at), '&')};
        size_t place = count;
        for (; place && compare_arguments(arguments[place - 1], argument) > 0; place--)
            arguments[place] = arguments[place - 1];
        arguments[place] = argument;
        at += argument.size + 1;
    }
    for (size_t i = 0; i < count; i++) *out++ = i ? '&' : '?', out = put_padded(out, arguments[i]);
    return out;
}

/* Whether a path has a step that may be dropped: an empty one, dots, or a session in brackets. */
HOT bool has_odd_step(Span path) {
    for (size_t at = 0; at + 1 < path.size; at += 16) {
        Vector next = load16(path.at + at + 1);
        Matches found = (load16(path.at + at) == '/') & ((next == '/') | (next == '.') | (next == '('));
        if (bits_of(found) & first_bits(path.size - at - 1)) return true;
    }
    return false;
}

/* `out` has room for the URL twice, with the slack after each. */
HOT char *put_surt(char *out, Span url) {
    char *spare = out + url.size + SLACK;
    size_t scheme = STARTS(url, "https://") ? 8 : STARTS(url, "http://") ? 7 : 0;
    Span rest = after(url, scheme), host = {rest.at, find_padded(rest, '/')};
    rest = after(rest, host.size);
    if (!scheme || !rest.size || !(out = put_host(out, host))) return NULL;
    *out++ = ')';
    size_t mark = find_padded(rest, '?');
    char *path = out;
    if (!(out = put_plain(out, (Span){rest.at, mark})) || has_odd_step(span(path, out))) return NULL;
    if (out - path > 1 && out[-1] == '/') out--;
    if (mark + 1 >= rest.size) return out;
    char *end = put_plain(spare, after(rest, mark + 1));
    return end ? put_query(out, span(spare, end)) : NULL;
}

static PyObject *plain_surts(PyObject *Py_UNUSED(module), PyObject *texts) {
    Column *urls = as_column(texts), *keys = urls ? column_new(urls->count) : NULL;
    char *left;
    PyObject *declined = keys ? new_bytes(urls->count, &left) : NULL;
    for (size_t row = 0; declined && row < urls->count; row++) {
        Span url = text_at(urls, row);
        char *start = arena_room(&keys->arena, 2 * url.size + SLACK), *end = start ? put_surt(start, url) : NULL;
        keys->spans[keys->count++] = end ? span(start, keys->arena.at = end) : (Span){BLANK, 0};
        left[row] = !end;
    }
    column_drop(urls);
    return declined ? Py_BuildValue("NN", keys, declined) : column_done(keys, false);
}

PyMethodDef surt_functions[] = {
    {"plain_surts", plain_surts, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
