// Windows grants no performance counters to an ordinary program.

#include "base/counters.h"

namespace redshank {

Counters::Counters() = default;
Counters::~Counters() = default;

void Counters::start() {}

std::map<std::string, std::int64_t> Counters::since_start() const { return {}; }

}  // namespace redshank
