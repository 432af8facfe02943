#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "gpu/driver.h"
#include "gpu/opencl_api.h"

namespace redshank::gpu {
namespace {

template <auto Release>
struct Releaser {
  void operator()(auto* object) const { (opencl().*Release)(object); }
};

template <typename Object, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Releaser<Release>>;

using Event = Owned<cl_event, &OpenClApi::ReleaseEvent>;
using Kernel = Owned<cl_kernel, &OpenClApi::ReleaseKernel>;
using Program = Owned<cl_program, &OpenClApi::ReleaseProgram>;
using Queue = Owned<cl_command_queue, &OpenClApi::ReleaseCommandQueue>;

/// Calls a function whose last argument receives its status.
auto create(std::string_view action, auto function, auto... arguments) {
  cl_int status = CL_SUCCESS;
  auto* const object = function(arguments..., &status);
  check_opencl(status, action);
  return object;
}

// These two call one of the functions that end in Info, with the arguments that come first.

template <typename T>
T ask(auto function, auto... subject) {
  T answer{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-*): T may well be a handle
  check_opencl(function(subject..., sizeof(T), &answer, nullptr), "answer a query");
  return answer;
}

template <typename List = std::string>
List ask_list(auto function, auto... subject) {
  std::size_t bytes = 0;
  check_opencl(function(subject..., 0, nullptr, &bytes), "answer a query");
  List answer(bytes / sizeof(typename List::value_type), {});  // NOLINT(bugprone-sizeof-expression)
  // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion)
  check_opencl(function(subject..., bytes, answer.data(), nullptr), "answer a query");
  while (!answer.empty() && !answer.back()) answer.pop_back();
  return answer;
}

std::vector<cl_device_id> list_devices() {
  const OpenClApi& cl = opencl();
  cl_uint count = 0;
  if (cl.GetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_platform_id> platforms(count);
  if (count > 0) check_opencl(cl.GetPlatformIDs(count, platforms.data(), nullptr), "list drivers");

  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    check_opencl(cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                                 &devices[devices.size() - count], nullptr),
                 "list devices");
  }
  std::ranges::stable_partition(devices, [&](cl_device_id device) {
    return (ask<cl_device_type>(cl.GetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) !=
           0;
  });
  return devices;
}

cl_mem to_buffer(Driver::Handle handle) { return static_cast<cl_mem>(handle); }

class OpenCl final : public OpenClDriver {
 public:
  explicit OpenCl(Queue queue)
      : queue_(std::move(queue)),
        context_(ask<cl_context>(cl_.GetCommandQueueInfo, queue_.get(), CL_QUEUE_CONTEXT)),
        device_(ask<cl_device_id>(cl_.GetCommandQueueInfo, queue_.get(), CL_QUEUE_DEVICE)),
        properties_(ask<cl_command_queue_properties>(cl_.GetCommandQueueInfo, queue_.get(),
                                                     CL_QUEUE_PROPERTIES)) {
    if ((properties_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
      fail(ErrorCode::InvalidArgument, "The OpenCL queue must run its commands in order.");
  }

  ~OpenCl() override {
    if (!uploads_.empty()) cl_.Finish(queue_.get());
  }

  [[nodiscard]] Description describe() const override {
    const auto number = [&]<typename T>(T, cl_device_info what) {
      return static_cast<Index>(ask<T>(cl_.GetDeviceInfo, device_, what));
    };
    const auto words = [&](cl_device_info what) {
      return ask_list(cl_.GetDeviceInfo, device_, what);
    };
    const bool is_software = (number(cl_device_type{}, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    const auto sides = ask_list<std::vector<std::size_t>>(cl_.GetDeviceInfo, device_,
                                                          CL_DEVICE_MAX_WORK_ITEM_SIZES);

    // Arguments have 1,024 bytes at least. This many buffers leave most of those for the words.
    constexpr Index kBuffers = 24;
    return {
        .api = Api::OpenCl,
        .name = words(CL_DEVICE_NAME),
        .driver = words(CL_DEVICE_VERSION) + ", " + words(CL_DRIVER_VERSION),
        .is_software = is_software,
        .has_local_memory = !is_software && number(cl_uint{}, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL,
        .limits = {.threads = std::min(number(std::size_t{}, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                       static_cast<Index>(sides.at(0))),
                   .local_bytes = number(cl_ulong{}, CL_DEVICE_LOCAL_MEM_SIZE),
                   .buffers = kBuffers,
                   .buffer_bytes = number(cl_ulong{}, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                   .memory_bytes = number(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE)}};
  }

  Handle allocate(Index bytes) override {
    return create("allocate a buffer", cl_.CreateBuffer, context_, CL_MEM_READ_WRITE, bytes,
                  nullptr);
  }

  void free(Handle buffer) noexcept override { cl_.ReleaseMemObject(to_buffer(buffer)); }

  void write(Handle buffer, Index offset, std::span<const std::byte> bytes) override {
    while (!uploads_.empty() && status_of(uploads_.front().done) <= CL_COMPLETE)
      uploads_.pop_front();

    const auto enqueue = [&](cl_bool blocks, const std::byte* from, cl_event* done) {
      check_opencl(cl_.EnqueueWriteBuffer(queue_.get(), to_buffer(buffer), blocks, offset,
                                          bytes.size(), from, 0, nullptr, done),
                   "upload");
    };

    // A write that blocks waits for all before it. Unless there is nothing, it is made from a copy.
    cl_event done = nullptr;
    if (is_idle_ || timed_ != nullptr) {
      enqueue(CL_TRUE, bytes.data(), wanted(done));
      note(Event(done));
      return;
    }
    std::vector<std::byte> copy(bytes.begin(), bytes.end());
    enqueue(CL_FALSE, copy.data(), &done);
    uploads_.push_back({std::move(copy), Event(done)});
  }

  void read(Handle buffer, Index offset, std::span<std::byte> bytes) override {
    cl_event done = nullptr;
    check_opencl(cl_.EnqueueReadBuffer(queue_.get(), to_buffer(buffer), CL_TRUE, offset,
                                       bytes.size(), bytes.data(), 0, nullptr, wanted(done)),
                 "download");
    note(Event(done));
    fall_idle();
  }

  Handle build(const std::string& source) override {
    const char* characters = source.c_str();
    const Program program(
        create("read a kernel", cl_.CreateProgramWithSource, context_, 1, &characters, nullptr));
    if (const cl_int status = compile(program); status != CL_BUILD_PROGRAM_FAILURE) {
      check_opencl(status, "build a kernel");
      return keep_kernel(program);
    }
    fail(ErrorCode::Fail, "OpenCL failed to build a kernel: {}",
         ask_list(cl_.GetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
  }

  std::vector<std::byte> binary_of(Handle kernel) override {
    auto* const program =
        ask<cl_program>(cl_.GetKernelInfo, static_cast<cl_kernel>(kernel), CL_KERNEL_PROGRAM);

    // A program has a binary for each device of its context.
    const auto devices =
        ask_list<std::vector<cl_device_id>>(cl_.GetProgramInfo, program, CL_PROGRAM_DEVICES);
    auto sizes =
        ask_list<std::vector<std::size_t>>(cl_.GetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    sizes.resize(devices.size());
    const auto own = std::ranges::find(devices, device_) - devices.begin();
    std::vector<std::byte> binary(sizes.at(own));
    std::vector<std::byte*> places(devices.size());
    places[own] = binary.data();
    check_opencl(
        cl_.GetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(std::byte*),
                           static_cast<void*>(places.data()), nullptr),
        "give a kernel's binary");
    return binary;
  }

  Handle restore(std::span<const std::byte> binary) override {
    const std::size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const Program program(
        cl_.CreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, nullptr));
    return program && compile(program) == CL_SUCCESS ? keep_kernel(program) : nullptr;
  }

  void launch(Handle program, std::span<const Handle> buffers, std::span<const std::int32_t> words,
              Index groups, Index threads) override {
    auto* const kernel = static_cast<cl_kernel>(program);
    check_opencl(cl_.SetKernelArg(kernel, 0, words.size_bytes(), words.data()), "pass numbers");
    for (cl_uint i = 0; i < buffers.size(); ++i) {
      check_opencl(
          cl_.SetKernelArg(kernel, i + 1, sizeof(Handle), static_cast<const void*>(&buffers[i])),
          "pass a buffer");
    }

    const auto local = static_cast<std::size_t>(threads);
    const auto global = static_cast<std::size_t>(groups * threads);
    cl_event done = nullptr;
    check_opencl(cl_.EnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &local, 0,
                                          nullptr, wanted(done)),
                 "launch a kernel");
    note(Event(done));
    is_idle_ = false;
  }

  void flush() override { check_opencl(cl_.Flush(queue_.get()), "start its work"); }

  void finish() override {
    check_opencl(cl_.Finish(queue_.get()), "finish its work");
    fall_idle();
  }

  double time(const std::function<void()>& enqueue) override {
    if ((properties_ & CL_QUEUE_PROFILING_ENABLE) == 0) return Driver::time(enqueue);

    std::vector<Event> events;
    const auto stop = [](OpenCl* self) { self->timed_ = nullptr; };
    const std::unique_ptr<OpenCl, decltype(stop)> timing(this, stop);
    timed_ = &events;
    enqueue();
    finish();

    cl_ulong nanoseconds = 0;
    for (const Event& event : events) {
      nanoseconds +=
          ask<cl_ulong>(cl_.GetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
          ask<cl_ulong>(cl_.GetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
    }
    return static_cast<double>(nanoseconds) * 1e-9;
  }

  [[nodiscard]] Handle queue() const override { return queue_.get(); }

  Index adopt(Handle buffer) override {
    const auto about = [&]<typename T>(T, cl_mem_info what) {
      return ask<T>(cl_.GetMemObjectInfo, to_buffer(buffer), what);
    };
    const auto require = [](bool holds, std::string_view what) {
      if (!holds) fail(ErrorCode::InvalidArgument, "The OpenCL buffer must {}.", what);
    };
    require(about(cl_mem_object_type{}, CL_MEM_TYPE) == CL_MEM_OBJECT_BUFFER, "not be an image");
    require(about(cl_context{}, CL_MEM_CONTEXT) == context_, "be in the context of the queue");
    require(about(std::uintptr_t{}, CL_MEM_HOST_PTR) % sizeof(cl_float4) == 0,
            "have host memory that is aligned to 16 bytes");
    require((about(cl_mem_flags{}, CL_MEM_FLAGS) & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) == 0,
            "let kernels both read and write it");

    const std::size_t size = about(std::size_t{}, CL_MEM_SIZE);
    check_opencl(cl_.RetainMemObject(to_buffer(buffer)), "retain a buffer");
    return static_cast<Index>(size);
  }

  void await(Handle handle) override {
    auto* const event = static_cast<cl_event>(handle);
    check_opencl(cl_.RetainEvent(event), "wait for an event");
    Event retained(event);
    check_has_not_failed(retained);
    check_opencl(cl_.EnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr),
                 "wait for an event");
    std::erase_if(awaited_,
                  [&](const Event& earlier) { return status_of(earlier) == CL_COMPLETE; });
    awaited_.push_back(std::move(retained));
    is_idle_ = false;
  }

  Handle mark() override {
    cl_event event = nullptr;
    check_opencl(cl_.EnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "make an event");
    cl_.Flush(queue_.get());
    return event;
  }

  std::shared_ptr<void> map(Handle buffer, Index offset, Index bytes) override {
    void* const first =
        create("map a buffer", cl_.EnqueueMapBuffer, queue_.get(), to_buffer(buffer), CL_TRUE,
               CL_MAP_READ | CL_MAP_WRITE, offset, bytes, 0, nullptr, nullptr);
    std::shared_ptr<void> mapping(first, [queue = queue_.get(), buffer](void* mapped) {
      opencl().EnqueueUnmapMemObject(queue, to_buffer(buffer), mapped, 0, nullptr, nullptr);
    });
    fall_idle();
    return mapping;
  }

 private:
  struct Upload {
    std::vector<std::byte> bytes;
    Event done;
  };

  [[nodiscard]] cl_int compile(const Program& program) const {
    return cl_.BuildProgram(program.get(), 1, &device_, "", nullptr, nullptr);
  }

  Handle keep_kernel(const Program& program) {
    Kernel kernel(create("find a kernel", cl_.CreateKernel, program.get(), "run_kernel"));
    return kernels_.emplace_back(std::move(kernel)).get();
  }

  /// It is negative for a failure.
  [[nodiscard]] cl_int status_of(const Event& event) const {
    return ask<cl_int>(cl_.GetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
  }

  // A command needs an event only while it is timed.
  [[nodiscard]] cl_event* wanted(cl_event& event) const {
    return timed_ != nullptr ? &event : nullptr;
  }
  void note(Event event) {
    if (timed_ != nullptr) timed_->push_back(std::move(event));
  }

  /// Follows a wait. Whether a queue goes on after a failed event is up to the driver.
  void fall_idle() {
    is_idle_ = true;
    uploads_.clear();
    for (const Event& event : std::exchange(awaited_, {})) check_has_not_failed(event);
  }

  void check_has_not_failed(const Event& event) const {
    if (status_of(event) < 0)
      check_opencl(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "wait for an event");
  }

  const OpenClApi& cl_ = opencl();
  Queue queue_;
  cl_context context_;  // which the queue keeps
  cl_device_id device_;
  cl_command_queue_properties properties_;

  std::vector<Kernel> kernels_;
  std::deque<Upload> uploads_;
  std::vector<Event> awaited_;
  std::vector<Event>* timed_ = nullptr;
  bool is_idle_ = true;  // as far as Redshank's own work goes
};

}  // namespace

std::unique_ptr<Driver> open_opencl(Index number) {
  const OpenClApi& cl = opencl();
  const std::vector<cl_device_id> devices = list_devices();
  if (number >= std::ssize(devices))
    fail(ErrorCode::Fail, "OpenCL's drivers offer {} device(s), so none is number {}.",
         devices.size(), number);

  cl_device_id device = devices[number];
  const std::array<cl_context_properties, 3> platform{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(
                               ask<cl_platform_id>(cl.GetDeviceInfo, device, CL_DEVICE_PLATFORM))};
  const Owned<cl_context, &OpenClApi::ReleaseContext> context(
      create("make a context", cl.CreateContext, platform.data(), 1, &device, nullptr, nullptr));
  return std::make_unique<OpenCl>(Queue(create("make a queue", cl.CreateCommandQueue, context.get(),
                                               device, CL_QUEUE_PROFILING_ENABLE)));
}

std::unique_ptr<Driver> open_opencl_queue(void* queue) {
  check_opencl(opencl().RetainCommandQueue(static_cast<cl_command_queue>(queue)), "take the queue");
  return std::make_unique<OpenCl>(Queue(static_cast<cl_command_queue>(queue)));
}

}  // namespace redshank::gpu
