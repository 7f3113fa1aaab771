// A client's own settings, read from this process's environment, and numbers as text.
// A flag or number that is unset or empty takes its default; one that is malformed ends the job.
// Under GASNET_VERBOSEENV each setting is reported once.
#ifndef NABE_TOOLS_ENVIRONMENT_H_
#define NABE_TOOLS_ENVIRONMENT_H_

#include <stddef.h>
#include <stdint.h>

#include "tools_annotations.h"

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

// A `_unit` of zero means a decimal or 0x integer. Any other means a size, such as "1.5 GB", and
// is the number of bytes that a bare number counts. Text that is neither gives zero.
int64_t gasnett_parse_int(const char* _text, uint64_t _unit);
// Returns `_buffer`, which may be null to ask for one from malloc.
char* gasnett_format_number(int64_t _value, char* _buffer, size_t _capacity, int _is_size);

char* gasnett_getenv(const char* _name);
void gasnett_setenv(const char* _name, const char* _value);
void gasnett_unsetenv(const char* _name);

char* gasnett_getenv_withdefault(const char* _name, const char* _fallback);
int gasnett_getenv_yesno_withdefault(const char* _name, int _fallback);
int64_t gasnett_getenv_int_withdefault(const char* _name, int64_t _fallback, uint64_t _unit);
// Also reads a fraction, such as "3/8".
double gasnett_getenv_dbl_withdefault(const char* _name, double _fallback);

int gasnett_verboseenv(void);
void gasnett_envstr_display(const char* _name, const char* _value, int _is_default);
void gasnett_envint_display(const char* _name, int64_t _value, int _is_default, int _is_size);
void gasnett_envdbl_display(const char* _name, double _value, int _is_default);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

#endif  // NABE_TOOLS_ENVIRONMENT_H_
