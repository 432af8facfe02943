// A context of OpenGL ES 3.1 that has no window, and that API's functions.
#pragma once

#define EGL_NO_PLATFORM_SPECIFIC_TYPES
#include <EGL/egl.h>
#include <GLES3/gl31.h>

#include "base/index.h"

namespace redshank::gpu {

#define REDSHANK_GLES_FUNCTIONS(X) \
  X(AttachShader)                  \
  X(BindBuffer)                    \
  X(BindBufferBase)                \
  X(BufferData)                    \
  X(BufferSubData)                 \
  X(CompileShader)                 \
  X(CreateProgram)                 \
  X(CreateShader)                  \
  X(DeleteBuffers)                 \
  X(DeleteProgram)                 \
  X(DeleteShader)                  \
  X(DispatchCompute)               \
  X(Finish)                        \
  X(Flush)                         \
  X(GenBuffers)                    \
  X(GetError)                      \
  X(GetInteger64v)                 \
  X(GetIntegeri_v)                 \
  X(GetProgramBinary)              \
  X(GetProgramInfoLog)             \
  X(GetProgramiv)                  \
  X(GetShaderInfoLog)              \
  X(GetString)                     \
  X(LinkProgram)                   \
  X(MapBufferRange)                \
  X(MemoryBarrier)                 \
  X(ProgramBinary)                 \
  X(ProgramParameteri)             \
  X(ShaderSource)                  \
  X(Uniform4iv)                    \
  X(UnmapBuffer)                   \
  X(UseProgram)

struct GlesApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator
#define REDSHANK_MEMBER(name) decltype(&::gl##name) name;
  REDSHANK_GLES_FUNCTIONS(REDSHANK_MEMBER)
#undef REDSHANK_MEMBER
};

class EglContext {
 public:
  /// Throws if there is no device of that number, or if it cannot compute.
  explicit EglContext(Index number);
  EglContext(const EglContext&) = delete;
  EglContext& operator=(const EglContext&) = delete;
  ~EglContext();

  /// Makes this the thread's context. leave() gives the thread back the one that it had.
  void enter();
  void leave() noexcept;

  GlesApi gl{};

 private:
  EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;

  struct {
    EGLenum api;
    EGLDisplay display;
    EGLSurface draw;
    EGLSurface read;
    EGLContext context;
  } before_{};
};

}  // namespace redshank::gpu
