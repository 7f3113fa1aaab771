// Draws a report as SVG: time and bandwidth against size for each group, on logarithmic axes, and
// bars for what was measured at only one size.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "tools/nabe/bench_report.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using Curve = std::span<const Point>;

constexpr double kWidth = 1180;
constexpr double kMargin = 24;
constexpr double kPlotWidth = 370;
constexpr double kPlotHeight = 210;
constexpr double kLine = 20;
constexpr std::array kPlotLefts = {88.0, 558.0};
constexpr double kLegendLeft = 956;
// Distinct with any common kind of colour blindness.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#333333"};
constexpr const char* kHeading = R"(font-size="15" font-weight="bold")";
constexpr const char* kFaint = R"(fill="#555")";

std::string escaped(const std::string& text) {
  std::string result;
  for (const char c : printable(text)) {
    result += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, c);
  }
  return result;
}

std::string title_of(const std::string& group) {
  constexpr std::array<std::pair<const char*, const char*>, 9> kTitles = {
      {{"am", "Active messages"},
       {"rma", "Put and get"},
       {"vis", "Strided, indexed and vector transfers"},
       {"atomic", "Atomics"},
       {"pause", "After a pause"},
       {"program", "Whole programs"},
       {"coll", "Collectives"},
       {"team", "Collectives on small teams"},
       {"reduce", "Reductions, by type and operation"}}};
  const auto* found =
      std::ranges::find_if(kTitles, [&](auto& title) { return group == title.first; });
  return found != kTitles.end() ? found->second : group;
}

bool remote(const Point& point) { return point.peer && !point.peer->neighbour; }

// "1.00 µs" is "1 µs" on an axis.
std::string rounded(std::string text) {
  const size_t point = text.find('.');
  if (point == text.npos || text[point + 1] != '0') return text;
  return text.erase(point, text.find(' ') - point);
}

// From one power of `base` to another, taking in every value.
struct Axis {
  void include(double value) {
    const double power = std::log(value) / std::log(base);
    low = std::min(low, std::floor(power + 1e-9));
    high = std::max({high, std::ceil(power - 1e-9), low + 1});
  }
  double share(double value) const {
    return (std::log(value) / std::log(base) - low) / (high - low);
  }
  std::vector<double> ticks(int most) const {
    std::vector<double> values;
    const int steps = static_cast<int>(high - low);
    for (int i = 0; i <= steps; i += steps / most + 1) values.push_back(std::pow(base, low + i));
    return values;
  }

  double base;
  double low = 99;
  double high = -99;
};

struct Figure {
  const char* title;
  double (*value)(const Point&);
  std::string (*format)(double);
};

constexpr std::array<Figure, 2> kFigures = {
    {{"Time of one operation (lower is better)",
      [](const Point& point) { return point.timing.median; }, format_nanoseconds},
     {"Bandwidth (higher is better)", [](const Point& point) { return point.bytes_per_second(); },
      [](double value) { return format_scaled(value) + "B/s"; }}}};

class Chart {
 public:
  explicit Chart(const BenchReport& report) {
    text(kMargin, 34, "nabe bench", R"(font-size="20" font-weight="bold")");
    text(kMargin, 56, describe_job(report), kFaint);
    if (std::ranges::any_of(report.points, remote)) {
      text(kMargin, 74, "Dashed lines go through the network.", kFaint);
      top_ += kLine;
    }
  }

  // At most one kernel for each colour.
  void add_curves(const std::vector<Curve>& curves) {
    text(kMargin, top_ + 16, title_of(curves[0][0].kernel->group), kHeading);
    top_ += 48;
    std::vector<const char*> colours;
    size_t kernels = 0;
    for (size_t i = 0; i < curves.size(); ++i) {
      if (i == 0 || curves[i][0].kernel != curves[i - 1][0].kernel) {
        const double y = top_ + 8 + kLine * static_cast<double>(kernels);
        line(kLegendLeft, y, kLegendLeft + 18, y, kColours[kernels++], 3);
        text(kLegendLeft + 24, y + 4, curves[i][0].kernel->name);
      }
      colours.push_back(kColours[kernels - 1]);
    }
    for (size_t i = 0; i < kFigures.size(); ++i) plot(kPlotLefts[i], kFigures[i], curves, colours);
    top_ += kPlotHeight + 48;
  }

