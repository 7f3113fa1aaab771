#include <array>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/base/environment.h"
#include "core/base/fail.h"
#include "core/base/quantity.h"
#include "core/base/settings.h"
#include "nabe/tools_environment.h"

namespace {

using NumberText = std::array<char, 32>;

bool blank(const char* text) { return !text || nabe::trim(text).empty(); }

std::optional<int64_t> parse_integer(const char* text, uint64_t unit) {
  if (unit != 0) {
    const std::optional<uint64_t> bytes = nabe::parse_bytes(text, unit);
    return bytes ? std::optional<int64_t>(*bytes) : std::nullopt;
  }
  char* end = nullptr;
  errno = 0;
  const int64_t value = std::strtoll(text, &end, std::strpbrk(text, "xX") ? 16 : 10);
  return end != text && blank(end) && errno == 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_real(const char* text) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);  // whatever the program's is
  char* end = nullptr;
  double value = strtod_l(text, &end, plain);
  if (end == text) return std::nullopt;
  end += std::strspn(end, " \t");
  if (*end == '/') {
    const double divisor = strtod_l(end + 1, &end, plain);
    if (divisor == 0) return std::nullopt;
    value /= divisor;
  }
  return blank(end) ? std::optional(value) : std::nullopt;
}

// The variable's value, or nothing if it is unset or empty.
template <class Parse>
auto setting(const char* call, const char* name, const char* expected, Parse parse) {
  const char* text = gasnett_getenv(name);
  if (blank(text)) return decltype(parse(text)){};
  const auto value = nabe::guarded(call, [&] { return parse(text); });
  if (!value) nabe::fail(call, "%s is \"%s\"; set it to %s", name, text, expected);
  return value;
}

// Exact, unlike format_bytes(), so that parsing gives the value back.
std::string format_number(int64_t value, bool is_size) {
  if (!is_size) return std::to_string(value);
  std::string rounded = nabe::format_bytes(value);
  if (parse_integer(rounded.c_str(), 1) == value) return rounded;
  return std::to_string(value) + " bytes";
}

bool first_report_of(const char* name) {
  static std::mutex mutex;
  static auto& reported = *new std::set<std::string>;  // outlives atexit handlers
  const std::lock_guard lock(mutex);
  return reported.emplace(name).second;
}

}  // namespace

int64_t gasnett_parse_int(const char* text, uint64_t unit) {
  if (blank(text)) return 0;
  return nabe::guarded(__func__, [&] { return parse_integer(text, unit).value_or(0); });
}

char* gasnett_format_number(int64_t value, char* buffer, size_t capacity, int is_size) {
  if (!buffer) {
    capacity = sizeof(NumberText);
    buffer = static_cast<char*>(std::malloc(capacity));
    if (!buffer) nabe::fail(__func__, "out of memory");
  }
  nabe::guarded(__func__, [&] {
    std::snprintf(buffer, capacity, "%s", format_number(value, is_size).c_str());
  });
  return buffer;
}

char* gasnett_getenv(const char* name) { return name ? nabe::job_variable(name) : nullptr; }

void gasnett_setenv(const char* name, const char* value) {
  if (setenv(name, value, 1) != 0) nabe::fail(__func__, "\"%s\": %s", name, std::strerror(errno));
}

void gasnett_unsetenv(const char* name) {
  if (unsetenv(name) != 0) nabe::fail(__func__, "\"%s\": %s", name, std::strerror(errno));
}

char* gasnett_getenv_withdefault(const char* name, const char* fallback) {
  char* text = gasnett_getenv(name);
  gasnett_envstr_display(name, text ? text : fallback, !text);
  return text ? text : const_cast<char*>(fallback);
}

int gasnett_getenv_yesno_withdefault(const char* name, int fallback) {
  const auto flag = setting(__func__, name, "yes or no", nabe::parse_flag);
  const bool value = flag.value_or(fallback != 0);
  gasnett_envstr_display(name, value ? "yes" : "no", !flag);
  return value;
}

int64_t gasnett_getenv_int_withdefault(const char* name, int64_t fallback, uint64_t unit) {
  const auto value = setting(__func__, name, unit ? "a size, such as 128MB" : "an integer",
                             [unit](const char* text) { return parse_integer(text, unit); });
  gasnett_envint_display(name, value.value_or(fallback), !value, unit != 0);
  return value.value_or(fallback);
}

double gasnett_getenv_dbl_withdefault(const char* name, double fallback) {
  const auto value = setting(__func__, name, "a number, such as 1.5 or 3/8", parse_real);
  gasnett_envdbl_display(name, value.value_or(fallback), !value);
  return value.value_or(fallback);
}

int gasnett_verboseenv() { return nabe::guarded(nullptr, nabe::read_settings).verbose; }

void gasnett_envstr_display(const char* name, const char* value, int is_default) {
  nabe::guarded(__func__, [&] {
    if (!gasnett_verboseenv() || !first_report_of(name)) return;
    nabe::warn(nullptr, nabe::format_text("%s = %s%s", name, value ? value : "(unset)",
                                          is_default ? " (default)" : ""));
  });
}

void gasnett_envint_display(const char* name, int64_t value, int is_default, int is_size) {
  nabe::guarded(__func__, [&] {
    gasnett_envstr_display(name, format_number(value, is_size).c_str(), is_default);
  });
}

void gasnett_envdbl_display(const char* name, double value, int is_default) {
  NumberText text;
  std::snprintf(text.data(), text.size(), "%g", value);
  gasnett_envstr_display(name, text.data(), is_default);
}
