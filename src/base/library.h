// Shared libraries.
#pragma once

#include <filesystem>
#include <string>

namespace redshank::system {

/// The system's own handle, which is closed once for each time that it is opened. Throws Fail, with
/// the system's reason.
void* open_library(const std::filesystem::path& path);
void close_library(void* library) noexcept;

/// Null if the library exports no such name.
void* find_symbol(void* library, const std::string& name);

/// The same for the program and the libraries that it is linked to.
void* find_program_symbol(const std::string& name);

/// Bytes that hold the linker's hash of the library that this code is in.
std::string build_identity();

}  // namespace redshank::system