  void add_bars(const std::vector<Curve>& singles) {
    constexpr double kLeft = 330;
    constexpr double kLength = kLegendLeft - 28 - kLeft;
    text(kMargin, top_ + 16, "Time of one operation, at a single size", kHeading);
    top_ += 32;
    Axis axis = {10};
    for (const Curve& single : singles) {
      axis.include(single[0].timing.median / 1.5);  // so that no bar vanishes
      axis.include(single[0].timing.median);
    }
    const double bottom = top_ + kLine * static_cast<double>(singles.size());
    for (const double tick : axis.ticks(8)) {
      const double x = kLeft + kLength * axis.share(tick);
      line(x, top_, x, bottom, "#ddd");
      text(x, bottom + 16, rounded(format_nanoseconds(tick)), kFaint, "middle");
    }
    for (const Curve& single : singles) {
      const Point& point = single[0];
      const double end = kLeft + kLength * axis.share(point.timing.median);
      text(kLeft - 8, top_ + 14,
           point.kernel->name + (point.bytes != 0 ? ", " + format_size(point.bytes) : "") +
               (remote(point) ? ", network" : ""),
           "", "end");
      line(kLeft, top_ + 10, end, top_ + 10, kColours[remote(point) ? 1 : 0], 12);
      text(end + 6, top_ + 14, format_nanoseconds(point.timing.median));
      top_ += kLine;
    }
    top_ += 40;
  }

  std::string finish() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="12">)"
        "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{2}</svg>\n",
        kWidth, top_, body_);
  }

 private:
  void plot(double left, const Figure& figure, const std::vector<Curve>& curves,
            const std::vector<const char*>& colours) {
    Axis sizes = {2};
    Axis values = {10};
    for (const Curve& curve : curves) {
      for (const Point& point : curve) {
        sizes.include(static_cast<double>(point.bytes));
        values.include(figure.value(point));
      }
    }
    const double bottom = top_ + kPlotHeight;
    const auto x_of = [&](double bytes) { return left + kPlotWidth * sizes.share(bytes); };
    const auto y_of = [&](double value) { return bottom - kPlotHeight * values.share(value); };
    text(left, top_ - 10, figure.title, kFaint);
    for (const double tick : sizes.ticks(7)) {
      line(x_of(tick), top_, x_of(tick), bottom, "#eee");
      text(x_of(tick), bottom + 16, format_size(std::llround(tick)), kFaint, "middle");
    }
    for (const double tick : values.ticks(10)) {
      line(left, y_of(tick), left + kPlotWidth, y_of(tick), "#ddd");
      text(left - 6, y_of(tick) + 4, rounded(figure.format(tick)), kFaint, "end");
    }
    for (size_t i = 0; i < curves.size(); ++i) {
      std::string path;
      for (const Point& point : curves[i]) {
        const double x = x_of(static_cast<double>(point.bytes));
        const double y = y_of(figure.value(point));
        path += fmt::format("{:.1f},{:.1f} ", x, y);
        body_ += fmt::format(
            "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2\" fill=\"{}\"><title>{}, {}: "
            "{}</title></circle>\n",
            x, y, colours[i], escaped(point.kernel->name), format_size(point.bytes),
            figure.format(figure.value(point)));
      }
      body_ += fmt::format(
          "<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.6\"{}/>\n", path,
          colours[i], remote(curves[i][0]) ? R"( stroke-dasharray="5 3")" : "");
    }
  }

  void text(double x, double y, const std::string& words, const char* style = "",
            const char* anchor = "start") {
    body_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" {}>{}</text>\n", x, y,
                         anchor, style, escaped(words));
  }

  void line(double x1, double y1, double x2, double y2, const char* colour, int width = 1) {
    body_ += fmt::format(
        "<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\" stroke-width=\"{}\"/>\n", x1, y1,
        x2, y2, colour, width);
  }

  std::string body_;
  double top_ = 72;
};

}  // namespace

std::string draw_chart(const BenchReport& report) {
  Chart chart(report);
  std::vector<Curve> curves;
  std::vector<Curve> singles;
  size_t kernels = 0;
  for (Curve rest = report.points; !rest.empty();) {
    const Point& first = rest[0];
    Curve curve(rest.begin(), std::ranges::find_if(rest, [&](const Point& point) {
                  return point.kernel != first.kernel || remote(point) != remote(first);
                }));
    rest = rest.subspan(curve.size());
    if (first.bytes == 0) {  // a logarithmic axis has no place for it
      singles.push_back(curve.first(1));
      curve = curve.subspan(1);
    }
    if (curve.size() == 1) singles.push_back(curve);
    if (curve.size() <= 1) continue;
    const bench::Kernel* previous = curves.empty() ? nullptr : curves.back()[0].kernel;
    if (previous && previous != first.kernel &&
        (previous->group != first.kernel->group || kernels == kColours.size())) {
      chart.add_curves(std::exchange(curves, {}));
      kernels = 0;
    }
    kernels += previous != first.kernel ? 1 : 0;
    curves.push_back(curve);
  }
  if (!curves.empty()) chart.add_curves(curves);
  if (!singles.empty()) chart.add_bars(singles);
  return chart.finish();
}

}  // namespace nabe::command
