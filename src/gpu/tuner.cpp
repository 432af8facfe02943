#include "gpu/tuner.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace redshank::gpu {
namespace {

// A rival must be quicker by more than timings wander, or the default stays.
constexpr double kMargin = 0.97;

/// Runs the candidates of one problem, into memory that is like its output's.
class Trial {
 public:
  Trial(Context& context, const Tunable& tunable)
      : context_(context), tunable_(tunable), place_(locate(tunable.output)) {
    const Index misalignment = place_.offset % Index{4 * sizeof(float)};
    memory_ = context.allocate(misalignment + tunable.output_floats * Index{sizeof(float)},
                               place_.floats);
    output_ = memory_.get() + misalignment;
  }

  /// What a candidate writes, with NaN wherever it writes nothing.
  std::vector<float> result_of(const Choice& choice) {
    const Extents shape{tunable_.output_floats};
    const float blank = std::numeric_limits<float>::quiet_NaN();
    context_.copy({shape, &blank, {0}, output_, {1}, sizeof(float)});
    tunable_.run(choice, output_);

    std::vector<float> result(shape[0]);
    context_.copy({shape, output_, {1}, result.data(), {1}, sizeof(float)});
    return result;
  }

  /// Sums may be in another order, and so a float16 may be rounded the other way.
  [[nodiscard]] bool agree(std::span<const float> expected, std::span<const float> actual) const {
    float largest = 0;
    for (const float x : expected)
      largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
    const float tolerance = largest * (place_.floats == FloatStorage::Float16 ? 0x1p-9F : 1e-5F);
    return std::ranges::equal(expected, actual, [&](float a, float b) {
      return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance;
    });
  }

  /// The least of a few timings. One that is far behind `best` gets no more.
  double time(const Choice& choice, double best) {
    constexpr int kTimings = 5;
    double least = std::numeric_limits<double>::infinity();
    for (int i = 0; i < kTimings && (i == 0 || least < 1.5 * best); ++i)
      least = std::min(least, context_.time([&] { tunable_.run(choice, output_); }));
    return least;
  }

 private:
  Context& context_;
  const Tunable& tunable_;
  DevicePlace place_;
  std::shared_ptr<std::byte> memory_;
  std::byte* output_;
};

}  // namespace

void run_tuned(Context& context, const Tunable& tunable) {
  const std::scoped_lock lock(context);
  if (context.tuner != nullptr) context.tuner->search(tunable);

  // The file may have been edited, or written under other limits.
  const auto stored = context.choices.find(tunable.problem);
  const bool is_tuned =
      stored != context.choices.end() && std::ranges::count(tunable.candidates, stored->second) > 0;
  tunable.run(is_tuned ? stored->second : tunable.candidates.front(), tunable.output);
}

Tuner::Tuner(Context& context, Listener listener)
    : context_(context), lock_(context), listener_(std::move(listener)) {
  context.tuner = this;
}

Tuner::~Tuner() { context_.tuner = nullptr; }

void Tuner::search(const Tunable& tunable) {
  if (winners_.contains(tunable.problem)) return;
  Trial trial(context_, tunable);
  Choice winner = tunable.candidates.front();
  const std::vector<float> expected = trial.result_of(winner);

  TuningResult result{tunable.problem, static_cast<int>(tunable.candidates.size())};
  result.seconds = result.untuned_seconds =
      trial.time(winner, std::numeric_limits<double>::infinity());
  for (const Choice& rival : std::span(tunable.candidates).subspan(1)) {
    try {
      if (!trial.agree(expected, trial.result_of(rival))) {
        ++result.rejected;
      } else if (const double seconds = trial.time(rival, result.seconds);
                 seconds < kMargin * result.seconds) {
        winner = rival;
        result.seconds = seconds;
      }
    } catch (const Error&) {
      // A tile may need more registers than the device has, which no limit tells beforehand.
      if (!context_.is_usable()) throw;
      ++result.rejected;
    }
  }
  winners_[tunable.problem] = context_.choices[tunable.problem] = winner;
  listener_(result);
}

}  // namespace redshank::gpu
