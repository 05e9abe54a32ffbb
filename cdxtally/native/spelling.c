/* Kernels that spell the texts of columns for an output. spelling.py defines them. */
#include "column.h"

#define NUMBER_WIDTH 16

static const char LOWER_HEX[] = "0123456789abcdef", UPPER_HEX[] = "0123456789ABCDEF";

/* The position of the first byte that needs a closer look, or the text's size. */
HOT size_t plain_size(Span text, bool json) {
    for (size_t at = 0; at < text.size; at += 16) {
        Vector some = load16(text.at + at);
        Matches odd = json ? ~within(some, ' ', '~') | (some == '"') | (some == '\\') : some > 127;
        uint64_t bits = bits_of(odd) & first_bits(text.size - at);
        if (bits) return at + (size_t)__builtin_ctzll(bits);
    }
    return text.size;
}

/* The size of the UTF-8 character that starts a text, or 0 if there is none. */
static size_t read_character(Span text, uint32_t *code) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)*text.at;
    size_t size = first < 0x80 ? 1 : first < 0xC0 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : first < 0xF8 ? 4 : 0;
    if (!size || size > text.size) return 0;
    *code = size == 1 ? first : first & (0x7Fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.at[i] & 0xC0) != 0x80) return 0;
        *code = *code << 6 | (text.at[i] & 0x3F);
    }
    return *code < lowest[size] || *code > 0x10FFFF || (*code >= 0xD800 && *code < 0xE000) ? 0 : size;
}

static char *put_json_escape(char *out, uint32_t code) {
    static const char named[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
    if (code > 0xFFFF) {
        out = put_json_escape(out, 0xD800 + ((code - 0x10000) >> 10));
        code = 0xDC00 + (code & 0x3FF);
    }
    const char *found = code && code < 128 ? strchr(named, (int)code) : NULL;
    *out++ = '\\';
    *out++ = found ? names[found - named] : 'u';
    for (int shift = 12; !found && shift >= 0; shift -= 4) *out++ = LOWER_HEX[code >> shift & 15];
    return out;
}

/* Writes at most six bytes for each. */
static char *put_respelt(char *out, Span text, bool json) {
    for (size_t plain; (plain = plain_size(text, json)) < text.size;) {
        out = put(out, (Span){text.at, plain});
        text = after(text, plain);
        uint32_t code;
        size_t size = read_character(text, &code);
        if (size) out = json ? put_json_escape(out, code) : put(out, (Span){text.at, size});
        else *out++ = '%', *out++ = UPPER_HEX[(uint8_t)*text.at >> 4], *out++ = UPPER_HEX[*text.at & 15];
        text = after(text, size ? size : 1);
    }
    return put(out, text);
}

HOT PyObject *respelt(PyObject *texts, bool json) {
    Column *column = as_column(texts), *out = column_over(column);
    bool whole = out;
    for (size_t row = 0; whole && row < column->count; row++) {
        Span text = text_at(column, row);
        if (plain_size(text, json) < text.size) {
            char *start = arena_room(&out->arena, 6 * text.size);
            if (!(whole = start)) break;
            text = span(start, out->arena.at = put_respelt(start, text, json));
        }
        out->spans[out->count++] = text;
    }
    column_drop(column);
    return column_done(out, whole);
}

static PyObject *as_utf8(PyObject *Py_UNUSED(module), PyObject *texts) { return respelt(texts, false); }

static PyObject *as_json(PyObject *Py_UNUSED(module), PyObject *texts) { return respelt(texts, true); }

static PyObject *plain_numbers(PyObject *Py_UNUSED(module), PyObject *texts) {
    Column *column = as_column(texts);
    char *filled;
    PyObject *mask = column ? new_bytes(column->count, &filled) : NULL;
    for (size_t row = 0; mask && row < column->count; row++) {
        Span text = text_at(column, row);
        const char *end = text.at + text.size;
        filled[row] = text.size - 1 < 18 && skip_digits(text.at, end + 16) >= end && (*text.at != '0' || text.size == 1);
    }
    column_drop(column);
    return mask;
}

static PyObject *numbered(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned long long first;
    unsigned count;
    if (!PyArg_ParseTuple(args, "KI", &first, &count)) return NULL;
    Column *out = column_new(count);
    char *write = out ? arena_room(&out->arena, (size_t)count * NUMBER_WIDTH) : NULL;
    for (; write && out->count < count; first++) {
        out->spans[out->count++] = (Span){write, NUMBER_WIDTH};
        for (int shift = 4 * NUMBER_WIDTH - 4; shift >= 0; shift -= 4) *write++ = LOWER_HEX[first >> shift & 15];
    }
    return column_done(out, write);
}

PyMethodDef spelling_functions[] = {
    {"as_utf8", as_utf8, METH_O, NULL},
    {"as_json", as_json, METH_O, NULL},
    {"plain_numbers", plain_numbers, METH_O, NULL},
    {"numbered", numbered, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
