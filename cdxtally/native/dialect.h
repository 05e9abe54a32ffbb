/* What Python tells C about the lines that it may take, and the record that a line becomes. */
#ifndef CDXTALLY_DIALECT_H
#define CDXTALLY_DIALECT_H

#include "column.h"
#include "marks.h"

/* A Record's fields. A row keeps the first `field_count` of them, and then the whole line. */
enum { KEY, DATE, URL, MIME, STATUS, DIGEST, SIZE, OFFSET, FILENAME, REDIRECT, FLAGS, METHOD, OTHERS, FIELD_LIMIT };
/* What else a JSON member can be: a file and offset in one, or unknown. */
enum { REFERENCE = OTHERS, UNKNOWN };

#define COLUMN_LIMIT 32
#define LAYOUT_LIMIT 24
#define MEMBER_LIMIT 32
#define NAME_LIMIT 24

typedef struct {
    int width;
    ptrdiff_t column[METHOD];  /* -1: no such column */
    uint32_t checked;          /* a bit for each column whose shape is not "." */
    char shape[COLUMN_LIMIT];
} Layout;

typedef struct {
    char name[NAME_LIMIT];
    uint64_t start; /* its first word */
    int field;
} Member;

typedef struct {
    char delimiter;
    bool keeps_others;
    int field_count;
    int first_year, last_year; /* ten digits that start with another year are Unix seconds */
    int layout_count, anchored_count, member_count;
    Layout layouts[LAYOUT_LIMIT];
    uint32_t layouts_by_width[COLUMN_LIMIT + 1]; /* a bit for each layout of that width */
    uint32_t layouts_by_ending[256];             /* and for each whose last column may start with that byte */
    Layout anchored[LAYOUT_LIMIT]; /* for lines with spaces inside their fields */
    Member members[MEMBER_LIMIT];
    uint32_t members_by_size[NAME_LIMIT]; /* a bit for each member whose name is that long */
} Dialect;

static const char DASH_TEXT[SLACK + 1] = "-";
static const Span DASH = {DASH_TEXT, 1};

#define RARE static __attribute__((noinline, unused))

HOT bool is_dash(Span text) { return text.size == 1 && *text.at == '-'; }

HOT bool all_digits(Span text) {
    for (size_t at = 0; at < text.size; at += 16)
        if (~bits_of(within(load16(text.at + at), '0', '9')) & first_bits(text.size - at)) return false;
    return true;
}

#endif
