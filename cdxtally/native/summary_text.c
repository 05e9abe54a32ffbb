/* Summaries and totals parsed into cells, and cells written as a summary. */
#include "cells.h"
#include "marks.h"

#define PERIOD_LIMIT 6
#define TAG_LIMIT 8
#define PUT(out, text) put(out, (Span){text, sizeof(text) - 1})

static const Span ZERO = {"0", 1};

#define MEMBER_ROOM 16

/* `"n_html": ` as two words, and the bits of them that it fills. */
typedef struct {
    uint64_t words[2], masks[2];
    size_t size;
} Member;

/* How to read a line. Periods keep `keep` digits; with none, the period is "0". */
typedef struct {
    int widths; /* bit n: a period may have n digits */
    int keep, count;
    Span names[COUNTER_LIMIT];
    Member members[COUNTER_LIMIT];
    const char *wanted, *tag; /* the positions of the counters to write; the period's ending */
    Py_ssize_t wanted_count, tag_size;
    char separator;
} Reading;

static bool read_names(PyObject *tuple, Span *names, int *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    if (size > COUNTER_LIMIT) PyErr_SetString(PyExc_ValueError, "too many names");
    if (size < 0 || size > COUNTER_LIMIT) return false;
    for (*count = 0; *count < size; ++*count)
        if (!bytes_span(PyTuple_GetItem(tuple, *count), &names[*count])) return false;
    return true;
}

/* Each of these takes what it expects and returns where that ends. NULL passes through. */
static inline const char *take(const char *at, const char *end, char expected) {
    if (at && at < end && *at == ' ' && expected != ' ') at++;
    return at && at < end && *at == expected ? at + 1 : NULL;
}

static inline const char *take_number(const char *at, const char *end, Span *number) {
    if (!at) return NULL;
    *number = span(at, skip_digits(at, end));
    bool plain = number->size - 1 < NUMBER_ROOM - 1 && (*at != '0' || number->size == 1);
    return plain ? at + number->size : NULL;
}

static inline const char *take_period(const char *at, const char *end, const Reading *reading,
                                      Span *period) {
    if (!(at = take_number(at, end, period)) || period->size > PERIOD_LIMIT ||
        !(reading->widths >> period->size & 1))
        return NULL;
    if (period->size > (size_t)reading->keep) period->size = (size_t)reading->keep;
    if (!period->size) *period = ZERO;
    return at;
}

static inline const char *take_host(const char *at, const char *end, char separator, Span *host) {
    const char *start = at;
    bool dotted = false;
    for (; at < end && *at != separator; at++) {
        dotted |= *at == '.';
        if ((unsigned char)(*at - 'a') > 25 && !is_digit(*at) && *at != '.' && *at != '-') break;
    }
    *host = span(start, at);
    return dotted && host->size <= TEXT_LIMIT ? at : NULL; /* odd names are for Python to judge */
}

static bool append_cell(Column *cells, const Reading *reading, Span host, Span period,
                        const Span *values) {
    size_t numbers = (size_t)reading->wanted_count * NUMBER_ROOM;
    char *out = start_text(cells, host.size + 1 + PERIOD_LIMIT + TAG_LIMIT + numbers);
    if (!out) return false;
    out = put(out, host);
    *out++ = ' ';
    out = put(put(out, period), (Span){reading->tag, (size_t)reading->tag_size});
    for (Py_ssize_t i = 0; i < reading->wanted_count; i++) {
        Span value = values[(int)reading->wanted[i]];
        *out++ = ' ';
        *out++ = *value.at;
        for (size_t j = 1; j < value.size; j++) *out++ = value.at[j];
    }
    end_text(cells, out);
    return true;
}

static bool make_member(Span name, Member *member) {
    char text[MEMBER_ROOM] = {0}, mask[MEMBER_ROOM] = {0};
    if ((member->size = name.size + 4) > sizeof text) return false;
    PUT(put(PUT(text, "\""), name), "\": ");
    memcpy(member->words, text, sizeof text);
    memcpy(member->masks, memset(mask, 0xFF, member->size), sizeof mask);
    return true;
}

