#include "runtime/interrupt.h"

#include <utility>

namespace redshank::runtime {
namespace {

thread_local const Interrupt* current_interrupt = nullptr;

}  // namespace

Interrupt::Interrupt(std::atomic<bool>& pending, void (*serve)()) noexcept
    : pending_(pending), serve_(serve), outer_(std::exchange(current_interrupt, this)) {}

Interrupt::~Interrupt() { current_interrupt = outer_; }

const Interrupt* Interrupt::current() noexcept { return current_interrupt; }

}  // namespace redshank::runtime
