#include "gpu/egl.h"

#include <EGL/eglext.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/library.h"
#include "base/made_once.h"
#include "gpu/driver.h"

namespace redshank::gpu {
namespace {

#define REDSHANK_EGL_FUNCTIONS(X) \
  X(BindAPI)                      \
  X(ChooseConfig)                 \
  X(CreateContext)                \
  X(DestroyContext)               \
  X(GetCurrentContext)            \
  X(GetCurrentDisplay)            \
  X(GetCurrentSurface)            \
  X(GetDisplay)                   \
  X(GetError)                     \
  X(GetProcAddress)               \
  X(Initialize)                   \
  X(MakeCurrent)                  \
  X(QueryAPI)                     \
  X(QueryString)

struct EglApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator
#define REDSHANK_MEMBER(name) decltype(&::egl##name) name;
  REDSHANK_EGL_FUNCTIONS(REDSHANK_MEMBER)
#undef REDSHANK_MEMBER
};

template <typename Function>
Function as_function(auto* found, const char* name) {
  if (found == nullptr) fail(ErrorCode::Fail, "The driver has no {}.", name);
  return reinterpret_cast<Function>(found);
}

const EglApi& egl() {
  return made_once([] {
    void* const library = open_any_library({"libEGL.so.1", "libEGL.so", "libEGL.dll"});
#define REDSHANK_FIND(name) \
  as_function<decltype(&::egl##name)>(system::find_symbol(library, "egl" #name), "egl" #name),
    return EglApi{REDSHANK_EGL_FUNCTIONS(REDSHANK_FIND)};
#undef REDSHANK_FIND
  });
}

template <typename Function>
Function find_function(const char* name) {
  return as_function<Function>(egl().GetProcAddress(name), name);
}

void check(bool succeeded, std::string_view action) {
  if (succeeded) return;
  const EGLint error = egl().GetError();
  fail(ErrorCode::Fail, "EGL failed to {}{} (error {:#x}).", action,
       error == EGL_CONTEXT_LOST ? ": the context is lost" : "", error);
}

bool lists(const char* extensions, const std::string& name) {
  return extensions != nullptr &&
         (extensions + std::string(" ")).find(name + ' ') != std::string::npos;
}

/// A display for each device that can be started without a window system. A driver that cannot list
/// its devices, as on most boards, has the default one.
std::vector<EGLDisplay> list_displays() {
  const char* const extensions = egl().QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
  std::vector<EGLDisplay> displays;
  const auto add = [&](EGLDisplay display) {
    if (display != EGL_NO_DISPLAY && egl().Initialize(display, nullptr, nullptr) == EGL_TRUE)
      displays.push_back(display);
  };
  const auto display_on = [](EGLenum platform, void* native) {
    return find_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT")(
        platform, native, nullptr);
  };

  if (lists(extensions, "EGL_EXT_platform_device")) {
    constexpr EGLint kMostDevices = 64;
    std::vector<EGLDeviceEXT> devices(kMostDevices);
    EGLint count = 0;
    find_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(kMostDevices, devices.data(),
                                                                   &count);
    devices.resize(count);
    const auto about = find_function<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
    std::ranges::stable_partition(devices, [&](EGLDeviceEXT device) {
      return !lists(about(device, EGL_EXTENSIONS), "EGL_MESA_device_software");
    });
    for (EGLDeviceEXT device : devices) add(display_on(EGL_PLATFORM_DEVICE_EXT, device));
  }
  if (displays.empty() && lists(extensions, "EGL_MESA_platform_surfaceless"))
    add(display_on(EGL_PLATFORM_SURFACELESS_MESA, nullptr));
  if (displays.empty()) add(egl().GetDisplay(EGL_DEFAULT_DISPLAY));
  return displays;
}

EGLDisplay find_display(Index number) {
  const std::vector<EGLDisplay> displays = list_displays();
  if (number >= std::ssize(displays)) {
    fail(ErrorCode::Fail, "EGL's drivers offer {} device(s), so none is number {}.",
         displays.size(), number);
  }
  return displays[number];
}

}  // namespace

// The display is never terminated, since the application may be using it too.
EglContext::EglContext(Index number) : display_(find_display(number)) {
#define REDSHANK_FIND(name) find_function<decltype(&::gl##name)>("gl" #name),
  gl = {REDSHANK_GLES_FUNCTIONS(REDSHANK_FIND)};
#undef REDSHANK_FIND

  constexpr EGLint kNeeds[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0,
                               EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  check(egl().ChooseConfig(display_, kNeeds, &config, 1, &count) == EGL_TRUE && count == 1,
        "find a configuration for OpenGL ES 3");

  // Without notification, a context that has been reset goes on with its buffers undefined.
  std::vector<EGLint> attributes{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1};
  if (lists(egl().QueryString(display_, EGL_EXTENSIONS), "EGL_EXT_create_context_robustness")) {
    attributes.push_back(EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT);
    attributes.push_back(EGL_LOSE_CONTEXT_ON_RESET_EXT);
  }
  attributes.push_back(EGL_NONE);

  const EGLenum api = egl().QueryAPI();
  egl().BindAPI(EGL_OPENGL_ES_API);
  context_ = egl().CreateContext(display_, config, EGL_NO_CONTEXT, attributes.data());
  const EGLint error = egl().GetError();
  egl().BindAPI(api);
  if (context_ == EGL_NO_CONTEXT)
    fail(ErrorCode::Fail, "The device has no OpenGL ES 3.1 (EGL's error {:#x}).", error);
}

EglContext::~EglContext() { egl().DestroyContext(display_, context_); }

void EglContext::enter() {
  const EglApi& api = egl();
  before_ = {api.QueryAPI(), api.GetCurrentDisplay(), api.GetCurrentSurface(EGL_DRAW),
             api.GetCurrentSurface(EGL_READ), api.GetCurrentContext()};
  api.BindAPI(EGL_OPENGL_ES_API);
  check(api.MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_TRUE,
        "make its context current");
}

void EglContext::leave() noexcept {
  const EglApi& api = egl();
  api.MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  api.BindAPI(before_.api);
  if (before_.context != EGL_NO_CONTEXT)
    api.MakeCurrent(before_.display, before_.draw, before_.read, before_.context);
}

}  // namespace redshank::gpu
