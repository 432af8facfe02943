#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace redshank {

/// The calling thread's performance counters, as many as the system grants. A virtual machine or a
/// container often has few or none.
class Counters {
 public:
  Counters();
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  void start();
  [[nodiscard]] std::map<std::string, std::int64_t> since_start() const;

 private:
  struct Counter {
    const char* name;
    int descriptor;
    std::int64_t at_start;
  };

  std::vector<Counter> counters_;
};

}  // namespace redshank
