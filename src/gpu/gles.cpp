#include <algorithm>
#include <cstring>
#include <limits>

#include "gpu/driver.h"
#include "gpu/egl.h"

namespace redshank::gpu {
namespace {

constexpr GLenum kContextLost = 0x0507;  // of KHR_robustness, and of OpenGL ES 3.2

GLuint to_name(Driver::Handle handle) {
  return static_cast<GLuint>(reinterpret_cast<std::uintptr_t>(handle));
}

Driver::Handle to_handle(GLuint name) {
  return reinterpret_cast<Driver::Handle>(std::uintptr_t{name});  // NOLINT(*-int-to-ptr)
}

class Gles final : public Driver {
 public:
  explicit Gles(Index number) : context_(number) {}

  [[nodiscard]] Description describe() const override {
    const auto words = [&](GLenum what) {
      const GLubyte* const answer = gl_.GetString(what);
      return std::string(answer != nullptr ? reinterpret_cast<const char*>(answer) : "");
    };
    const auto number = [&](GLenum what) {
      GLint64 answer = 0;
      gl_.GetInteger64v(what, &answer);
      return Index{answer};
    };
    GLint widest = 0;
    gl_.GetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &widest);

    // The API has no questions about these, so they go by the name.
    const std::string name = words(GL_RENDERER);
    const auto is = [&](std::string_view part) { return name.find(part) != std::string::npos; };
    const bool is_software = is("llvmpipe") || is("softpipe") || is("SwiftShader");

