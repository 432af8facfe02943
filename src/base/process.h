// What the operating system knows of this process: its numbers, its time zone and its environment.
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <vector>

namespace redshank::system {

/// It is never zero.
int process_id() noexcept;

int thread_id() noexcept;

std::tm local_time(std::time_t time);

/// A variable that is empty counts as unset. On Windows, names and values are given in UTF-8.
std::optional<std::string> environment_variable(const char* name);

std::vector<std::string> environment_names();

}  // namespace redshank::system
