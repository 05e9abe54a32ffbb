/* The hot loop: adds index lines into counters. Python is asked once for each distinct answer. */
#ifndef CDXTALLY_COUNTING_H
#define CDXTALLY_COUNTING_H

#include "fields.h"
#include "table.h"

#define OUTCOME_LIMIT 8 /* outcome 0 is the one that counts */

#define RARE static __attribute__((noinline))

typedef struct {
    uint8_t outcome, group_count, groups[6];
} Verdict;

typedef struct {
    PyObject_HEAD
    PyObject *ask_verdict, *ask_row, *ask_period;
    PyThreadState *thread; /* set while a scan runs without the GIL */
    bool busy, failed;
    bool may_start[256];
    int group_count;
    Dialect dialect;
    Table verdicts; /* scheme, type and status -> Verdict */
    Table periods;  /* YYYYMM -> a name, or 0 */
    Table hosts;    /* the start of a key, with the URL's if need be -> a name, or 0 */
    Table names;    /* rows and periods, each stored once */
    Table cells;    /* row and period -> counters */
    uint32_t last_host;
    uint64_t outcomes[OUTCOME_LIMIT], size_unknown, size_sum;
} Scanner;

/* Calls Python with up to three texts; one with no address is None. The answer is copied to
 * `answer`, which is left empty for None. */
RARE bool ask(Scanner *self, PyObject *function, const Span *texts, int count, char *room,
                Span *answer) {
    static const char *formats[] = {"", "(y#)", "y#y#", "y#y#y#"};
    Span t[3] = {0}, reply_text = {room, 0};
    memcpy(t, texts, (size_t)count * sizeof(Span));
    PyEval_RestoreThread(self->thread);
    PyObject *reply =
        PyObject_CallFunction(function, formats[count], t[0].at, (Py_ssize_t)t[0].size, t[1].at,
                              (Py_ssize_t)t[1].size, t[2].at, (Py_ssize_t)t[2].size);
    self->failed = reply != Py_None && !bytes_span(reply, &reply_text);
    *answer = (Span){room, reply_text.size <= TEXT_LIMIT ? reply_text.size : 0};
    memmove(room, reply_text.at, answer->size);
    Py_XDECREF(reply);
    self->thread = PyEval_SaveThread();
    return !self->failed;
}

/* Asks for a row or period, and remembers it under `key`. Returns the memo's entry. */
RARE uint32_t learn_name(Scanner *self, Table *memo, Span key, PyObject *function,
                           const Span *texts, int count) {
    char room[TEXT_LIMIT];
    Span answer;
    if (!ask(self, function, texts, count, room, &answer)) return 0;
    uint32_t name = answer.size ? table_get(&self->names, answer) : 0;
    uint32_t entry = table_add(memo, key);
    if (entry) *table_value(memo, entry) = name;
    return entry;
}

HOT Span words(const uint64_t *first, size_t count) {
    return (Span){(const char *)first, count * sizeof *first};
}

HOT uint32_t find_period(Scanner *self, Span date, const char *end) {
    if (date.size < 6) return 0;
    Span month = {date.at, 6};
    uint64_t key = word_of(month, end);
    uint32_t entry = table_find(&self->periods, words(&key, 1));
    if (!entry) entry = learn_name(self, &self->periods, words(&key, 1), self->ask_period, &month, 1);
    return entry ? (uint32_t)*table_value(&self->periods, entry) : 0;
}

/* As much of a URL as can tell its scheme: through the first colon, dot or slash. */
HOT Span url_start(Span url, const char *end) {
    if (url.size < 2) return (Span){NULL, 0};
    uint64_t found = marks(16, url.at, end, ':', '.', false) | marks(16, url.at, end, '/', '/', false);
    size_t last = (size_t)__builtin_ctzll(found | 1 << 16);
    bool settled = found && last + 1 < url.size;
    if (!settled || (url.at[last] == ':' && is_digit(url.at[last + 1]))) /* perhaps a port */
        return (Span){NULL, 0};
    if (url.at[last] == '.') { /* a host, unless a scheme with a dot ends before the first slash */
        const char *slash = memchr(url.at, '/', url.size);
        if (slash && slash[-1] == ':') return (Span){NULL, 0};
    }
    return (Span){url.at, last + 1};
}