    return {.api = Api::Gles,
            .name = name,
            .driver = words(GL_VERSION),
            .is_software = is_software,
            .has_local_memory = !is_software && !is("Mali") && !is("V3D"),
            .cuts_loops = is("llvmpipe"),
            .limits = {
                .threads = std::min<Index>(number(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS), widest),
                .local_bytes = number(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
                .buffers = std::min(number(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                    number(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)),
                .buffer_bytes = number(GL_MAX_SHADER_STORAGE_BLOCK_SIZE),
                .memory_bytes = std::numeric_limits<Index>::max()}};
  }

  void enter() override { context_.enter(); }
  void leave() noexcept override { context_.leave(); }

  Handle allocate(Index bytes) override {
    GLuint name = 0;
    gl_.GenBuffers(1, &name);
    gl_.BindBuffer(GL_SHADER_STORAGE_BUFFER, name);
    gl_.BufferData(GL_SHADER_STORAGE_BUFFER, bytes, nullptr, GL_DYNAMIC_COPY);
    const GLenum error = gl_.GetError();
    if (error != GL_NO_ERROR) free(to_handle(name));
    check(error, "allocate a buffer");
    return to_handle(name);
  }

  void free(Handle buffer) noexcept override {
    const GLuint name = to_name(buffer);
    gl_.DeleteBuffers(1, &name);
  }

  void write(Handle buffer, Index offset, std::span<const std::byte> bytes) override {
    gl_.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    gl_.BindBuffer(GL_SHADER_STORAGE_BUFFER, to_name(buffer));
    gl_.BufferSubData(GL_SHADER_STORAGE_BUFFER, offset, std::ssize(bytes), bytes.data());
    check(gl_.GetError(), "upload");
  }

  void read(Handle buffer, Index offset, std::span<std::byte> bytes) override {
    gl_.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    gl_.BindBuffer(GL_SHADER_STORAGE_BUFFER, to_name(buffer));
    const void* const mapped =
        gl_.MapBufferRange(GL_SHADER_STORAGE_BUFFER, offset, std::ssize(bytes), GL_MAP_READ_BIT);
    if (mapped != nullptr) std::memcpy(bytes.data(), mapped, bytes.size());

    // A mapping that could not be kept whole says so as it ends.
    const bool is_whole = mapped != nullptr && gl_.UnmapBuffer(GL_SHADER_STORAGE_BUFFER) == GL_TRUE;
    check(gl_.GetError(), "download");
    if (!is_whole) check(kContextLost, "download");
  }

  Handle build(const std::string& source) override {
    const char* const characters = source.c_str();
    const GLuint shader = gl_.CreateShader(GL_COMPUTE_SHADER);
    gl_.ShaderSource(shader, 1, &characters, nullptr);
    gl_.CompileShader(shader);

    const GLuint program = gl_.CreateProgram();
    gl_.AttachShader(program, shader);
    gl_.DeleteShader(shader);  // once the program lets go of it
    gl_.ProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    gl_.LinkProgram(program);
    check(gl_.GetError(), "build a kernel");
    if (ask(program, GL_LINK_STATUS) == GL_TRUE) return to_handle(program);

    const std::string log =
        log_of(gl_.GetShaderInfoLog, shader) + log_of(gl_.GetProgramInfoLog, program);
    gl_.DeleteProgram(program);
    fail(ErrorCode::Fail, "OpenGL ES failed to build a kernel: {}", log);
  }

  /// The number of its format comes first.
  std::vector<std::byte> binary_of(Handle program) override {
    GLsizei size = ask(to_name(program), GL_PROGRAM_BINARY_LENGTH);
    if (size <= 0) return {};

    GLenum format = 0;
    std::vector<std::byte> binary(sizeof(format) + size);
    gl_.GetProgramBinary(to_name(program), size, &size, &format, &binary[sizeof(format)]);
    check(gl_.GetError(), "give a kernel's binary");
    std::memcpy(binary.data(), &format, sizeof(format));
    binary.resize(sizeof(format) + size);
    return binary;
  }

  Handle restore(std::span<const std::byte> binary) override {
    GLenum format = 0;
    if (binary.size() <= sizeof(format)) return nullptr;
    std::memcpy(&format, binary.data(), sizeof(format));

    const GLuint program = gl_.CreateProgram();
    gl_.ProgramBinary(program, format, &binary[sizeof(format)],
                      static_cast<GLsizei>(binary.size() - sizeof(format)));
    if (gl_.GetError() == GL_NO_ERROR && ask(program, GL_LINK_STATUS) == GL_TRUE)
      return to_handle(program);
    gl_.DeleteProgram(program);
    return nullptr;
  }

  void launch(Handle program, std::span<const Handle> buffers, std::span<const std::int32_t> words,
              Index groups, Index /*threads*/) override {
    gl_.UseProgram(to_name(program));
    gl_.Uniform4iv(0, static_cast<GLsizei>(words.size() / 4), words.data());
    for (GLuint i = 0; i < buffers.size(); ++i)
      gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, i, to_name(buffers[i]));
    gl_.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    gl_.DispatchCompute(static_cast<GLuint>(groups), 1, 1);
    check(gl_.GetError(), "launch a kernel");
  }

  void flush() override {
    gl_.Flush();
    check(gl_.GetError(), "start its work");
  }

  void finish() override {
    gl_.Finish();
    check(gl_.GetError(), "finish its work");
  }

 private:
  static void check(GLenum error, std::string_view action) {
    if (error == GL_NO_ERROR) return;
    std::string_view meaning = "the driver refused";
    if (error == GL_OUT_OF_MEMORY) meaning = "the device's memory is exhausted";
    if (error == kContextLost) meaning = "the context is lost";
    fail(ErrorCode::Fail, "OpenGL ES failed to {}: {} (error {:#x}).", action, meaning, error);
  }

  static std::string log_of(PFNGLGETSHADERINFOLOGPROC get, GLuint object) {
    constexpr GLsizei kLongest = 2000;
    std::string log(kLongest, '\0');
    GLsizei length = 0;
    get(object, kLongest, &length, log.data());
    return log.substr(0, length);
  }

  [[nodiscard]] GLint ask(GLuint program, GLenum what) const {
    GLint answer = 0;
    gl_.GetProgramiv(program, what, &answer);
    return answer;
  }

  EglContext context_;
  const GlesApi& gl_ = context_.gl;
};

}  // namespace

std::unique_ptr<Driver> open_gles(Index number) { return std::make_unique<Gles>(number); }

}  // namespace redshank::gpu
