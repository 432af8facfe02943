#include "gpu/forms/form.h"

namespace redshank::gpu {
namespace {

class PlainForm final : public runtime::DeviceForm {
 public:
  PlainForm(std::function<ops::Step(ops::Binding&)> function, Traits traits)
      : bind_(std::move(function)), traits_(traits) {}

  ops::Step bind(ops::Binding& binding) const override { return bind_(binding); }
  [[nodiscard]] bool reads_on_host(std::size_t i) const override { return i == traits_.host_input; }
  [[nodiscard]] bool pays_for_transfers() const override { return traits_.pays_for_transfers; }

 private:
  std::function<ops::Step(ops::Binding&)> bind_;
  Traits traits_;
};

}  // namespace

Form make_form(std::function<ops::Step(ops::Binding&)> bind, Traits traits) {
  return std::make_unique<PlainForm>(std::move(bind), traits);
}

}  // namespace redshank::gpu