/* Counters in the order and spacing that they are written in, which needs no search for a name. */
HOT const char *take_usual_counters(const char *at, const char *end, const Reading *reading,
                                    Span *values) {
    if (end - at < reading->count * (MEMBER_ROOM + NUMBER_ROOM + 2))
        return NULL; /* else no read below can pass the end */
    for (int i = 0; i < reading->count; i++) {
        const Member *member = &reading->members[i];
        if (((load8(at) ^ member->words[0]) & member->masks[0]) |
            ((load8(at + 8) ^ member->words[1]) & member->masks[1])) {
            values[i] = ZERO;
            continue;
        }
        at += member->size;
        if (!memcmp(at + 1, ", ", 2) && is_digit(*at)) { /* most counters have one digit */
            values[i] = (Span){at, 1};
            at += 3;
            continue;
        }
        if (!(at = take_number(at, end, &values[i]))) return NULL;
        if (*at == '}') {
            while (++i < reading->count) values[i] = ZERO;
            return at + 1;
        }
        if (memcmp(at, ", ", 2)) return NULL;
        at += 2;
    }
    return NULL;
}

/* `{"n_html": 1, ...}`, with the brace already taken. */
static const char *take_counters(const char *at, const char *end, const Reading *reading,
                                 Span *values) {
    const char *usual = at ? take_usual_counters(at, end, reading, values) : NULL;
    if (usual) return usual;
    uint32_t seen = 0;
    int position = -1;
    for (int i = 0; i < reading->count; i++) values[i] = ZERO;
    do {
        if (!(at = take(at, end, '"'))) return NULL;
        Span name = span(at, next_mark(at, end, '"', '"'));
        int tries = reading->count; /* names mostly come in order, so go on from the last */
        do position = position + 1 < reading->count ? position + 1 : 0;
        while (!equal(name, reading->names[position]) && --tries);
        if (!tries || seen >> position & 1) return NULL;
        seen |= 1u << position;
        if (!(at = take(take(at + name.size, end, '"'), end, ':'))) return NULL;
        at = take_number(skip_spaces(at, end), end, &values[position]);
    } while (at && at < end && *at == ',' && at++);
    return take(at, end, '}');
}

static const char *summary_line(const char *at, const char *end, const Reading *reading,
                                Column *cells) {
    Span host, period, values[COUNTER_LIMIT];
    at = take(take(take_host(at, end, ' ', &host), end, ' '), end, '{');
    do {
        at = take_period(take(at, end, '"'), end, reading, &period);
        if (!at || at == end || *at != '"') return NULL;
        at = take_counters(take(take(at + 1, end, ':'), end, '{'), end, reading, values);
        if (!at || !append_cell(cells, reading, host, period, values)) return NULL;
    } while (at < end && *at == ',' && at++);
    return (at = take(at, end, '}')) ? after_line_end(at, end) : NULL;
}

/* `host [period] [counter...]`. No allowed width means that there is no period column. */
static const char *totals_line(const char *at, const char *end, const Reading *reading,
                               Column *cells) {
    Span host, period = ZERO, values[COUNTER_LIMIT];
    at = take_host(at, end, reading->separator, &host);
    if (reading->widths) at = take_period(take(at, end, reading->separator), end, reading, &period);
    for (int i = 0; i < COUNTER_LIMIT; i++) values[i] = ZERO;
    for (int i = 0; i < reading->count; i++)
        at = take_number(take(at, end, reading->separator), end, &values[i]);
    if (!at || !(at = after_line_end(at, end))) return NULL;
    return append_cell(cells, reading, host, period, values) ? at : NULL;
}

typedef const char *LineReader(const char *, const char *, const Reading *, Column *);

static PyObject *read_lines(LineReader *read_line, const Reading *reading, Span block,
                            Py_ssize_t from, int counters) {
    for (Py_ssize_t i = 0; i < reading->wanted_count; i++)
        if (i >= COUNTER_LIMIT || (unsigned char)reading->wanted[i] >= counters)
            return PyErr_Format(PyExc_ValueError, "no such counter");
    if (reading->tag_size > TAG_LIMIT) return PyErr_Format(PyExc_ValueError, "the tag is too long");
    const char *end = block.at + block.size, *next;
    const char *line = (size_t)from < block.size ? block.at + from : end;
    Py_ssize_t lines = 0;
    Column *cells = column_new(0);
    for (; cells && line < end; line = next, lines++) {
        size_t before = cells->count;
        if ((next = read_line(line, end, reading, cells))) continue;
        cells->count = before;
        break;
    }
    if (!column_done(cells, !PyErr_Occurred())) return NULL;
    return Py_BuildValue("Nnn", cells, (Py_ssize_t)(line - block.at), lines);
}

