#include "gpu/context.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/process.h"
#include "compute/indexed_loop.h"
#include "gpu/dialect.h"

namespace redshank::gpu {
namespace {

using Fault = std::array<std::int32_t, 4>;

// Kernels count bytes in 32 bits too, and a buffer that stores float16 has twice its size in
// addresses.
constexpr Index kLargestBuffer = (Index{1} << 31) - 4096;

// Enough for the outputs and the temporaries of a run, which then allocates nothing.
constexpr Index kMostIdleBytes = Index{128} << 20;

Description describe(Driver& driver, const Limits& lower) {
  driver.enter();
  const auto leave = [](Driver* entered) { entered->leave(); };
  const std::unique_ptr<Driver, decltype(leave)> leaving(&driver, leave);

  Description description = driver.describe();
  Limits& limits = description.limits;
  limits.buffer_bytes = std::min(limits.buffer_bytes, kLargestBuffer);
  for (const auto limit : {&Limits::threads, &Limits::local_bytes, &Limits::buffers,
                           &Limits::buffer_bytes, &Limits::memory_bytes}) {
    if (lower.*limit > 0) limits.*limit = std::min(limits.*limit, lower.*limit);
  }

  // So that a software device can run the kernels that a GPU with local memory would.
  description.has_local_memory |= lower.local_bytes > 0;
  return description;
}

}  // namespace

Context::Context(std::unique_ptr<Driver> driver, const Settings& settings)
    : driver_(std::move(driver)),
      description_(describe(*driver_, settings.limits)),
      cache_(settings.cache_root, description_),
      process_(system::process_id()) {
  choices = cache_.read_choices();
}

Context::~Context() {
  if (fault_address_ != nullptr) withdraw_addresses(fault_address_);
  if (system::process_id() != process_) {
    [[maybe_unused]] const Driver* const abandoned = driver_.release();  // Its threads are gone.
  } else if (description_.api == Api::OpenCl) {  // A context of EGL's takes its buffers with it.
    free_idle_buffers(0);
    if (fault_buffer_ != nullptr) driver_->free(fault_buffer_);
  }
}

Index Context::usual_threads() const {
  // A whole wave on any GPU, and few enough for one that is short of registers.
  constexpr Index kUsual = 64;
  return static_cast<Index>(std::bit_floor<std::uint64_t>(std::min(kUsual, limits().threads)));
}

bool Context::is_usable() const { return !has_failed_ && system::process_id() == process_; }

std::string_view Context::kind() const { return description_.api == Api::Gles ? "gles" : "opencl"; }

void Context::lock() {
  if (system::process_id() != process_) {
    fail(ErrorCode::Fail,
         "A forked process cannot use a device that its parent opened. Spawn it, or fork first.");
  }
  std::unique_lock lock(mutex_);
  if (has_failed_)
    fail(ErrorCode::Fail, "The device was lost, with all that was on it. Load the model again. {}",
         failure_);
  if (depth_ == 0) driver_->enter();
  ++depth_;
  lock.release();
}

void Context::unlock() noexcept {
  if (--depth_ == 0) {
    // Whoever gave up without a look at the faults must not leave them to the next.
    subjects_.clear();
    free_idle_buffers(kMostIdleBytes);
    driver_->leave();
  }
  mutex_.unlock();
}

// Memory.

std::shared_ptr<std::byte> Context::allocate(Index bytes, FloatStorage floats) {
  const std::scoped_lock lock(*this);
  const Allocation allocation =
      take_buffer(floats == FloatStorage::Float16 ? ceil_div(bytes, 2) : bytes);
  const std::shared_ptr<void> buffer(
      allocation.handle,
      [self = shared_from_this(), this, allocation](void*) { give_back(allocation); });
  return {assign_addresses({this, allocation.handle, bytes, floats}),
          [buffer](const std::byte* first) { withdraw_addresses(first); }};
}

std::shared_ptr<std::byte> Context::adopt(void* buffer) {
  const std::scoped_lock lock(*this);
  const Index bytes = std::min(opencl().adopt(buffer), kLargestBuffer);
  const std::shared_ptr<void> retained(buffer, [self = shared_from_this(), this](void* handle) {
    if (system::process_id() == process_) driver_->free(handle);  // OpenCL needs no lock for it
  });
  return {assign_addresses({this, buffer, bytes}),
          [retained](const std::byte* first) { withdraw_addresses(first); }};
}

Context::Allocation Context::take_buffer(Index bytes) {
  if (bytes > limits().buffer_bytes) {
    fail(ErrorCode::Fail,
         "A buffer of {} bytes is needed, but the device's largest has {}. Try a smaller batch.",
         bytes, limits().buffer_bytes);
  }
  constexpr Index kUnit = 16;  // the widest that a kernel reads at once
  bytes = round_up(std::max<Index>(bytes, 1), kUnit);

  {
    const std::scoped_lock lock(idle_mutex_);
    if (const auto fit = idle_.lower_bound(bytes);
        fit != idle_.end() && fit->first <= bytes + bytes / 4) {
      const Allocation allocation{fit->second, fit->first};
      idle_bytes_ -= allocation.bytes;
      idle_.erase(fit);
      return allocation;
    }
  }

  if (bytes > limits().memory_bytes - allocated_bytes_) free_idle_buffers(0);
  if (bytes > limits().memory_bytes - allocated_bytes_) {
    fail(ErrorCode::Fail,
         "The device's memory is exhausted: {} of its {} bytes are in use, and {} more are needed.",
         allocated_bytes_, limits().memory_bytes, bytes);
  }
  const Allocation allocation{driver_->allocate(bytes), bytes};
  allocated_bytes_ += bytes;
  return allocation;
}

/// Work runs in order, so the next to use the buffer comes after all that is queued for it.
void Context::give_back(Allocation allocation) noexcept {
  try {
    {
      const std::scoped_lock lock(idle_mutex_);
      idle_.emplace(allocation.bytes, allocation.handle);
      idle_bytes_ += allocation.bytes;
      if (idle_bytes_ <= kMostIdleBytes) return;
    }
    // Unlocking frees the excess. If another thread has the lock, it will see to that.
    if (!is_usable()) return;
    if (const std::unique_lock trying(mutex_, std::try_to_lock); trying) std::scoped_lock{*this};
  } catch (const std::exception&) {
    return;  // The buffer goes with the context.
  }
}

/// The largest go first.
void Context::free_idle_buffers(Index kept_bytes) noexcept {
  for (;;) {
    std::unique_lock lock(idle_mutex_);
    if (idle_bytes_ <= kept_bytes) return;
    const auto largest = idle_.extract(std::prev(idle_.end()));
    idle_bytes_ -= largest.key();
    lock.unlock();

    allocated_bytes_ -= largest.key();
    driver_->free(largest.mapped());
  }
}

DevicePlace Context::own_place(const void* address) const {
  const DevicePlace place = locate(address);
  if (place.device != this) fail(ErrorCode::InvalidArgument, "A tensor is on another device.");
  return place;
}

void Context::write(void* to, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(*this);
  const DevicePlace place = own_place(to);
  if (!bytes.empty()) driver_->write(place.buffer, place.offset, bytes);
}

void Context::read(const void* from, std::span<std::byte> bytes) {
  const std::scoped_lock lock(*this);
  const DevicePlace place = own_place(from);
  if (!bytes.empty()) await([&] { driver_->read(place.buffer, place.offset, bytes); });
  throw_faults();
}

std::shared_ptr<std::byte> Context::upload(std::span<const std::byte> bytes) {
  std::shared_ptr<std::byte> memory = allocate(std::ssize(bytes));
  write(memory.get(), bytes);
  return memory;
}

// Kernels.

void Context::run(Launch launch, Index groups, Index threads) {
  if (groups == 0) return;
  const std::scoped_lock lock(*this);
  to_word(checked_multiply(groups, threads));
  if (description_.cuts_loops) check_indices(launch, "");
  if (fault_address_ == nullptr) clear_faults();
  if (std::ssize(launch.operands) > limits().buffers) {
    fail(ErrorCode::Fail, "A kernel needs {} buffers, but the device takes {}.",
         launch.operands.size(), limits().buffers);
  }

  SmallVector<Driver::Handle, 8> buffers;
  for (Launch::Operand& operand : launch.operands) {
    const DevicePlace place =
        own_place(operand.address != nullptr ? operand.address : fault_address_);
    buffers.push_back(place.buffer);
    operand.is_narrow = place.floats == FloatStorage::Float16;
    launch.integer(operand.name + "_origin", place.offset / size_of(operand.element));
  }
  const std::size_t first_group = launch.words.size();
  launch.integer("first_group", 0).define("THREADS", threads);
  launch.words.resize(round_up(std::ssize(launch.words), 4));

  Driver::Handle program = program_for(launch);
  for (Index first = 0; first < groups; first += Driver::kMostGroups) {
    launch.words[first_group] = to_word(first);
    driver_->launch(program, buffers, launch.words, std::min(groups - first, Driver::kMostGroups),
                    threads);
  }
}

void Context::run_items(Launch launch, Index items, Index threads) {
  launch.integer("items", items);
  run(std::move(launch), ceil_div(items, threads), threads);
}

Driver::Handle Context::program_for(const Launch& launch) {
  std::string key = launch.key();
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;

  const std::string source = program_source(description_, launch);
  const std::vector<std::byte> binary = cache_.read_binary(key, source);
  Driver::Handle program = binary.empty() ? nullptr : driver_->restore(binary);
  if (program == nullptr) {
    program = driver_->build(source);
    if (cache_.exists()) cache_.write_binary(key, source, driver_->binary_of(program));
  }
  return programs_[std::move(key)] = program;
}

// Faults.

void Context::check_indices(Launch& launch, std::string subject) {
  const std::scoped_lock lock(*this);
  if (std::ranges::count(launch.operands, "fault", &Launch::Operand::name) > 0) return;
  if (subjects_.empty() && may_have_fault_) clear_faults();
  may_have_fault_ = true;

  if (subjects_.empty() || !subject.empty()) subjects_.push_back(std::move(subject));
  launch.write("fault", fault_address_, Element::Int32).integer("check", std::ssize(subjects_));
}

void Context::clear_faults() {
  if (fault_buffer_ == nullptr) fault_buffer_ = driver_->allocate(sizeof(Fault));
  if (fault_address_ == nullptr)
    fault_address_ = assign_addresses({this, fault_buffer_, sizeof(Fault)});
  constexpr Fault kNone{};
  driver_->write(fault_buffer_, 0, std::as_bytes(std::span(kNone)));
  may_have_fault_ = false;
}

void Context::throw_faults() {
  const std::vector<std::string> subjects = std::exchange(subjects_, {});
  if (subjects.empty()) return;

  Fault fault{};
  await([&] { driver_->read(fault_buffer_, 0, std::as_writable_bytes(std::span(fault))); });
  const auto [code, low, high, extent] = fault;
  may_have_fault_ = code != 0;
  if (code == 0) return;
  if (code == kLoopsCut) {
    fail(ErrorCode::Fail,
         "The device ended a kernel's loop early, as {} does after about 65,535 turns. Use another "
         "device for sums this long.",
         description_.name);
  }
  try {
    compute::fail_out_of_range(Index{high} * (Index{1} << 32) + static_cast<std::uint32_t>(low),
                               extent);
  } catch (const Error& error) {
    fail(error.code(), "{} {}", subjects.at(code - 1), error.what());
  }
}

// Waiting.

void Context::await(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    failure_ = error.what();
    has_failed_ = true;
    throw;
  }
}

void Context::submit() {
  const std::scoped_lock lock(*this);
  await([&] { driver_->flush(); });
  throw_faults();
}

void Context::wait() {
  const std::scoped_lock lock(*this);
  await([&] { driver_->finish(); });
  throw_faults();
}

double Context::time(const std::function<void()>& enqueue) {
  const std::scoped_lock lock(*this);
  return driver_->time(enqueue);
}

OpenClDriver& Context::opencl() {
  auto* const driver = dynamic_cast<OpenClDriver*>(driver_.get());
  if (driver == nullptr) fail(ErrorCode::InvalidArgument, "Only an OpenCL device can do this.");
  return *driver;
}

}  // namespace redshank::gpu
