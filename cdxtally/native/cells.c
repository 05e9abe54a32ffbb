/* Cell lines (`host period counter...`): parsed from summaries and totals, added up, formatted. */
#include "marks.h"
#include "table.h"

#define PERIOD_LIMIT 6
#define TAG_LIMIT 8
#define CELL_ROOM (TEXT_LIMIT + 1 + PERIOD_LIMIT + TAG_LIMIT + COUNTER_LIMIT * NUMBER_ROOM)

static const Span ZERO = {"0", 1};

/* How to read a line. Periods keep `keep` digits; with none, the period is "0". */
typedef struct {
    int widths; /* bit n: a period may have n digits */
    int keep, count;
    Span names[COUNTER_LIMIT];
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

static bool append_cell(PyObject *cells, const Reading *reading, Span host, Span period,
                        const Span *values) {
    char line[CELL_ROOM], *out = put(line, host);
    *out++ = ' ';
    out = put(put(out, period), (Span){reading->tag, (size_t)reading->tag_size});
    for (Py_ssize_t i = 0; i < reading->wanted_count; i++) {
        Span value = values[(int)reading->wanted[i]];
        *out++ = ' ';
        for (size_t j = 0; j < value.size; j++) *out++ = value.at[j];
    }
    return append_bytes(cells, line, out);
}

/* `{"n_html": 1, ...}`, with the brace already taken. */
static const char *take_counters(const char *at, const char *end, const Reading *reading,
                                 Span *values) {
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
                                PyObject *cells) {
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
                               PyObject *cells) {
    Span host, period = ZERO, values[COUNTER_LIMIT];
    at = take_host(at, end, reading->separator, &host);
    if (reading->widths) at = take_period(take(at, end, reading->separator), end, reading, &period);
    for (int i = 0; i < COUNTER_LIMIT; i++) values[i] = ZERO;
    for (int i = 0; i < reading->count; i++)
        at = take_number(take(at, end, reading->separator), end, &values[i]);
    if (!at || !(at = after_line_end(at, end))) return NULL;
    return append_cell(cells, reading, host, period, values) ? at : NULL;
}

typedef const char *LineReader(const char *, const char *, const Reading *, PyObject *);

static PyObject *read_lines(LineReader *read_line, const Reading *reading, Span block,
                            Py_ssize_t from, PyObject *cells, int counters) {
    for (Py_ssize_t i = 0; i < reading->wanted_count; i++)
        if (i >= COUNTER_LIMIT || (unsigned char)reading->wanted[i] >= counters)
            return PyErr_Format(PyExc_ValueError, "no such counter");
    if (reading->tag_size > TAG_LIMIT) return PyErr_Format(PyExc_ValueError, "the tag is too long");
    const char *end = block.at + block.size, *next;
    const char *line = (size_t)from < block.size ? block.at + from : end;
    for (; line < end; line = next) {
        Py_ssize_t before = PyList_Size(cells);
        if ((next = read_line(line, end, reading, cells))) continue;
        if (PyErr_Occurred() || PyList_SetSlice(cells, before, PY_SSIZE_T_MAX, NULL) < 0) return NULL;
        break;
    }
    return PyLong_FromSsize_t(line - block.at);
}

static PyObject *parse_summary(PyObject *Py_UNUSED(module), PyObject *args) {
    Reading reading = {0};
    PyObject *block, *cells, *names;
    Py_ssize_t from;
    Span text;
    if (!PyArg_ParseTuple(args, "SnO!iiy#y#O", &block, &from, &PyList_Type, &cells, &reading.widths,
                          &reading.keep, &reading.tag, &reading.tag_size, &reading.wanted,
                          &reading.wanted_count, &names) ||
        !bytes_span(block, &text) || !read_names(names, reading.names, &reading.count))
        return NULL;
    if (!reading.count) return PyErr_Format(PyExc_ValueError, "no names");
    return read_lines(summary_line, &reading, text, from, cells, reading.count);
}

static PyObject *parse_totals(PyObject *Py_UNUSED(module), PyObject *args) {
    Reading reading = {0};
    PyObject *block, *cells;
    Py_ssize_t from;
    Span text;
    if (!PyArg_ParseTuple(args, "SnO!iiy#y#ic", &block, &from, &PyList_Type, &cells,
                          &reading.widths, &reading.keep, &reading.tag, &reading.tag_size,
                          &reading.wanted, &reading.wanted_count, &reading.count,
                          &reading.separator) ||
        !bytes_span(block, &text))
        return NULL;
    if (reading.count > COUNTER_LIMIT) return PyErr_Format(PyExc_ValueError, "too many columns");
    return read_lines(totals_line, &reading, text, from, cells, COUNTER_LIMIT);
}

typedef struct {
    Span host, period, key, counters; /* key: host and period; counters: from the first space */
} Cell;

static inline const char *space_or_end(const char *at, const char *end) {
    while ((at = next_mark(at, end, ' ', ' ')) < end && *at != ' ') at++;
    return at;
}

static inline bool cell_at(PyObject *cells, Py_ssize_t position, Cell *cell) {
    Span line;
    if (!bytes_span(PyList_GetItem(cells, position), &line)) return false;
    const char *end = line.at + line.size, *host_end = space_or_end(line.at, end);
    const char *period = host_end + (host_end < end), *key_end = space_or_end(period, end);
    *cell = (Cell){span(line.at, host_end), span(period, key_end), span(line.at, key_end),
                   span(key_end, end)};
    return true;
}

/* Adds a cell's counters to `sums`, and returns how many it has, or -1 if they do not fit. */
static int add_counters(Span counters, uint64_t *sums, int room) {
    const char *at = counters.at, *end = at + counters.size;
    int count = 0;
    for (uint64_t value; at < end; count++) {
        Span digits = span(at + 1, skip_digits(at + 1, end));
        if (count == room || !read_number(digits, end, &value) ||
            __builtin_add_overflow(sums[count], value, &sums[count]))
            return -1;
        at += 1 + digits.size;
    }
    return count;
}

/* Ends a function whose result is not needed any more: an error if one is set, else None. */
static PyObject *give_up(PyObject *result) {
    Py_XDECREF(result);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *fold(PyObject *Py_UNUSED(module), PyObject *cells) {
    Py_ssize_t size = PyList_Size(cells), next;
    PyObject *folded = size < 0 ? NULL : PyList_New(0);
    Cell cell, following;
    if (!folded || (size && !cell_at(cells, 0, &following))) return give_up(folded);
    for (Py_ssize_t first = 0; first < size; first = next) {
        uint64_t sums[COUNTER_LIMIT];
        int count = 0;
        cell = following;
        for (next = first + 1; next < size; next++) {
            if (!cell_at(cells, next, &following)) return give_up(folded);
            if (!equal(cell.key, following.key)) break;
            if (next == first + 1)
                count = add_counters(cell.counters, memset(sums, 0, sizeof sums), COUNTER_LIMIT);
            if (count < 0 || add_counters(following.counters, sums, COUNTER_LIMIT) != count)
                return give_up(folded);
        }
        if (next == first + 1) {
            if (PyList_Append(folded, PyList_GetItem(cells, first)) < 0) return give_up(folded);
            continue;
        }
        if (cell.key.size > TEXT_LIMIT) return give_up(folded);
        char line[CELL_ROOM], *out = put(line, cell.key);
        for (int i = 0; i < count; i++) out = put_number(out, sums[i]);
        if (!append_bytes(folded, line, out)) return give_up(folded);
    }
    return folded;
}

#define LABEL_ROOM 16
#define DIGIT_ROOM 24
#define PUT(out, text) put(out, (Span){text, sizeof(text) - 1})

typedef struct {
    char text[LABEL_ROOM];
    size_t size;
} Label;

/* Writes `"n_html": 1, ...}}` and a newline. Every copy has a fixed size and may write past the
 * text's end, since numbers of uneven length would make a loop's end hard to predict. */
static char *put_counters(char *out, Span counters, const Label *labels, int count, bool compact) {
    char padded[COUNTER_LIMIT * NUMBER_ROOM + 64], *opened = out;
    const char *start[COUNTER_LIMIT + 2 + CUT_SLACK], **last = start;
    if (counters.size >= COUNTER_LIMIT * NUMBER_ROOM) return NULL;
    memset(put(padded, counters), 0, 64);
    const char *stop = find_cuts(padded, padded + counters.size + 64, ' ', 0, &last, start + count + 1);
    if (!stop || last - start != count) return NULL;
    last[1] = stop + 1;
    for (int i = 0; i < count; i++) {
        size_t digits = (size_t)(start[i + 2] - start[i + 1] - 1);
        if (digits > DIGIT_ROOM) return NULL;
        memcpy(out, labels[i].text, LABEL_ROOM);
        memcpy(out + labels[i].size, start[i + 1], DIGIT_ROOM);
        char *next = PUT(out + labels[i].size + digits, ", ");
        out = (compact & (*start[i + 1] == '0')) ? out : next;
    }
    return PUT(out == opened ? out : out - 2, "}}\n");
}

static PyObject *format_summary(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *cells, *names;
    Span texts[COUNTER_LIMIT];
    Label labels[COUNTER_LIMIT] = {0};
    int count, compact;
    Cell cell, before = {0};
    if (!PyArg_ParseTuple(args, "O!Op", &PyList_Type, &cells, &names, &compact) ||
        !read_names(names, texts, &count))
        return NULL;
    for (int i = 0; i < count; i++) {
        if ((labels[i].size = texts[i].size) > LABEL_ROOM) return give_up(NULL);
        put(labels[i].text, texts[i]);
    }
    Py_ssize_t size = PyList_Size(cells);
    size_t room = LABEL_ROOM + DIGIT_ROOM;
    for (Py_ssize_t i = 0; i < size; i++) {
        Py_ssize_t length = PyBytes_Size(PyList_GetItem(cells, i));
        if (length < 0) return NULL;
        room += (size_t)length + (size_t)(count + 1) * (LABEL_ROOM + 2);
    }
    char *text = malloc(room), *out = text;
    if (!text) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; out && i < size && cell_at(cells, i, &cell); i++, before = cell) {
        if (i && equal(cell.host, before.host)) out = PUT(out - 2, ", \""); /* reopen the row */
        else out = PUT(put(out, cell.host), " {\"");
        out = PUT(put(out, cell.period), "\": {");
        out = put_counters(out, cell.counters, labels, count, compact);
    }
    PyObject *result = out ? PyBytes_FromStringAndSize(text, out - text) : give_up(NULL);
    free(text);
    return result;
}

/* Reads `host period:archive captures bytes`, leaving the archive out of `period` and `key`. */
static inline bool holding_at(PyObject *cells, Py_ssize_t position, Cell *cell, uint64_t *archive) {
    if (!cell_at(cells, position, cell)) return false;
    const char *end = cell->period.at + cell->period.size, *colon = skip_digits(cell->period.at, end);
    cell->period = span(cell->period.at, colon);
    cell->key = span(cell->key.at, colon);
    return colon < end && cell->period.size <= 8 && read_number(span(colon + 1, end), end, archive) &&
           *archive < 64;
}

static PyObject *tally_regions(PyObject *Py_UNUSED(module), PyObject *cells) {
    Table regions = {.value_words = 3};
    Py_ssize_t size = PyList_Size(cells), next = 0;
    Cell cell;
    uint64_t archive = 0;
    bool fits = size == 0 || holding_at(cells, 0, &cell, &archive);
    while (fits && next < size) {
        uint64_t key[3] = {0}, held[64][2]; /* key: the archives' bits, the period, one archive */
        Cell first = cell;
        do {
            key[0] |= (uint64_t)1 << archive;
            held[archive][0] = held[archive][1] = 0;
            fits = add_counters(cell.counters, held[archive], 2) == 2 &&
                   (++next == size || holding_at(cells, next, &cell, &archive));
        } while (fits && next < size && equal(cell.key, first.key));
        if (fits) put((char *)&key[1], first.period);
        for (uint64_t bits = key[0]; fits && bits; bits &= bits - 1) {
            key[2] = (uint64_t)__builtin_ctzll(bits);
            uint32_t entry = table_get(&regions, (Span){(const char *)key, sizeof key});
            if (!(fits = entry)) break;
            uint64_t *sums = table_value(&regions, entry);
            sums[0]++;
            fits = !__builtin_add_overflow(sums[1], held[key[2]][0], &sums[1]) &&
                   !__builtin_add_overflow(sums[2], held[key[2]][1], &sums[2]);
        }
    }
    PyObject *shares = fits ? PyList_New(0) : NULL;
    for (uint32_t entry = 0; shares && (entry = table_next(&regions, entry));) {
        const char *key = table_key(&regions, entry).at;
        const uint64_t *sums = table_value(&regions, entry);
        typedef unsigned long long K;
        PyObject *share =
            Py_BuildValue("Ky#KKKK", (K)load8(key), key + 8, (Py_ssize_t)strnlen(key + 8, 8),
                          (K)load8(key + 16), (K)sums[0], (K)sums[1], (K)sums[2]);
        if (!share || PyList_Append(shares, share) < 0) Py_CLEAR(shares);
        Py_XDECREF(share);
    }
    table_clear(&regions);
    return shares ? shares : give_up(NULL);
}

PyMethodDef cell_functions[] = {
    {"parse_summary", parse_summary, METH_VARARGS, NULL},
    {"parse_totals", parse_totals, METH_VARARGS, NULL},
    {"fold", fold, METH_O, NULL},
    {"format_summary", format_summary, METH_VARARGS, NULL},
    {"tally_regions", tally_regions, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