PyObject *parse_summary(PyObject *Py_UNUSED(module), PyObject *args) {
    Reading reading = {0};
    PyObject *names, *result = NULL;
    Py_buffer block;
    Py_ssize_t from;
    if (!PyArg_ParseTuple(args, "y*niiy#y#O", &block, &from, &reading.widths, &reading.keep, &reading.tag, &reading.tag_size,
                          &reading.wanted, &reading.wanted_count, &names))
        return NULL;
    bool fits = read_names(names, reading.names, &reading.count) && reading.count;
    for (int i = 0; fits && i < reading.count; i++)
        fits = make_member(reading.names[i], &reading.members[i]);
    Span text = {block.buf, (size_t)block.len};
    if (fits) result = read_lines(summary_line, &reading, text, from, reading.count);
    else if (!PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "no names, or too long a name");
    PyBuffer_Release(&block);
    return result;
}

PyObject *parse_totals(PyObject *Py_UNUSED(module), PyObject *args) {
    Reading reading = {0};
    Py_buffer block;
    Py_ssize_t from;
    if (!PyArg_ParseTuple(args, "y*niiy#y#ic", &block, &from, &reading.widths, &reading.keep, &reading.tag, &reading.tag_size,
                          &reading.wanted, &reading.wanted_count, &reading.count,
                          &reading.separator))
        return NULL;
    Span text = {block.buf, (size_t)block.len};
    PyObject *result = reading.count > COUNTER_LIMIT
                           ? PyErr_Format(PyExc_ValueError, "too many columns")
                           : read_lines(totals_line, &reading, text, from, COUNTER_LIMIT);
    PyBuffer_Release(&block);
    return result;
}

#define LABEL_ROOM 16

typedef struct {
    char text[LABEL_ROOM]; /* with the comma before it */
    size_t size;
} Label;

/* Writes `"n_html": 1, ...}}` and a newline, with ` {` in place of the first comma.
 * Every copy has a fixed size and may write past the text's end, since numbers of uneven length
 * would make a loop's end hard to predict. */
HOT char *put_counters(char *out, Span counters, const Label *labels, int count, bool compact) {
    const char *start[COUNTER_LIMIT + 2 + CUT_SLACK], **last = start, *end = counters.at + counters.size;
    for (const char *at = counters.at; at < end && last <= start + count; at += 64)
        last = put_positions(last, at, marks64(at, ' ', ' ', false) & (end - at < 64 ? ((uint64_t)1 << (end - at)) - 1 : UINT64_MAX));
    if (last - start != count) return NULL;
    last[1] = end + 1;
    char *opened = out;
    for (int i = 0; i < count; i++) {
        Span digits = span(start[i + 1], start[i + 2] - 1);
        char *value = out + labels[i].size;
        memcpy(out, labels[i].text, LABEL_ROOM);
        if (__builtin_expect(digits.size <= 16, 1)) memcpy(value, digits.at, 16);
        else put(value, digits);
        out = (compact & (*digits.at == '0')) ? out : value + digits.size;
    }
    PUT(opened, " {");
    return PUT(out == opened ? out + 2 : out, "}}\n");
}

static PyObject *summary_text(const Column *cells, const Label *labels, int count, bool compact) {
    size_t room = 2 * LABEL_ROOM;
    for (size_t i = 0; i < cells->count; i++)
        room += text_at(cells, i).size + (size_t)(count + 1) * LABEL_ROOM;
    char *text, *out;
    PyObject *bytes = new_bytes(room, &text); /* the room that is not used is never touched */
    if (!bytes) return NULL;
    out = text;
    Span host = {0};
    Py_BEGIN_ALLOW_THREADS
    for (size_t i = 0; out && i < cells->count; i++) {
        Cell cell = cell_at(cells, i);
        if (i && equal_padded(cell.host, host)) out = PUT(out - 2, ", \""); /* reopen the row */
        else out = PUT(put(out, host = cell.host), " {\"");
        out = PUT(put(out, cell.period), "\":");
        out = compact ? put_counters(out, cell.counters, labels, count, true) : put_counters(out, cell.counters, labels, count, false);
    }
    Py_END_ALLOW_THREADS
    PyObject *result = out ? Py_BuildValue("On", bytes, out - text) : NULL;
    Py_DECREF(bytes);
    return result;
}

PyObject *format_summary(PyObject *Py_UNUSED(module), PyObject *args) {
    Column *cells;
    PyObject *names;
    Span texts[COUNTER_LIMIT];
    Label labels[COUNTER_LIMIT] = {0};
    int count, compact;
    if (!PyArg_ParseTuple(args, "O&Op", to_column, &cells, &names, &compact)) return NULL;
    bool fits = read_names(names, texts, &count);
    for (int i = 0; fits && i < count; i++)
        if ((fits = (labels[i].size = texts[i].size + 2) <= LABEL_ROOM)) put(PUT(labels[i].text, ", "), texts[i]);
    PyObject *text = fits ? summary_text(cells, labels, count, compact) : NULL;
    column_drop(cells);
    return or_declined(text, true);
}