HOT bool find_verdict(Scanner *self, const Span *field, const char *end,
                                Verdict *verdict) {
    Span texts[3] = {url_start(field[URL], end), field[MIME], field[STATUS]}, answer;
    if (!texts[0].at || texts[1].size > TEXT_LIMIT || texts[2].size > 7) return false;
    uint64_t joined[3 + (TEXT_LIMIT + 7) / 8]; /* padded with zeros, which no field holds */
    joined[0] = texts[2].at ? word_of(texts[2], end) : UINT64_MAX;
    put_words(joined + 1, 2, texts[0], end);
    uint32_t entry;
    Span key = words(joined, 6);
    if (texts[1].size <= 24) { /* the same steps, but with a size that the compiler knows */
        put_words(joined + 3, 3, texts[1], end);
        entry = table_find(&self->verdicts, words(joined, 6));
    } else {
        key = words(joined, 3 + (texts[1].size + 7) / 8);
        joined[key.size / 8 - 1] = 0;
        put((char *)(joined + 3), texts[1]);
        entry = table_find(&self->verdicts, key);
    }
    if (entry) {
        memcpy(verdict, table_value(&self->verdicts, entry), sizeof(Verdict));
        return true;
    }
    char room[TEXT_LIMIT];
    if (!ask(self, self->ask_verdict, texts, 3, room, &answer) ||
        answer.size - 1 > sizeof verdict->groups || (uint8_t)room[0] >= OUTCOME_LIMIT)
        return false;
    *verdict = (Verdict){(uint8_t)room[0], (uint8_t)(answer.size - 1), {0}};
    for (int i = 0; i < verdict->group_count; i++)
        if ((verdict->groups[i] = (uint8_t)room[i + 1]) >= self->group_count) return false;
    if ((entry = table_add(&self->verdicts, key)))
        memcpy(table_value(&self->verdicts, entry), verdict, sizeof(Verdict));
    return true;
}

HOT const char *slash_or_end(const char *at, const char *end) {
    const char *slash = memchr(at, '/', (size_t)(end - at));
    return slash ? slash : end;
}

RARE uint32_t find_row_by_url(Scanner *self, Span head, Span url) {
    const char *end = url.at + url.size, *cut = slash_or_end(url.at, end);
    if (end - cut > 1 && cut[1] == '/') cut = slash_or_end(cut + 2, end);
    Span texts[2] = {head, span(url.at, cut)};
    char joined[2 * TEXT_LIMIT + 1], *out = put(joined, head);
    if (texts[1].size > TEXT_LIMIT) return 0;
    *out++ = '/';
    Span key = span(joined, put(out, texts[1]));
    uint32_t entry = table_find(&self->hosts, key);
    if (!entry) entry = learn_name(self, &self->hosts, key, self->ask_row, texts, 2);
    return entry ? (uint32_t)*table_value(&self->hosts, entry) : 0;
}

HOT uint32_t find_row(Scanner *self, Span key, Span url) {
    uint32_t entry = self->last_host;
    Span head = entry ? table_key(&self->hosts, entry) : key;
    if (head.size >= key.size || key.at[head.size] != '/' || !same(key.at, head.at, head.size)) {
        head = span(key.at, slash_or_end(key.at, key.at + key.size));
        if (head.size > TEXT_LIMIT) return 0;
        Span texts[2] = {head, {NULL, 0}};
        entry = table_find(&self->hosts, head);
        if (!entry) entry = learn_name(self, &self->hosts, head, self->ask_row, texts, 2);
        if (!(self->last_host = entry)) return 0;
    }
    uint32_t row = (uint32_t)*table_value(&self->hosts, entry);
    return row ? row : find_row_by_url(self, (Span){key.at, head.size}, url);
}

/* False declines the line, and then no counter has changed. */
HOT bool count_line(Scanner *self, const Span *field, const char *end) {
    Verdict verdict;
    uint32_t period = find_period(self, field[DATE], end);
    if (!period || !find_verdict(self, field, end, &verdict)) return false;
    if (verdict.outcome == 0) {
        uint64_t size = 0, sum;
        bool unknown = field[SIZE].size == 1 && *field[SIZE].at == '-';
        if (!unknown && !read_number(field[SIZE], end, &size)) return false;
        if (__builtin_add_overflow(self->size_sum, size, &sum)) return false;
        uint32_t row = find_row(self, field[KEY], field[URL]);
        uint64_t key = (uint64_t)row << 32 | period;
        uint32_t cell = row ? table_get(&self->cells, words(&key, 1)) : 0;
        if (!cell) return false;
        uint64_t *counters = table_value(&self->cells, cell);
        for (int i = 0; i < verdict.group_count; i++) {
            counters[verdict.groups[i]]++;
            counters[verdict.groups[i] + self->group_count] += size;
        }
        self->size_sum = sum;
        self->size_unknown += unknown;
    }
    self->outcomes[verdict.outcome]++;
    return true;
}

/* Counts lines, and returns the start of the first that it declines. */
HOT const char *count_lines(Scanner *self, const char *line, const char *end,
                                      Py_ssize_t *taken) {
    for (const char *next; line < end; line = next, ++*taken) {
        Span field[FIELD_COUNT];
        if (!self->may_start[(unsigned char)*line] ||
            !(next = line_fields(&self->dialect, line, end, field)) ||
            !count_line(self, field, end))
            break;
    }
    return line;
}

/* counting_avx2.c has the same loop, built for processors with wider vectors. */
const char *count_lines_avx2(Scanner *self, const char *line, const char *end, Py_ssize_t *taken);

#endif
