#include "signals.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include "gil.h"
#include "operators.h"
#include "session/tooling.h"

namespace redshank::python {
namespace {

using Action = struct sigaction;

std::atomic<bool> signalled = false;

/// Stands between one signal and its handler, whether that is Python's or another library's.
class Relay {
 public:
  constexpr explicit Relay(int number) : number_(number) {}

  void install() {
    Action found{};
    sigaction(number_, nullptr, &found);
    if (found.sa_handler == SIG_DFL || found.sa_handler == SIG_IGN || is_ours(found)) return;

    // A handler that has displaced the relay may call it. To wrap that one would make a cycle.
    if (is_installed_ && found.sa_handler != wrapped_.sa_handler) return;

    wrapped_ = found;
    if ((found.sa_flags & SA_SIGINFO) != 0) {
      found.sa_sigaction = pass_on_with_details;
    } else {
      found.sa_handler = pass_on;
    }
    sigaction(number_, &found, nullptr);
    is_installed_ = true;
  }

  void remove() {
    if (!is_installed_) return;
    Action found{};
    sigaction(number_, nullptr, &found);
    if (!is_ours(found)) return;

    sigaction(number_, &wrapped_, nullptr);
    is_installed_ = false;
  }

 private:
  static const Action& wrapped(int number);

  static void pass_on(int number) {
    wrapped(number).sa_handler(number);
    signalled = true;
  }

  static void pass_on_with_details(int number, siginfo_t* details, void* context) {
    wrapped(number).sa_sigaction(number, details, context);
    signalled = true;
  }

  static bool is_ours(const Action& action) {
    return action.sa_handler == pass_on || action.sa_sigaction == pass_on_with_details;
  }

  int number_;
  Action wrapped_{};
  bool is_installed_ = false;  // and not removed, though perhaps displaced
};

constinit std::array relays{Relay(SIGINT), Relay(SIGTERM), Relay(SIGALRM)};

const Action& Relay::wrapped(int number) {
  return std::ranges::find(relays, number, &Relay::number_)->wrapped_;
}

void install_relays() { std::ranges::for_each(relays, &Relay::install); }
void remove_relays() { std::ranges::for_each(relays, &Relay::remove); }

void run_handlers() {
  if (enter_python(PyErr_CheckSignals) != 0) throw OperatorException(nanobind::python_error());
}

void serve_signals() {
  const WithGil locked;
  run_handlers();

  // A handler may have set another, which takes a relay's place.
  install_relays();
  run_handlers();
}

bool is_main_thread() {
  // Only a yes can be kept: any thread that forks is the main one in the child.
  thread_local bool is_main = false;
  is_main = is_main || gettid() == getpid();
  return is_main;
}

// A handler, or a Python operator, may make a run within a run.
thread_local int watches = 0;

}  // namespace

SignalWatch::SignalWatch(const Session& session, std::span<const NamedValue> inputs)
    : SignalWatch() {  // so that the destructor runs if this throws
  if (!tooling::may_take_long(session, inputs) || !is_main_thread()) return;

  ++watches;
  install_relays();
  interrupt_.emplace(signalled, serve_signals);

  // Python alone knows of a signal that came before the relays did.
  run_handlers();
}

SignalWatch::~SignalWatch() {
  if (interrupt_ && --watches == 0) remove_relays();
}

}  // namespace redshank::python
